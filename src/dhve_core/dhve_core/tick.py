"""What a step is given: the only clocks that it knows."""

from dhve_core.hooks import Hook
from dhve_core.records import Record


class Tick(Record):
    """One run of one step."""

    time: float
    """Seconds since this executor started. It never runs backwards."""
    real_time: float
    """The same clock as this step begins. Live, it is ahead of `time` while ticks are late."""
    dt: float
    """The step's period, in seconds."""
    stamp_ns: int
    """This host's wall clock. Other hosts' clocks differ from it, and it may jump."""


class Step(Hook):
    """`step(state, tick)`: read the input ports, write the output ports."""

    def __call__(self, tick: Tick) -> None:
        """Run the step once."""
        self.call(tick)
