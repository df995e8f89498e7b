"""The stiffest stable wall on the simulated Omni at 1 and 4 kHz, and a live mesh at 4 kHz."""

import math
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from dhve_bringup.plans import make_plan
from dhve_bringup.running import run_plan
from dhve_lab._benchmarks._spheres import write_sphere
from dhve_lab.api import simulate

_HANDS = {
    "held": {},
    # Only the stylus's own mass and damping, leaning on the wall through a slack spring.
    "barely_held": {"mass": 0.045, "damping": 0.5, "stiffness": 20.0},
}
_PRESS_N, _SECONDS = 0.5, 6.0
_STILL_N = 0.02
_FORCE = "/user1/servo_cf.wrench.force"
_UNCAPPED = "{limits: {max_stiffness: 1000000, max_force_rate: 1000000}}"


def settles(folder: Path, rate_hz: float, stiffness: float, hand: dict[str, float]) -> bool:
    """Whether a hand that leans on an undamped wall ends up with a steady force."""
    depth = _PRESS_N / hand.get("stiffness", 300.0)
    path = [{"time": 0.3, "position": [0, 0, 0.0012]}, {"time": 2, "position": [0, 0, -depth]}]
    user = {"proxy_radius": 0.001, "hand": {**hand, "noise": False, "path": {"waypoints": path}}}
    scene = {
        "materials": {"default": {"stiffness": stiffness, "damping": 0, "friction": 0}},
        "bodies": [{"name": "wall", "shape": {"type": "plane"}}],
        "users": [user],
    }
    (folder / "wall.yaml").write_text(yaml.safe_dump(scene))
    arguments: dict[str, Any] = {"scene": str(folder / "wall.yaml"), "rate_hz": rate_hz}
    run = simulate(
        "single", duration_s=_SECONDS, variables=[_FORCE], device_options=_UNCAPPED, **arguments
    )
    last_second = run[_FORCE][-round(rate_hz) :, 2]
    return bool(np.ptp(last_second) < _STILL_N and last_second.mean() > _PRESS_N / 2)


def _stiffest(folder: Path, rate_hz: float, hand: dict[str, float], halvings: int) -> float:
    stable, unstable = 100.0, 1e6
    for _ in range(halvings):
        middle = math.sqrt(stable * unstable)
        holds = settles(folder, rate_hz, middle, hand)
        stable, unstable = (middle, unstable) if holds else (stable, middle)
    return stable


def run(quick: bool) -> dict[str, Any]:
    """Search for the walls in simulated time, then run the mesh live."""
    with tempfile.TemporaryDirectory() as name:
        folder, subdivisions = Path(name), 4 if quick else 7
        walls = {
            grip: {
                f"{rate}_hz": _stiffest(folder, rate, hand, 4 if quick else 9)
                for rate in (1000, 4000)
            }
            for grip, hand in _HANDS.items()
        }
        mesh = {"mesh": str(write_sphere(folder, subdivisions)), "mesh_units": "m"}
        live = run_plan(make_plan("single", {**mesh, "rate_hz": 4000}), 2 if quick else 15)
    (loop,) = live["loops"].values()
    touched = {"triangles": 20 * 4**subdivisions, **live["users"]["user1"]}
    return {"stiffest_wall_n_per_m": walls, "mesh_at_4000_hz": {**loop, **touched}}
