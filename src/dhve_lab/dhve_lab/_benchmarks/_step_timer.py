"""Time every run of one stage's step, inside a simulator."""

import numpy as np

from dhve_core.jit import jit
from dhve_core.memory import function_address
from dhve_core.records import Record, Table
from dhve_core.tick import Step, Tick
from dhve_lab._benchmarks._proxy_kernels import _now_ns
from dhve_runtime.stages import Stage
from dhve_runtime.system import libc


class _Timed(Record):
    step: Step
    clock_gettime: int
    times_ns: Table[int]


@jit
def _run_timed(timed: _Timed, tick: Tick) -> None:
    began = _now_ns(timed.clock_gettime)
    timed.step(tick)
    if not timed.times_ns.full:
        timed.times_ns.append(_now_ns(timed.clock_gettime) - began)


class StepTimer:
    def __init__(self, stage: Stage, most_runs: int) -> None:
        clock = function_address(libc, "clock_gettime")
        self._timed = _Timed(step=stage.step, clock_gettime=clock, times_ns=Table(int, most_runs))
        stage.task.step = Step(_run_timed, self._timed)

    @property
    def times_us(self) -> np.ndarray:
        return np.asarray(self._timed.times_ns.array / 1e3)
