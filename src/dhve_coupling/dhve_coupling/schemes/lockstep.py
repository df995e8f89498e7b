"""Every peer applies every hand's push, its own too, at the same instant.

A push takes effect one `lag` after it was made: the longest one-way delay in the session. All
copies then obey one equation, and need no spring between them, which is where the other schemes'
drag comes from. Pushes travel as running sums of impulse, so what a lost packet held is made good.

With a `lead`, pushes take effect that much sooner. A partner's newest force is then held over the
time not yet heard of, and the running sum makes good the difference, which is a linear forecast.

A hand on a late body is an oscillator unless the body is damped by about K·lag, so a touched body
gets that damping. Only changes of speed need it:

    Z(s) = (parallel + series / (1 + s·yielding)) · s·memory / (1 + s·memory)
"""

from typing import Any

from dhve_core.jit import jit
from dhve_core.messages.world import NO_BODY
from dhve_core.records import Record, Table, local
from dhve_core.tick import Tick
from dhve_core.vectors import ZERO, Vec3, clamp, limit_norm, norm
from dhve_coupling.agreement import NOBODY, correct_drift, senior
from dhve_coupling.scheme import Law, Loop, Scheme, Setup
from dhve_coupling.session import Partner, Push, Session, add_damping, apply_push
from dhve_physics.dynamics.state import add_wrench

_LONGEST_LAG_S = 1.5
_LAG_RISE, _LAG_FALL = 0.5, 0.1  # seconds a second
_FREE_TICKS = 2.5  # a delay this short is left to the running sums
_FORGET_S = 0.05
_LASTING_LEADS, _LEAST_N_PER_M = 2.0, 10.0
_LARGEST_N = 1e3
_NUMBERS = 8

# Fitted to the linearised loop: docs/coupling.md gives the method and the range of hands.
_DAMPING_PER_LAG = 1.2
_KNEE_S, _RISE_PER_S = 0.21, 2.8
_SERIES_SHARE = 0.69
_YIELDING_LAGS = 3.0
_MEMORY_LAGS = 22.0
_RESONANCE_CLEARANCE = 9.6
_LEAD_S, _LEAD_FROM_S = 0.11, 0.136
_REPAY_S = 0.096
_PATIENCE_S = 2.0  # with a lead, a small error is mostly the forecast's, and mends by itself


class _Sums(Record):
    elapsed: float
    impulse: Vec3
    angular_impulse: Vec3


class _Sample(Record):
    time: float
    sums: _Sums
    mean: Push
    """Since the sample before."""


class _Stream(Record):
    """One hand's pushes: a ring, of which those from `cursor` to `count` have yet to act."""

    samples: Table[_Sample]
    count: int
    cursor: int
    latest: Push
    applied: _Sums
    body: int = NO_BODY
    stiffness: float
    restarts: int


class _Damper(Record):
    usual: Vec3
    """The velocity that is not resisted."""
    strain: Vec3
    """The departure from it, as the series part feels it."""


class _Touched(Record):
    stiffness: float
    linear: _Damper
    angular: _Damper


class _Lockstep(Record):
    lag: float
    lead: float
    longest_lead: float
    margin: float
    memory_lags: float
    tolerance: float
    sums: _Sums
    own: _Stream
    streams: Table[_Stream]
    bodies: Table[_Touched]


@jit
def _append(stream: _Stream, time: float, sums: _Sums, push: Push) -> None:
    size = len(stream.samples)
    before, sample = stream.samples[(stream.count - 1) % size], stream.samples[stream.count % size]
    sample.time, sample.sums, sample.mean, stream.latest = time, sums, push, push
    span = sums.elapsed - before.sums.elapsed
    if stream.count and span > 0.0:
        sample.time = max(time, before.time)
        sample.mean.force = limit_norm((sums.impulse - before.sums.impulse) / span, _LARGEST_N)
        turning = sums.angular_impulse - before.sums.angular_impulse
        sample.mean.torque = limit_norm(turning / span, _LARGEST_N)
        if push.body == NO_BODY:
            sample.mean.body = before.mean.body if norm(sample.mean.force) > 0.0 else NO_BODY
    stream.count += 1
    stream.cursor = max(stream.cursor, stream.count - size + 1)


@jit
def _play(state: _Lockstep, session: Session, stream: _Stream, presence: float, tick: Tick) -> None:
    """Apply the push of one lag ago, and a little of what is owed from before."""
    if stream.count == 0:
        return
    when, size = tick.time - state.lag + state.lead, len(stream.samples)
    while stream.cursor < stream.count - 1 and stream.samples[stream.cursor % size].time < when:
        stream.cursor += 1
    sample, push, applied = stream.samples[stream.cursor % size], local(Push), stream.applied
    held = stream.latest if when > sample.time else sample.mean
    before = when - sample.time - tick.dt
    due = sample.sums.impulse + held.force * before
    due_turning = sample.sums.angular_impulse + held.torque * before
    owed, owed_turning = due - applied.impulse, due_turning - applied.angular_impulse
    elsewhere = held.body != NO_BODY and held.body != stream.body
    if presence < 1.0 or elsewhere or not 1e-9 < norm(owed) + norm(owed_turning) < 1.0:
        applied.impulse, applied.angular_impulse, owed, owed_turning = due, due_turning, ZERO, ZERO
    if elsewhere:
        stream.body = held.body
    push.body, push.stiffness = stream.body, held.stiffness
    push.force, push.torque = held.force + owed / _REPAY_S, held.torque + owed_turning / _REPAY_S
    applied.impulse += push.force * tick.dt
    applied.angular_impulse += push.torque * tick.dt
    apply_push(session, push, presence, tick.dt)
    # The damping outlasts the contact while a wrong forecast is being taken back.
    lasting = stream.stiffness * state.lead / (state.lead + tick.dt / _LASTING_LEADS)
    stream.stiffness = max(held.stiffness, lasting if lasting > _LEAST_N_PER_M else 0.0)
    if stream.body != NO_BODY:
        state.bodies[stream.body].stiffness += stream.stiffness * presence


@jit
def _design(
    state: _Lockstep, lag: float, stiffness: float, mass: float, damping: float
) -> tuple[float, float]:
    """Return the parallel and the series damping to add to a body's own."""
    wanted = state.margin * stiffness * lag * (1.0 + _RISE_PER_S * max(lag - _KNEE_S, 0.0))
    if wanted <= damping:
        return 0.0, 0.0
    # The series part gives way above 1 / yielding, so it cannot damp a resonance that lies there.
    crowding = _RESONANCE_CLEARANCE**2 * mass / (stiffness * lag * lag)
    series = min(wanted - damping, _SERIES_SHARE * wanted / (1.0 + crowding))
    return wanted - damping - series, series


@jit
def _resist(
    state: _Lockstep, damper: _Damper, velocity: Vec3, parallel: float, series: float, dt: float
) -> Vec3:
    """Return the damper's force, but for −parallel·velocity, which the world step solves."""
    departure = velocity - damper.usual
    damper.usual += departure * (dt / (dt + state.memory_lags * state.lag))
    damper.strain += (departure - damper.strain) * (dt / (dt + _YIELDING_LAGS * state.lag))
    return parallel * damper.usual - series * damper.strain


@jit
def _damp(state: _Lockstep, session: Session, index: int, dt: float) -> None:
    touched, body, own = state.bodies[index], session.world.bodies[index], session.bodies[index]
    stiffness, touched.stiffness = touched.stiffness, 0.0
    if stiffness == 0.0:
        for damper in (touched.linear, touched.angular):
            damper.usual *= _FORGET_S / (_FORGET_S + dt)
            damper.strain *= _FORGET_S / (_FORGET_S + dt)
        return
    # A contact at the rim yields by sliding and by turning: 1/1.5 + 1/3 = 1.
    turns = norm(body.free_angular) > 0.0
    sliding, turning = (
        (1.5 * stiffness, 3.0 * stiffness * own.radius**2) if turns else (stiffness, 0.0)
    )
    linear, series = _design(state, state.lag, sliding, body.mass, body.damping)
    force = _resist(state, touched.linear, body.linear_velocity, linear, series, dt)
    inertia = body.mass * own.gyration_square
    angular, series = _design(state, state.lag, turning, inertia, body.angular_damping)
    torque = _resist(state, touched.angular, body.angular_velocity, angular, series, dt)
    add_damping(session, index, linear, angular)
    add_wrench(session.dynamics, index, force, torque)


@jit
def _lead_at(state: _Lockstep, lag: float) -> float:
    share = clamp((lag - _LEAD_FROM_S) / (_KNEE_S - _LEAD_FROM_S), 0.0, 1.0)
    return min(state.longest_lead * share, lag)


@jit
def _agree_on_lag(state: _Lockstep, session: Session, dt: float) -> float:
    """Move towards the longest lag that any peer needs, and return this one's need."""
    need = agreed = 0.0
    for partner in session.partners:
        if partner.linked:
            late = partner.clock.delay_in + partner.clock.jitter + session.packet_period
            need = max(need, late - _FREE_TICKS * dt)
            if len(partner.numbers) == _NUMBERS:
                agreed = max(agreed, partner.numbers[7])
    change = min(max(need, agreed), _LONGEST_LAG_S) - state.lag
    state.lag += clamp(change, -_LAG_FALL * dt, _LAG_RISE * dt)
    state.lead = _lead_at(state, state.lag)
    return need


@jit
def _hear(stream: _Stream, partner: Partner) -> None:
    if stream.restarts != partner.restarts:
        stream.restarts, stream.count, stream.cursor = partner.restarts, 0, 0
    if partner.fresh and partner.linked and len(partner.numbers) == _NUMBERS:
        sums, n = local(_Sums), partner.numbers
        sums.elapsed, sums.impulse = n[0], Vec3(n[1], n[2], n[3])
        sums.angular_impulse = Vec3(n[4], n[5], n[6])
        _append(stream, partner.sent_at, sums, partner.push)


@jit
def _push_in_step(state: _Lockstep, session: Session, tick: Tick) -> None:
    sums, n = state.sums, session.numbers
    sums.elapsed += tick.dt
    sums.impulse += session.push.force * tick.dt
    sums.angular_impulse += session.push.torque * tick.dt
    n.resize(_NUMBERS)
    n[0], n[7] = sums.elapsed, _agree_on_lag(state, session, tick.dt)
    for axis in range(3):
        n[1 + axis], n[4 + axis] = sums.impulse[axis], sums.angular_impulse[axis]

    _append(state.own, tick.time, sums, session.push)
    _play(state, session, state.own, 1.0, tick)
    for at, partner in enumerate(session.partners):
        _hear(state.streams[at], partner)
        _play(state, session, state.streams[at], partner.presence, tick)
    for index in session.shared:
        _damp(state, session, index, tick.dt)


@jit
def _follow_senior(state: _Lockstep, session: Session, tick: Tick) -> None:
    owner, patience = senior(session), _PATIENCE_S if state.lead > 0.0 else 0.0
    if owner != NOBODY:
        for index in session.shared:
            correct_drift(
                session, index, session.partners[owner], state.tolerance, patience, tick.time
            )


def _scheme(setup: Setup, longest_lead: float) -> Scheme:
    room = round(setup.rate_hz * (_LONGEST_LAG_S + 0.1)) + 2

    def stream() -> _Stream:
        return _Stream(samples=Table.filled(_Sample, room))

    state = _Lockstep(
        longest_lead=setup.gain("lead_ms", 1000 * longest_lead) / 1000,
        margin=setup.gain("margin", _DAMPING_PER_LAG),
        memory_lags=setup.gain("memory", _MEMORY_LAGS),
        tolerance=setup.gain("tolerance_mm", 0.02) / 1000,
        own=stream(),
        streams=Table.of(_Stream, [stream() for _ in setup.session.partners]),
        bodies=Table.filled(_Touched, len(setup.session.bodies)),
    )

    def modes(loop: Loop) -> list[Any]:
        s, lag = loop.s, loop.delay
        parallel, series = _design(state, lag, loop.users * loop.stiffness, loop.mass, loop.damping)
        memory = s * state.memory_lags * lag
        added = (parallel + series / (1 + s * _YIELDING_LAGS * lag)) * memory / (1 + memory)
        lead = _lead_at(state, lag)
        own = loop.late_by(lag - lead)
        forecast = loop.late * (1 + s * lead / (1 + s * _REPAY_S))
        return [
            loop.body + s * added + loop.hand * (own + others * forecast)
            for others in (loop.users - 1, -1)
        ]

    return Scheme(Law(_push_in_step, state), Law(_follow_senior, state), modes)


def lockstep(setup: Setup) -> Scheme:
    """Delay all pushes alike, and damp a touched body just enough for that."""
    return _scheme(setup, 0.0)


def predictive(setup: Setup) -> Scheme:
    """Run lockstep ahead of the news. Forecasts of several partners add up, so only with one."""
    return _scheme(setup, _LEAD_S if setup.session.users == 2 else 0.0)
