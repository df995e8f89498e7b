"""Every process's memory through 30 live minutes of the demo, viewed and recorded."""

import multiprocessing
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from dhve_bringup.demo import DEMO_ARGUMENTS, DEMO_TOPOLOGY
from dhve_bringup.plans import make_plan
from dhve_bringup.running import run_plan
from dhve_runtime.system import resident_mb


def _growth(samples: list[float]) -> dict[str, float]:
    """Compare the second tenth of the run, when buffers have filled, with the last."""
    tenths = [float(np.median(part)) for part in np.array_split(samples, 10)]
    return {"early_mb": tenths[1], "late_mb": tenths[-1], "growth_mb": tenths[-1] - tenths[1]}


def run(quick: bool) -> dict[str, Any]:
    """Return the memory early and late, and the run's summary."""
    samples: dict[str, list[float]] = defaultdict(list)

    def sample(_summary: Any) -> None:
        samples["supervisor"].append(resident_mb())
        for child in multiprocessing.active_children():
            if held_mb := resident_mb(child.pid):
                samples[child.name].append(held_mb)

    with tempfile.TemporaryDirectory() as folder:
        beside = {"viewer": "web", "record": str(Path(folder) / "bag")}
        plan = make_plan(DEMO_TOPOLOGY, {**DEMO_ARGUMENTS, **beside})
        summary = run_plan(plan, 10 if quick else 1800, watch=sample)
    return {"memory": {name: _growth(each) for name, each in samples.items()}, **summary}
