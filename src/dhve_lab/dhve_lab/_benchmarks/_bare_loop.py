"""A loop that only sleeps: the best period that this machine can keep at the moment."""

import time

import numpy as np

from dhve_core.jit import jit
from dhve_core.memory import address_of, call_c, function_address
from dhve_core.records import Record, Table, local
from dhve_runtime.graph import ExecutorParameters
from dhve_runtime.system import favour_thread, libc

_PERIOD_NS = 1_000_000
_ABSOLUTE = 1
_MONOTONIC = time.CLOCK_MONOTONIC


class _Timespec(Record):
    seconds: int
    nanoseconds: int


@jit
def _wake_times(sleep: int, read_clock: int, start_ns: int, times: Table[int]) -> None:
    moment = local(_Timespec)
    for index in range(len(times)):
        moment.seconds, moment.nanoseconds = divmod(start_ns + index * _PERIOD_NS, 1_000_000_000)
        call_c(sleep, _MONOTONIC, _ABSOLUTE, address_of(moment), 0)
        call_c(read_clock, _MONOTONIC, address_of(moment))
        times[index] = moment.seconds * 1_000_000_000 + moment.nanoseconds


def bare_period_errors(seconds: float) -> dict[str, float]:
    """Sleep at 1 kHz on the calling thread, with an executor's priority."""
    calls = function_address(libc, "clock_nanosleep"), function_address(libc, "clock_gettime")
    _wake_times(*calls, 0, Table.filled(int, 0))
    if not seconds:
        return {}
    favour_thread(ExecutorParameters().priority)
    times = Table.filled(int, round(seconds * 1000))
    _wake_times(*calls, time.monotonic_ns() + _PERIOD_NS, times)
    errors_us = np.abs(np.diff(times.array) - _PERIOD_NS) / 1000
    return dict(zip(("p50", "p99", "max"), np.percentile(errors_us, [50, 99, 100]), strict=True))
