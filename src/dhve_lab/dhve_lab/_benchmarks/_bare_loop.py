"""A loop that only sleeps: the best period that this machine can keep at the moment."""

import time

import numpy as np

from dhve_core.jit import jit
from dhve_core.records import Table
from dhve_runtime.graph import ExecutorParameters
from dhve_runtime.system import favour_thread
from dhve_runtime.system_clock import CLOCK_GETTIME, CLOCK_NANOSLEEP, monotonic_ns, sleep_until

_PERIOD_NS = 1_000_000


@jit
def _wake_times(sleep: int, read_clock: int, start_ns: int, times: Table[int]) -> None:
    for index in range(len(times)):
        sleep_until(sleep, start_ns + index * _PERIOD_NS)
        times[index] = monotonic_ns(read_clock)


def bare_period_errors(seconds: float) -> dict[str, float]:
    """Sleep at 1 kHz on the calling thread, with an executor's priority."""
    calls = CLOCK_NANOSLEEP, CLOCK_GETTIME
    _wake_times(*calls, 0, Table.filled(int, 0))
    if not seconds:
        return {}
    favour_thread(ExecutorParameters().priority)
    times = Table.filled(int, round(seconds * 1000))
    _wake_times(*calls, time.monotonic_ns() + _PERIOD_NS, times)
    errors_us = np.abs(np.diff(times.array) - _PERIOD_NS) / 1000
    return dict(zip(("p50", "p99", "max"), np.percentile(errors_us, [50, 99, 100]), strict=True))
