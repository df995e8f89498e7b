"""Time every run of one stage's step, inside a simulator."""

import numpy as np

from dhve_core.jit import jit
from dhve_core.records import Record, Table
from dhve_core.tick import Step, Tick
from dhve_runtime.stages import Stage
from dhve_runtime.system_clock import CLOCK_GETTIME, monotonic_ns


class _Timed(Record):
    step: Step
    clock_gettime: int
    times_ns: Table[int]


@jit
def _run_timed(timed: _Timed, tick: Tick) -> None:
    began = monotonic_ns(timed.clock_gettime)
    timed.step(tick)
    if not timed.times_ns.full:
        timed.times_ns.append(monotonic_ns(timed.clock_gettime) - began)


class StepTimer:
    def __init__(self, stage: Stage, most_runs: int) -> None:
        self._timed = _Timed(
            step=stage.step, clock_gettime=CLOCK_GETTIME, times_ns=Table(int, most_runs)
        )
        stage.task.step = Step(_run_timed, self._timed)

    @property
    def times_us(self) -> np.ndarray:
        return np.asarray(self._timed.times_ns.array / 1e3)
