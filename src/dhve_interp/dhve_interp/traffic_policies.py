"""The rules that decide whether a user is sent a body's state.

A plug-in is a factory in the entry-point group `dhve.traffic_policies`:

    @jit
    def _ten_hertz(_thresholds, view: View, _report: UserReport) -> bool:
        return view.age >= 0.1

    def ten_hertz(thresholds: Thresholds) -> TrafficPolicy:
        return TrafficPolicy(_ten_hertz, thresholds)
"""

from dhve_core.hooks import Hook
from dhve_core.jit import jit
from dhve_core.messages.world import UserReport
from dhve_core.records import Record
from dhve_core.rotations import turn_between
from dhve_core.vectors import cross, norm
from dhve_interp.prediction import Motion

# However hard a user presses, the picture stays within this many position thresholds.
# A device saturates, so the reported force may be far above what the hand can compare with.
_LOOSEST = 4.0


class Thresholds(Record):
    """The filter's parameters, in SI units. They follow its tuning."""

    position: float
    angle: float
    reach: float
    weber: float
    force_floor: float


class View(Record):
    """One body as one user has it."""

    true: Motion
    predicted: Motion
    """From the last update sent to this user."""
    age: float
    """Seconds since that update."""
    distance: float
    """From the user's device to the body's origin."""
    touched: bool
    """Whether the user touches or holds it."""


class TrafficPolicy(Hook):
    """`rule(state, view, report)`: whether to send now. `report` is the user's newest."""

    paced = True
    """Set it false to be asked about every body at every tick, with no limit on packets."""

    def __call__(self, view: View, report: UserReport) -> bool:
        """Apply the rule."""
        return bool(self.call(view, report))


@jit
def _always(_thresholds: Thresholds, _view: View, _report: UserReport) -> bool:
    return True


@jit
def _dead_reckoning(thresholds: Thresholds, view: View, _report: UserReport) -> bool:
    # Beyond reach, the thresholds keep their visual angle.
    scale = 1.0 if view.touched else max(1.0, view.distance / thresholds.reach)
    true, predicted = view.true, view.predicted
    return (
        norm(true.position - predicted.position) > scale * thresholds.position
        or norm(turn_between(predicted.orientation, true.orientation)) > scale * thresholds.angle
    )


@jit
def _perceptual(thresholds: Thresholds, view: View, report: UserReport) -> bool:
    if not (view.touched and report.stiffness > 0.0):
        return _dead_reckoning(thresholds, view, report)
    shift = view.true.position - view.predicted.position
    turn = turn_between(view.predicted.orientation, view.true.orientation)
    error = norm(shift + cross(turn, report.proxy.position - view.predicted.position))
    noticeable = max(thresholds.weber * norm(report.force), thresholds.force_floor)
    return (
        report.stiffness * error > noticeable
        or norm(shift) > _LOOSEST * thresholds.position
        or norm(turn) > _LOOSEST * thresholds.angle
    )


def none(thresholds: Thresholds) -> TrafficPolicy:
    """Send every body at every tick."""
    policy = TrafficPolicy(_always, thresholds)
    policy.paced = False
    return policy


def dead_reckoning(thresholds: Thresholds) -> TrafficPolicy:
    """Send when the prediction is off by the position or the angle threshold."""
    return TrafficPolicy(_dead_reckoning, thresholds)


def perceptual(thresholds: Thresholds) -> TrafficPolicy:
    """Send a touched body when k |error| > weber |F| at the contact; others by dead reckoning."""
    return TrafficPolicy(_perceptual, thresholds)
