import time

import pytest

from dhve_runtime import system_clock
from dhve_runtime.system_clock import CLOCK_GETTIME, CLOCK_NANOSLEEP


@pytest.mark.parametrize(
    ("ours", "pythons"),
    [(system_clock.monotonic_ns, time.monotonic_ns), (system_clock.wall_ns, time.time_ns)],
)
def test_a_kernel_reads_the_clock_that_python_reads(ours, pythons):
    assert pythons() <= ours(CLOCK_GETTIME) <= pythons()
    assert ours(0) == 0


def test_a_sleep_does_not_end_early():
    system_clock.sleep_until(CLOCK_NANOSLEEP, 0)
    deadline_ns = time.monotonic_ns() + 20_000_000
    system_clock.sleep_until(CLOCK_NANOSLEEP, deadline_ns)
    assert time.monotonic_ns() >= deadline_ns
