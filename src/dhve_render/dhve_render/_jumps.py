"""Keep every jump of the world from the hand: a reset, a restart, a new scene, a refused claim.

The grab lets go, the proxy or tool starts afresh where the device is and passes out of whatever
has appeared round it, and any force that is left rises gently.
"""

from dhve_core.jit import jit
from dhve_core.messages.jumps import JumpWatch
from dhve_core.messages.world import NO_BODY, UserReport
from dhve_core.records import Record
from dhve_core.tick import Tick
from dhve_core.vectors import Vec3, norm, rise_towards

_RISE_N_PER_S, _LEVER_M = 50.0, 0.05
# Bodies that were put into each other take a moment to part.
_WARY_S = 0.5
_UNANSWERED_S = 0.4  # by then the server has let go too


class Jumps(Record):
    watch: JumpWatch
    pending: bool
    """The world has jumped since the last force."""
    wary_until: float
    force: Vec3
    torque: Vec3
    """As last commanded."""
    unanswered_s: float
    """For how long a server that moves the bodies has not answered this site."""
    grabbed_s: float


@jit
def watch_grab(jumps: Jumps, last: UserReport, round_trip: float, tick: Tick) -> None:
    """A grab on a body that nobody moves would pull on the hand, so it ends as in a jump."""
    jumps.grabbed_s = 0.0 if last.held_body == NO_BODY else jumps.grabbed_s + tick.dt
    jumps.pending |= min(jumps.unanswered_s, jumps.grabbed_s - round_trip) > _UNANSWERED_S


@jit
def soften_jump(jumps: Jumps, report: UserReport, tick: Tick) -> None:
    """Limit the report's force and torque. Call it with every command."""
    if jumps.pending:
        jumps.pending, jumps.wary_until = False, tick.time + _WARY_S
    if tick.time < jumps.wary_until:
        force = rise_towards(jumps.force, report.force, _RISE_N_PER_S * tick.dt)
        torque = rise_towards(jumps.torque, report.torque, _RISE_N_PER_S * _LEVER_M * tick.dt)
        if norm(force - report.force) + norm(torque - report.torque) > 0.0:
            jumps.wary_until = max(jumps.wary_until, tick.time + 2 * tick.dt)
        report.force, report.torque = force, torque
    jumps.force, jumps.torque = report.force, report.torque
