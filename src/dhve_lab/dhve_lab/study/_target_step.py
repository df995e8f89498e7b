"""Move the scene's target, and measure how far from it a user is shown the tracked body."""

from dhve_core.jit import jit
from dhve_core.messages.standard import PoseStamped, set_stamp
from dhve_core.messages.world import BodyStates
from dhve_core.paths import Path, sample_path
from dhve_core.records import Record, Table
from dhve_core.tick import Tick
from dhve_core.vectors import Vec3, dot

_PERIOD_S = 0.02


class Pacer(Record):
    shown: Table[BodyStates]
    targets: Table[PoseStamped]
    path: Path
    tracked: int
    waiting: bool
    started_at: float
    counts_from: float
    due: float
    position: Vec3
    seen: bool
    ticks: int
    square_sum: float


@jit
def pace(pacer: Pacer, tick: Tick) -> None:
    for batch in pacer.shown:
        for state in batch.bodies:
            if state.body == pacer.tracked:
                pacer.position, pacer.seen = state.position, True
    if pacer.waiting:
        pacer.started_at = tick.time
    time = tick.time - pacer.started_at
    goal = sample_path(pacer.path, time).pose
    if tick.time >= pacer.due:
        pacer.due, message = tick.time + _PERIOD_S, pacer.targets.add()
        set_stamp(message.header, tick.stamp_ns)
        message.pose = goal
    if pacer.seen and time >= pacer.counts_from:
        miss = pacer.position - goal.position
        pacer.ticks += 1
        pacer.square_sum += dot(miss, miss)
