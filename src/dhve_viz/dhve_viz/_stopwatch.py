"""Time between calls. A busy machine skips timers, so their periods do not add up to it."""

from collections.abc import Callable

_LONGEST_LAP_S = 60.0


class Stopwatch:
    def __init__(self, stamp_ns: Callable[[], int]) -> None:
        self._stamp_ns = stamp_ns
        self._last_ns = 0

    def lap(self) -> float:
        """Return the seconds since the last call; none the first time, or if the clock was set."""
        last_ns, self._last_ns = self._last_ns, self._stamp_ns()
        seconds = (self._last_ns - last_ns) * 1e-9
        return seconds if 0 < seconds < _LONGEST_LAP_S else 0.0
