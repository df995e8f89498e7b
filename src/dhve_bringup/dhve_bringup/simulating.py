"""Run a plan in simulated time."""

import time
from collections.abc import Callable
from typing import Any

from dhve_bringup.plans import Plan
from dhve_bringup.preparing import compiling
from dhve_runtime.simulator import Simulator


def start_simulator(plan: Plan) -> Simulator:
    """Build a plan's simulator, showing progress if it has to be compiled."""
    with compiling(plan):
        simulator = Simulator(plan.processes, plan.seed)
        simulator.run(0)
    return simulator


def simulate_plan(
    plan: Plan, duration_s: float, progress: Callable[[float], None] | None = None
) -> dict[str, Any]:
    """Run a plan and return its summary. `progress` is told the simulated time on the way."""
    with start_simulator(plan) as simulator:
        began = time.perf_counter()
        simulator.run(duration_s, progress)
        wall_s = time.perf_counter() - began
    return {"duration_s": simulator.time, "wall_s": wall_s, **simulator.summary()}
