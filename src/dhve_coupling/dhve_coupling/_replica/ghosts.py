"""The law of joint contact: a partner's hand as a *ghost* on this site's copy of a body.

    wrench = (the partner's own, filtered) + K·(ghost − copy) + B·(ghost's velocity − copy's)

The ghost stands where the partner's copy was, one delay ago, plus the motion predicted since. Where
the own hand holds the body, the prediction is that the partner has moved with that hand. Common
motion then stretches nothing, and only disagreement is felt, late and softly.
"""

from dhve_core.jit import jit
from dhve_core.messages.claims import HELD, RELEASED, Grip
from dhve_core.messages.standard import Wrench
from dhve_core.messages.world import NO_BODY
from dhve_core.records import Record, local
from dhve_core.rotations import (
    IDENTITY,
    Pose,
    Quat,
    normalised,
    rotate,
    to_parent,
    turn_between,
    turned,
)
from dhve_core.tick import Tick
from dhve_core.vectors import ZERO, Vec3, clamp, cross, dot, limit_norm, norm, unit
from dhve_coupling._replica.gains import Gains, derive_gains
from dhve_coupling._replica.guard import BLEND_S, Guard, audit, watch_hand
from dhve_coupling._replica.history import START, History, Sample, new_history, recall, remember
from dhve_coupling.session import LONG_AGO
from dhve_physics.dynamics.state import Dynamics, add_wrench, wake
from dhve_physics.holding import lever_of
from dhve_physics.server.hands import MAX_FORCE_N, MAX_STIFFNESS, Hand
from dhve_physics.world import Body

GONE_S = 0.5
"""After this long a silence, a partner's grip counts as a new one."""
_DELAY_SMOOTHING_S = 0.1
_FARTHEST_LEAD_M, _LEAD_EDGE_M = 0.08, 0.01  # half a desktop device's workspace
# Whatever is heard, the force on the hand then changes by under 1 N in 10 ms.
_CATCH_UP_M_PER_S, _CATCH_UP_RAD_PER_S, _FASTEST_N_PER_S = 0.2, 6.0, 40.0
_FIRM_N, _PAD_M = 0.3, 0.003
_MEETING_S, _MEETING_M_PER_S, _RESTING_M_PER_S, _FARTHEST_MEETING_M = 0.1, 0.1, 0.02, 0.1
_SAME_M, _MET_M, _ASTRAY_M = 1e-5, 1e-4, 0.02


class Ghost(Record):
    body: int = NO_BODY
    grip: Grip
    """The newest, with its values made safe."""
    sampled_at: float = LONG_AGO
    heard_at: float = LONG_AGO
    fresh: bool
    delay: float
    presence: float
    """From 0 to 1: it fades a silent partner out, and back in."""

    point: Vec3
    orientation: Quat = IDENTITY
    """Where the spring would have the grip's point, and the body."""
    heard: Wrench
    """The partner's, filtered."""
    now: Sample = START
    history: History
    guard: Guard

    gripping: float
    carried: float
    loose: float
    """Blended switches: the partner grips; the own hand holds fast; the own hand has left."""
    applied: Wrench
    """For this step, about the centre of mass."""
    met_at: float = LONG_AGO
    """When this copy last moved to meet the partner's, after both had let go."""
    astray_s: float
    """How long the copies have been farther apart than the delay explains."""


def new_ghost() -> Ghost:
    return Ghost(history=new_history())


@jit
def hear_grip(ghost: Ghost, grip: Grip, dynamics: Dynamics, sampled_at: float, time: float) -> None:
    """Take a grip on a movable body. A new ghost starts on this copy, with no force."""
    index = grip.state.body + 0
    pose = dynamics.world.bodies[index].pose
    point = limit_norm(grip.point, 4 * lever_of(dynamics.world, index, ZERO))
    if index != ghost.body or grip.user != ghost.grip.user or time - ghost.heard_at > GONE_S:
        ghost.body, ghost.point, ghost.orientation = index, to_parent(pose, point), pose.orientation
        ghost.heard, ghost.guard, ghost.now = local(Wrench), local(Guard), START
        ghost.history.steps, ghost.delay, ghost.presence = 0, time - sampled_at, 1.0
        ghost.gripping = ghost.astray_s = 0.0
    else:
        ghost.point += rotate(ghost.orientation, point - ghost.grip.point)
    ghost.grip, ghost.sampled_at, ghost.heard_at, ghost.fresh = grip, sampled_at, time, True
    safe = ghost.grip
    safe.point, safe.normal = point, unit(grip.normal)
    safe.state.orientation = normalised(grip.state.orientation)
    safe.stiffness = clamp(grip.stiffness, 1.0, MAX_STIFFNESS)
    safe.wrench.force = limit_norm(grip.wrench.force, MAX_FORCE_N)
    safe.wrench.torque = limit_norm(grip.wrench.torque, MAX_FORCE_N)


@jit
def _predict(ghost: Ghost, hand: Hand, here: Vec3, lead: Vec3) -> tuple[Vec3, Vec3]:
    """Return the ghost's velocity and spin: the own hand's where that holds, else as last heard."""
    state, own, report = ghost.grip.state, hand.user.wrench, hand.user.report
    spin, mine = state.angular_velocity, report.linear_velocity
    velocity = state.linear_velocity + cross(spin, rotate(state.orientation, ghost.grip.point))
    if own.body == ghost.body:
        spin = report.angular_velocity if own.held else ZERO
        mine += cross(spin, here - own.point)
    # Also through other bodies, or while it slips, a hand holds along its force.
    along = own.force / max(norm(own.force), _FIRM_N) if own.held else own.normal
    velocity += along * (dot(along, mine - velocity) * (1.0 - ghost.loose))
    velocity += (mine - velocity) * ghost.carried
    spent = clamp((norm(lead) - _FARTHEST_LEAD_M) / _LEAD_EDGE_M + 1.0, 0.0, 1.0)
    velocity -= unit(lead) * (max(dot(unit(lead), velocity), 0.0) * spent)
    trust = max(1.0 - ghost.guard.caution, 0.0)
    return velocity * trust, spin * trust


@jit
def _within_friction(ghost: Ghost, dynamics: Dynamics, wrench: Wrench) -> float:
    """Keep a proxy's wrench to what it can exert, and return how firmly it presses, up to 1.

    A copy that the own hand has left just follows the partner's, so there the spring may pull.
    """
    body = dynamics.world.bodies[ghost.body]
    normal, heard = rotate(body.pose.orientation, ghost.grip.normal), ghost.heard.torque
    press = max(dot(wrench.force, normal), 0.0)
    rub = dynamics.world.materials[body.material].static_friction * press
    force = normal * press + limit_norm(wrench.force - normal * dot(wrench.force, normal), rub)
    twist = clamp(dot(wrench.torque, normal), -rub * _PAD_M, rub * _PAD_M)
    torque = heard + normal * (twist - dot(heard, normal))
    wrench.force = force + (wrench.force - force) * ghost.loose
    wrench.torque = torque + (wrench.torque - torque) * ghost.loose
    return max(min(press / _FIRM_N, 1.0), ghost.loose)


@jit
def _pull(
    ghost: Ghost, dynamics: Dynamics, gains: Gains, velocity: Vec3, spin: Vec3, dt: float
) -> None:
    """Apply the law. The dampers are taken at the end of the step, so any mass is stable."""
    index, wrench = ghost.body, local(Wrench)
    body, lever = dynamics.world.bodies[index], lever_of(dynamics.world, index, ghost.grip.point)
    arm = rotate(body.pose.orientation, ghost.grip.point)
    twist = turn_between(body.pose.orientation, ghost.orientation)
    wrench.force = ghost.heard.force + (ghost.point - body.pose.position - arm) * gains.spring
    wrench.torque = ghost.heard.torque + twist * (gains.spring * lever**2)
    weight = ghost.presence * ghost.gripping
    share = weight * (1.0 if ghost.grip.kind == HELD else _within_friction(ghost, dynamics, wrench))

    gyration = (body.inertia.x.x + body.inertia.y.y + body.inertia.z.z) / (3 * body.mass)
    drag = share * (gains.damper + gains.spring * dt)
    angular_drag = share * (gains.damper * gyration + gains.spring * dt * lever**2)
    force = wrench.force * weight + (velocity - cross(spin, arm)) * drag
    torque = (wrench.torque + cross(arm, wrench.force)) * weight + spin * angular_drag
    drag += share * gains.brake
    angular_drag += share * gains.brake * (lever**2 + dot(arm, arm))
    if weight > 1e-4:
        dynamics.motions[index].drag += drag
        dynamics.motions[index].angular_drag += angular_drag
        add_wrench(dynamics, index, force, torque)
    ghost.applied.force = force - body.linear_velocity * drag
    ghost.applied.torque = torque - body.angular_velocity * angular_drag


@jit
def _nudge(dynamics: Dynamics, index: int, shift: Vec3, turn: Vec3) -> None:
    body = dynamics.world.bodies[index]
    body.pose = Pose(body.pose.position + shift, turned(body.pose.orientation, turn))
    wake(dynamics, index)


@jit
def _close_gap(ghost: Ghost, dynamics: Dynamics, dt: float) -> None:
    """Friction, or a proxy that cannot pull, would leave the copies apart. So one creeps over."""
    pose = dynamics.world.bodies[ghost.body].pose
    shift = ghost.point - rotate(ghost.orientation, ghost.grip.point) - pose.position
    turn = turn_between(pose.orientation, ghost.orientation)
    part = ghost.presence * ghost.gripping * dt / (1.0 + 4 * ghost.delay)
    if part > 1e-9 and norm(shift) + norm(turn) * norm(ghost.grip.point) > _SAME_M:
        _nudge(dynamics, ghost.body, shift * part, turn * part)


@jit
def _meet(ghost: Ghost, dynamics: Dynamics, target: Pose, tick: Tick) -> tuple[Vec3, Vec3]:
    """Both have let go, and each copy slides halfway. Return the partner's velocity and spin."""
    body = dynamics.world.bodies[ghost.body]
    arm = rotate(target.orientation, ghost.grip.point)
    shift = target.position - arm - body.pose.position
    turn = turn_between(body.pose.orientation, target.orientation)
    way = norm(shift) + norm(turn) * lever_of(dynamics.world, ghost.body, ZERO)
    speed = norm(body.linear_velocity) + norm(ghost.grip.state.linear_velocity)
    if speed > _RESTING_M_PER_S or not _SAME_M < way < _FARTHEST_MEETING_M:
        return ZERO, ZERO
    rate = ghost.presence * min(1.0 / (_MEETING_S + tick.dt), _MEETING_M_PER_S / way)
    _nudge(dynamics, ghost.body, shift * (rate * tick.dt), turn * (rate * tick.dt))
    if way > _MET_M:
        ghost.met_at = tick.time
    return (shift + cross(turn, arm)) * -rate, turn * -rate


@jit
def _blend(ghost: Ghost, hand: Hand, in_hand: bool, tick: Tick) -> None:
    own, part = hand.user.wrench, tick.dt / (BLEND_S + tick.dt)
    holds_fast = own.body == ghost.body and (own.held or not own.slipping)
    ghost.gripping += ((ghost.grip.kind != RELEASED) - ghost.gripping) * part
    ghost.carried += (holds_fast - ghost.carried) * part
    ghost.loose += ((not in_hand) - ghost.loose) * part
    age = tick.time - ghost.sampled_at
    ghost.delay += (age - ghost.delay) * (tick.dt / (_DELAY_SMOOTHING_S + tick.dt))


@jit
def _filter_wrench(ghost: Ghost, lag: float, dt: float) -> None:
    heard, told, part = ghost.heard, ghost.grip.wrench, dt / (lag + dt)
    change = (told.force - heard.force) * part
    kept = min(_FASTEST_N_PER_S * dt / max(norm(change), 1e-12), 1.0)
    heard.force += change * kept
    heard.torque += (told.torque - heard.torque) * (part * kept)


@jit
def _observe(ghost: Ghost, body: Body, then: Sample, gains: Gains, joint: bool, dt: float) -> None:
    grip, offset = ghost.grip, then.position - ghost.grip.state.position
    speed = max(norm(body.linear_velocity), norm(grip.state.linear_velocity))
    astray = joint and norm(offset) > _ASTRAY_M + 2 * speed * ghost.delay
    ghost.astray_s = ghost.astray_s + dt if astray else 0.0
    ghost.guard.has_balance &= joint
    if ghost.fresh and joint:
        audit(ghost.guard, then.work - grip.work, offset, gains.hand, ghost.delay)
    ghost.fresh = False


@jit
def apply_ghost(
    ghost: Ghost,
    dynamics: Dynamics,
    hand: Hand,
    is_local: bool,
    in_hand: bool,
    hands: int,
    tick: Tick,
) -> None:
    """Act for the next step. On a body that is not local the ghost only keeps ready."""
    grip, body, dt = ghost.grip, dynamics.world.bodies[ghost.body], tick.dt
    now = Sample(ghost.now.shift, ghost.now.turn, ghost.now.work, body.pose.position)
    remember(ghost.history, now, tick.time)
    then = recall(ghost.history, ghost.sampled_at, now, tick.time)
    _blend(ghost, hand, in_hand, tick)
    watch_hand(ghost.guard, hand, ghost.applied.force, ghost.delay, dt)
    gains = derive_gains(ghost.delay, grip.stiffness, body.mass, hands, ghost.guard.caution)
    _filter_wrench(ghost, gains.lag, dt)
    _observe(ghost, body, then, gains, in_hand and grip.kind != RELEASED, dt)

    theirs, here = (
        Pose(grip.state.position, grip.state.orientation),
        to_parent(body.pose, grip.point),
    )
    target = Pose(
        to_parent(theirs, grip.point) + now.shift - then.shift,
        turned(theirs.orientation, now.turn - then.turn),
    )
    lead = now.shift - then.shift - grip.state.linear_velocity * (tick.time - ghost.sampled_at)
    velocity, spin = _predict(ghost, hand, here, lead)
    if grip.kind == RELEASED and not in_hand:
        velocity, spin = _meet(ghost, dynamics, target, tick) if is_local else (ZERO, ZERO)
    power = 0.0
    if is_local:
        gap, twist = (
            target.position - ghost.point,
            turn_between(ghost.orientation, target.orientation),
        )
        moving = velocity + limit_norm(gap / (gains.lag + dt), _CATCH_UP_M_PER_S)
        turning = spin + limit_norm(twist / (gains.lag + dt), _CATCH_UP_RAD_PER_S)
        _pull(ghost, dynamics, gains, moving, turning, dt)
        _close_gap(ghost, dynamics, dt)
        ghost.point += moving * dt
        ghost.orientation = turned(ghost.orientation, turning * dt)
        power = dot(ghost.applied.force, body.linear_velocity)
        power += dot(ghost.applied.torque, body.angular_velocity)
    else:
        ghost.point, ghost.orientation, ghost.applied = here, body.pose.orientation, local(Wrench)
    ghost.now = Sample(now.shift + velocity * dt, now.turn + spin * dt, now.work + power * dt, ZERO)
