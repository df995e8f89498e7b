"""The system's clocks, for kernels. Steps read `tick` instead, which a simulator can set."""

import time

from dhve_core.jit import jit
from dhve_core.memory import address_of, call_c, function_address
from dhve_core.records import Record, local
from dhve_runtime.system import libc

# A kernel takes these as arguments: as globals they would be cached with it, and they move.
CLOCK_GETTIME = function_address(libc, "clock_gettime")
CLOCK_NANOSLEEP = function_address(libc, "clock_nanosleep")

_ABSOLUTE = 1


class _Timespec(Record):
    seconds: int
    nanoseconds: int


@jit
def _read_ns(clock_gettime: int, clock: int) -> int:
    now = local(_Timespec)
    if clock_gettime:
        call_c(clock_gettime, clock, address_of(now))
    return now.seconds * 1_000_000_000 + now.nanoseconds


@jit
def monotonic_ns(clock_gettime: int) -> int:
    """Return `time.monotonic_ns()`, given `CLOCK_GETTIME`; given 0, return 0."""
    return _read_ns(clock_gettime, time.CLOCK_MONOTONIC)


@jit
def wall_ns(clock_gettime: int) -> int:
    """Return `time.time_ns()`, given `CLOCK_GETTIME`; given 0, return 0."""
    return _read_ns(clock_gettime, time.CLOCK_REALTIME)


@jit
def sleep_until(clock_nanosleep: int, deadline_ns: int) -> None:
    """Sleep until a monotonic time, given `CLOCK_NANOSLEEP`."""
    wake = local(_Timespec)
    wake.seconds, wake.nanoseconds = divmod(deadline_ns, 1_000_000_000)
    call_c(clock_nanosleep, time.CLOCK_MONOTONIC, _ABSOLUTE, address_of(wake), 0)
