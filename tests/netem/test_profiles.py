import pytest

from dhve_core.errors import InputError
from dhve_netem.profiles import load_conditions


def test_a_direction_overrides_the_top_and_a_trace_fills_in_the_rest(tmp_path):
    (tmp_path / "delays.txt").write_text("10\n30\n")
    profile = tmp_path / "home.yaml"
    profile.write_text("version: 1\nloss: 0.1\nup: {loss: 0.2}\ndown: {distribution: delays.txt}\n")
    up, down = (load_conditions(str(profile), direction) for direction in ("up", "down"))
    assert (up.loss, up.delay_ms) == (0.2, 0)
    assert (down.loss, down.delay_ms, down.jitter_ms) == (0.1, 20, 10)
    assert load_conditions(str(profile), "down", jitter_ms=1).jitter_ms == 1


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("a.txt", "", "a.txt"),
        ("a.txt", "5\n-1\n", "line 2"),
        ("a.yaml", "delay_ms: -3", "delay_ms"),
        ("a.yaml", "up: {loss: 1.5}", "loss"),
        ("a.yaml", "jiter_ms: 3", "jitter_ms"),
        ("a.yaml", "version: 2", "version"),
        ("a.yaml", "distribution: norml", "normal"),
        ("a.yaml", "distribution: gone.txt", "gone.txt"),
        ("a.yaml", "outages: [{start_s: 0, duration_s: 2, every_s: 1}]", "never ends"),
    ],
)
def test_bad_files_are_refused_in_one_line(tmp_path, name, text, complaint):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=complaint) as refusal:
        load_conditions(str(tmp_path / name))
    assert "\n" not in str(refusal.value)


def test_a_mistyped_preset_gets_a_suggestion():
    with pytest.raises(InputError, match="did you mean 'italy'"):
        load_conditions("itally")
