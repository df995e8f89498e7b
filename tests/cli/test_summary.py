import json

from dhve_cli._summary import report_summary

SUMMARY = {
    "users": {"user1": {"force_rms_n": 1.5, "clock_offset_ms": 3.0, "penetration_max_mm": 2e-15}},
    "network": {"user1/uplink": {"sent": 7}},
    "a_plugins_own": 4,
}


def test_details_are_printed_only_when_asked_for_and_always_saved(tmp_path, capsys):
    report_summary(SUMMARY, str(tmp_path / "résumé 1.json"), everything=False)
    brief = capsys.readouterr().out
    report_summary(SUMMARY, None, everything=True)
    whole = capsys.readouterr().out
    assert all(key in brief for key in ("force_rms_n", "penetration_max_mm", "a_plugins_own"))
    assert all(key in whole and key not in brief for key in ("clock_offset", "uplink", "e-15"))
    assert json.loads((tmp_path / "résumé 1.json").read_text()) == SUMMARY
