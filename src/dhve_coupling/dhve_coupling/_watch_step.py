"""What one host can tell about its peers from their messages alone: cursors, and coherency."""

import math

from dhve_core.jit import jit
from dhve_core.messages.presence import Cursors
from dhve_core.messages.streams import (
    RESTARTED,
    STALE,
    StreamHeader,
    StreamReader,
    read_header,
    write_header,
)
from dhve_core.records import Record, Table
from dhve_core.tick import Tick
from dhve_core.vectors import Vec3, dot
from dhve_coupling.messages import PeerState
from dhve_interp.clocks import PeerClock, age_of, forget, hear
from dhve_interp.prediction import is_plausible

_CURSOR_PERIOD_S = 0.05
_NEARBY = 32
_LONGEST_GUESS_S = 0.05


class Told(Record):
    """Where this peer said that a body was."""

    time: float
    body: int
    position: Vec3
    velocity: Vec3


class Watched(Record):
    user: int
    arriving: Table[PeerState]
    reader: StreamReader
    clock: PeerClock
    cursor_due: float


class Watch(Record):
    user: int
    own: Table[PeerState]
    history: Table[Told]
    """A ring, of which `told` entries have been written."""
    told: int
    partners: Table[Watched]
    cursors: Table[Cursors]
    writer: StreamHeader
    samples: int
    square_sum: float
    square_peak: float


@jit
def _square_apart(watch: Watch, body: int, position: Vec3, time: float) -> float:
    """Compare with this peer's own copy as it was at a past time; negative if that is unknown."""
    size = len(watch.history)
    oldest = max(0, watch.told - size)
    low, high = oldest, watch.told
    while low < high:
        middle = (low + high) // 2
        if watch.history[middle % size].time < time:
            low = middle + 1
        else:
            high = middle
    nearest, square = _LONGEST_GUESS_S, -1.0
    for index in range(max(oldest, low - _NEARBY), min(watch.told, low + _NEARBY)):
        told = watch.history[index % size]
        if told.body == body and math.fabs(time - told.time) < nearest:
            nearest = math.fabs(time - told.time)
            apart = told.position + told.velocity * (time - told.time) - position
            square = dot(apart, apart)
    return square


@jit
def _compare(watch: Watch, message: PeerState, sent_at: float) -> None:
    worst = -1.0
    for body in message.bodies:
        if is_plausible(body.state):
            worst = max(worst, _square_apart(watch, body.state.body, body.state.position, sent_at))
    if worst >= 0.0:
        watch.samples += 1
        watch.square_sum += worst
        watch.square_peak = max(watch.square_peak, worst)


@jit
def _hear(watch: Watch, partner: Watched, message: PeerState, tick: Tick) -> None:
    verdict = read_header(partner.reader, message.header, tick)
    if verdict == STALE:
        return
    if verdict == RESTARTED:
        forget(partner.clock)
    echoed = message.echo_stamp_ns if message.echo_user == watch.user else 0
    hear(partner.clock, message.header.stamp_ns, echoed, message.echo_held_ns, tick)
    if partner.clock.samples:
        _compare(watch, message, tick.time - age_of(partner.clock, message.header.stamp_ns, tick))
    if tick.time >= partner.cursor_due:
        partner.cursor_due = tick.time + _CURSOR_PERIOD_S
        if len(watch.cursors) == 0:
            write_header(watch.writer, watch.cursors.add().header, tick)
        cursor, report = watch.cursors[0].cursors.add(), message.report
        cursor.user, cursor.pose = partner.user, report.proxy
        cursor.touched_body, cursor.buttons = report.touched_body, report.buttons


@jit
def watch_peers(watch: Watch, tick: Tick) -> None:
    for message in watch.own:
        for body in message.bodies:
            told = watch.history[watch.told % len(watch.history)]
            told.time, told.body = tick.time, body.state.body
            told.position, told.velocity = body.state.position, body.state.linear_velocity
            watch.told += 1
    for partner in watch.partners:
        for message in partner.arriving:
            _hear(watch, partner, message, tick)
