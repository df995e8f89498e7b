"""Find the bodies within reach of each other, and turn their contacts into constraints."""

import math

from dhve_core.jit import jit
from dhve_core.vectors import ZERO, Vec3, apply, clamp, cross, dot, is_finite, norm, perpendicular
from dhve_physics.constraints import Constraint, Mover, tangential, velocity_change
from dhve_physics.contacts import SLOP_M, Contact
from dhve_physics.dynamics._motion import foresee, is_active
from dhve_physics.dynamics.state import (
    CARRIED,
    IGNORED,
    NONE,
    SIMULATED,
    Dynamics,
    Motion,
    Pair,
    wake,
)
from dhve_physics.events import SLIDING_M_PER_S
from dhve_physics.world import MESH, SPHERE, Body, World, velocity_at

IMPACT_M_PER_S = 0.02
"""A slower approach does not rebound."""
# A point that yields less than this share of its bodies' mobility is held by their locks.
_LOCKED_SHARE = 1e-9
_SETTLING_M, _SETTLED_PER_STEP = SLOP_M / 2, 0.01


@jit
def mobility(a: Mover, b: Mover, at: Constraint, direction: Vec3) -> Vec3:
    """Return what a unit impulse at a constraint adds to its relative velocity."""
    change = velocity_change(a, at.arm_a, direction, at.arm_a)
    return change if b.fixed else change + velocity_change(b, at.arm_b, direction, at.arm_b)


@jit
def _largest_eigenvalue(uu: float, uv: float, vv: float) -> float:
    return (uu + vv) / 2 + math.sqrt(((uu - vv) / 2) ** 2 + uv**2)


@jit
def _set_inertias(a: Mover, b: Mover, at: Constraint) -> None:
    u = perpendicular(at.normal)
    v = cross(at.normal, u)
    first, second = a.inverse_inertia, b.inverse_inertia
    about_u, about_v = apply(first, u) + apply(second, u), apply(first, v) + apply(second, v)
    rolling = _largest_eigenvalue(dot(about_u, u), dot(about_u, v), dot(about_v, v))
    twisting = dot(apply(first, at.normal) + apply(second, at.normal), at.normal)
    locked = _LOCKED_SHARE * (rolling + twisting)
    at.rolling_inertia = 1.0 / rolling if rolling > locked else 0.0
    at.twisting_inertia = 1.0 / twisting if twisting > locked else 0.0


@jit
def _rolling_radius(world: World, body: Body, arm: Vec3, normal: Vec3) -> float:
    """Return the height of a body's centre over a contact, or infinity if it cannot roll."""
    kind = world.shapes[body.shape].kind
    return abs(dot(arm, normal)) if kind == SPHERE or (kind == MESH and body.movable) else math.inf


@jit
def _set_masses(a: Mover, b: Mover, at: Constraint) -> None:
    u = perpendicular(at.normal)
    v = cross(at.normal, u)
    along_u = mobility(a, b, at, u)
    uu, uv, vv = dot(along_u, u), dot(along_u, v), dot(mobility(a, b, at, v), v)
    lightest = _largest_eigenvalue(uu, uv, vv)
    normal = dot(mobility(a, b, at, at.normal), at.normal)
    locked = _LOCKED_SHARE * (normal + lightest)
    at.normal_mass = 1.0 / normal if normal > locked else 0.0
    at.tangent_mass = 1.0 / lightest if lightest > locked and at.friction > 0.0 else 0.0


@jit
def _allowed_closing(gap: float) -> float:
    """Return how much of a gap may close in one step: all of it but the last few micrometres.

    Those close gently. Otherwise the rounding in a stack's gaps would rock it from point to point.
    """
    near = clamp(gap, -_SETTLING_M, _SETTLING_M)
    return max(gap - near, 0.0) + near * _SETTLED_PER_STEP


@jit
def _add_constraint(dynamics: Dynamics, pair: Pair, contact: Contact) -> None:
    world = dynamics.world
    a, b = world.bodies[pair.a], world.bodies[pair.b]
    at = dynamics.constraints.add()
    at.a, at.b, at.normal, at.gap = pair.a, pair.b, contact.normal, contact.gap
    # Each arm ends on its own body's surface, so that a rolling radius is the true one.
    half_gap = contact.normal * (contact.gap / 2)
    at.arm_a = contact.point + half_gap - a.pose.position
    at.arm_b = contact.point - half_gap - b.pose.position
    velocity = velocity_at(a, contact.point + half_gap) - velocity_at(b, contact.point - half_gap)
    at.approach = -dot(velocity, at.normal)
    at.least_speed = -_allowed_closing(at.gap) / dynamics.dt

    first, second = world.materials[a.material], world.materials[b.material]
    if norm(tangential(velocity, at.normal)) < SLIDING_M_PER_S:
        at.friction = math.sqrt(first.static_friction * second.static_friction)
    else:
        at.friction = math.sqrt(first.dynamic_friction * second.dynamic_friction)
    at.restitution = max(first.restitution, second.restitution)
    _set_masses(dynamics.movers[pair.a], dynamics.movers[pair.b], at)
    radius = min(
        _rolling_radius(world, a, at.arm_a, at.normal),
        _rolling_radius(world, b, at.arm_b, at.normal),
    )
    if radius < math.inf and at.friction > 0.0:
        at.radius = radius
        at.rolling_friction = max(first.rolling_friction, second.rolling_friction)
        at.twisting_friction = max(first.twisting_friction, second.twisting_friction)
        _set_inertias(dynamics.movers[pair.a], dynamics.movers[pair.b], at)
    pair.count += 1


@jit
def _nearest_alike(dynamics: Dynamics, pair: Pair, old: Constraint) -> int:
    nearest, least = NONE, math.inf
    for index in range(pair.first, pair.first + pair.count):
        at = dynamics.constraints[index]
        apart = at.arm_a - old.arm_a
        if dot(apart, apart) < least and dot(at.normal, old.normal) > 0.9 and at.normal_mass > 0.0:
            nearest, least = index, dot(apart, apart)
    return nearest


@jit
def _inherit(dynamics: Dynamics, pair: Pair, earlier: Pair) -> None:
    """Hand the last step's impulses on, and turn its impacts into rebounds.

    An impact takes two steps: one lands the body exactly on the surface, and the next sends it off.
    """
    for index in range(earlier.first, earlier.first + earlier.count):
        old = dynamics.earlier_constraints[index]
        heir = _nearest_alike(dynamics, pair, old) if old.impulse > 0.0 else NONE
        if heir == NONE:
            continue
        at = dynamics.constraints[heir]
        if is_finite(old.rub * old.impulse + old.moment):
            at.impulse += old.impulse * earlier.lasting
            at.moment += old.moment * earlier.lasting if at.radius > 0.0 else ZERO
            at.rub += (
                tangential(old.rub, at.normal) * earlier.lasting if at.tangent_mass > 0.0 else ZERO
            )
        landed = old.approach > IMPACT_M_PER_S and old.least_speed < IMPACT_M_PER_S * at.restitution
        if landed and at.restitution > 0.0 and at.approach > -IMPACT_M_PER_S / 2:
            at.least_speed = at.restitution * old.approach


@jit
def _detect(dynamics: Dynamics, pair: Pair) -> float:
    """Add a pair's constraints. Returns the narrowest gap."""
    margin = dynamics.motions[pair.a].reach + dynamics.motions[pair.b].reach
    dynamics.contacts.clear()
    dynamics.detector(dynamics.world, pair.a, pair.b, margin, dynamics.contacts)
    narrowest = math.inf
    for contact in dynamics.contacts:
        if dynamics.constraints.full:
            dynamics.out_of_room = True
        elif is_finite(contact.point + contact.normal * contact.gap):
            _add_constraint(dynamics, pair, contact)
            narrowest = min(narrowest, contact.gap)
    return narrowest


@jit
def _keep(dynamics: Dynamics, pair: Pair, earlier: Pair) -> None:
    """A sleeping pair keeps its constraints: they tie its island together and restart it."""
    for index in range(earlier.first, earlier.first + earlier.count):
        if not dynamics.constraints.full:
            dynamics.constraints.append(dynamics.earlier_constraints[index])
            pair.count += 1


@jit
def _add_pair(dynamics: Dynamics, a: int, b: int) -> None:
    if dynamics.pairs.full:
        dynamics.out_of_room = True
        return
    motion, pair = dynamics.motions[a], dynamics.pairs.add()
    pair.a, pair.b, pair.first = a, b, len(dynamics.constraints)
    found = motion.first_earlier_pair
    while found != NONE and dynamics.earlier_pairs[found].b != b:
        found = dynamics.earlier_pairs[found].next
    if dynamics.motions[b].control == CARRIED:
        asleep = motion.asleep
        wake(dynamics, a)
        if asleep:
            foresee(dynamics, a)
    if is_active(dynamics, a) or is_active(dynamics, b):
        overlaps = _detect(dynamics, pair) < -SLOP_M
        pair.started_overlapped = overlaps and (
            found == NONE or dynamics.earlier_pairs[found].started_overlapped
        )
        if found != NONE:
            _inherit(dynamics, pair, dynamics.earlier_pairs[found])
    elif found != NONE:
        _keep(dynamics, pair, dynamics.earlier_pairs[found])
    if pair.count == 0:
        dynamics.pairs.pop()
        return
    pair.next, motion.first_pair = motion.first_pair, len(dynamics.pairs) - 1
    if found != NONE:
        pair.touch = dynamics.earlier_pairs[found].touch
        dynamics.earlier_pairs[found].renewed = True


@jit
def _boxes_meet(a: Motion, b: Motion) -> bool:
    over, under = a.high - b.low, b.high - a.low
    return min(over.x, over.y, over.z, under.x, under.y, under.z) >= 0.0


@jit
def _sort(dynamics: Dynamics) -> None:
    """Insertion sort, which takes one pass while the order hardly changes."""
    order, motions, axis = dynamics.sweep_order, dynamics.motions, dynamics.sweep_axis
    for end in range(1, len(order)):
        body, place = order[end], end
        while place > 0 and motions[order[place - 1]].low[axis] > motions[body].low[axis]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = body


@jit
def find_pairs(dynamics: Dynamics) -> None:
    """Sweep the bodies' boxes along one axis, and detect the contacts of those that meet."""
    order, motions, axis = dynamics.sweep_order, dynamics.motions, dynamics.sweep_axis
    dynamics.pairs.clear()
    dynamics.constraints.clear()
    for motion in motions:
        motion.first_pair = NONE
    _sort(dynamics)
    for place, one in enumerate(order):
        end = motions[one].high[axis]
        for later in range(place + 1, len(order)):
            other = order[later]
            if motions[other].low[axis] > end:
                break
            if _boxes_meet(motions[one], motions[other]):
                a, b = max(one, other), min(one, other)
                if motions[a].control != SIMULATED:
                    a, b = b, a
                if motions[a].control == SIMULATED and motions[b].control != IGNORED:
                    _add_pair(dynamics, a, b)
