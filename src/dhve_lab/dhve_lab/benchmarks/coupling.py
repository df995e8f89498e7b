"""The coupling schemes on the tracking task across the Atlantic: error, drag, force, stability."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from dhve_lab import coupling

_PLOT_VARIABLE = "DHVE_COUPLING_PLOT"
_SCHEMES = ("1", "2", "3", "feedforward", "passive", "lockstep", "best")
_PAPER_RMS_MM = {"1": "0.67 to 0.86", "2": "0.93 to 1.13", "3": "0.73 to 0.83"}
_ONE_LEG_S = 63.5
_SINE_HZ, _SINE_M = 0.5, 0.005
_FREQUENCIES_HZ = (0.1, 0.2, 0.25, 0.4, 0.5, 0.8, 1.0, 1.25, 1.6, 2.0, 2.5, 3.125, 4.0, 5.0)
_MASS, _DAMPING, _STIFFNESS, _COUPLING_STIFFNESS, _DELAY_S = 0.25, 25.0, 500.0, 2000.0, 0.2039
_DRAG_CLOSED_FORMS = {
    "1": 2 * _DAMPING + 2 * _COUPLING_STIFFNESS * _DELAY_S,
    "2": _DAMPING + _STIFFNESS * _DELAY_S,
    "3": _DAMPING + 2 * _STIFFNESS * _DELAY_S,
}
HANDS: dict[str, dict[str, Any]] = {
    "stiff": {"hand": {"stiffness": 3000, "damping": 20}},
    "soft": {"hand": {"stiffness": 50, "damping": 2}},
    "released": {"hand": {"let_go_at": 3}},
    # None of these was used to choose a gain.
    "heavy": {"hand": {"mass": 2.0, "stiffness": 800, "damping": 12}},
    "springy": {"hand": {"mass": 0.12, "stiffness": 1200, "damping": 1}},
    "slow": {"hand": {"stiffness": 150, "damping": 15, "reaction_time": 0.4}},
    "eager": {"hand": {"stiffness": 600}, "follow": {"gain": 3, "correction_time": 2}},
}
_SETTLED_SHARE = 0.1


def _on_italy(scheme: str, **more: Any) -> dict[str, Any]:
    return {"scheme": scheme, "network": "italy", **more}


def _scheme_row(scheme: str, seeds: int) -> dict[str, Any]:
    runs = [coupling.task_figures(_on_italy(scheme, seed=n), _ONE_LEG_S) for n in range(seeds)]
    row: dict[str, Any] = {name: float(np.mean([run[name] for run in runs])) for name in runs[0]}
    row["sine_force_n"] = coupling.sine_force(_on_italy(scheme), _SINE_HZ, _SINE_M)
    undelayed = coupling.shake({"scheme": scheme}, _SINE_HZ)[0]
    row["undelayed_mass_kg"] = undelayed.imag / (2 * math.pi * _SINE_HZ)
    if scheme in _PAPER_RMS_MM:
        still = coupling.task_figures(_on_italy(scheme), 30.0, hand={"noise": False})
        row["drag_over_closed_form"] = still["drag_ns_per_m"] / _DRAG_CLOSED_FORMS[scheme]
        row["paper_coherency_rms_mm"] = _PAPER_RMS_MM[scheme]
    return row


def _stability(quick: bool) -> dict[str, Any]:
    """Each case is stable if the sway at its end is a small share of the whole."""
    cases = [(name, delay_ms, 2) for name in HANDS for delay_ms in (0, 50, 150, 220, 350, 500)]
    cases += [(name, delay_ms, 3) for name in HANDS for delay_ms in (220,)]
    cases += [
        (name, delay_ms, 8) for name in ("stiff", "soft", "released") for delay_ms in (50, 500)
    ]
    shares = {}
    for name, delay_ms, users in cases[5:18:6] if quick else cases:
        link = {"delay_ms": delay_ms, "loss": 0.1, "emulator.burst_length": 20, "users": users}
        whole, last = coupling.sway(link, 15 + delay_ms * 0.07, **HANDS[name])
        shares[f"{name} hands, {delay_ms} ms, {users} peers"] = last / whole
    worst = max(shares, key=shares.__getitem__)
    return {
        "cases": len(shares),
        "not_settled": [case for case, share in shares.items() if share > _SETTLED_SHARE],
        "worst_case": worst,
        "worst_sway_share": shares[worst],
    }


def run(quick: bool) -> dict[str, Any]:
    """Return the table over 10 seeds. `DHVE_COUPLING_PLOT` names a PNG for the impedances."""
    seeds, schemes = (1, ("3", "best")) if quick else (10, _SCHEMES)
    rows = {scheme: _scheme_row(scheme, seeds) for scheme in schemes}
    compared = ("coherency_rms_mm", "drag_ns_per_m", "tracking_rms_mm", "sine_force_n")
    if plot := os.environ.get(_PLOT_VARIABLE):
        impedances = {
            f"scheme {scheme}" if scheme.isdigit() else scheme: [
                coupling.shake(_on_italy(scheme), hz, 0.001)[0] for hz in _FREQUENCIES_HZ
            ]
            for scheme in schemes
        }
        coupling.plot_impedances(_FREQUENCIES_HZ, impedances, Path(plot))
    return {
        "seeds": seeds,
        "schemes": rows,
        "best_over_scheme_3": {
            name.rsplit("_")[0]: rows["best"][name] / rows["3"][name] for name in compared
        },
        "best_undelayed_mass_share": rows["best"]["undelayed_mass_kg"] / _MASS,
        "best_stability": _stability(quick),
    }
