"""Bounce physics: contact is nothing but collisions, and resting is one in every step."""

from dhve_core.jit import jit
from dhve_core.vectors import ZERO, Vec3, dot, limit_norm
from dhve_physics.constraints import (
    Constraint,
    Island,
    Mover,
    Solver,
    exchange_impulse,
    relative_velocity,
    tangential,
)
from dhve_physics.solvers.impulse import (
    ACCEPTABLE_M_PER_S,
    CONVERGED_M_PER_S,
    Budget,
    relax_normal,
    relax_turning,
)


@jit
def _collide(a: Mover, b: Mover, at: Constraint, forced: Vec3) -> float:
    """Bounce a point that would pass the surface. Returns by how much it was too fast."""
    speed = dot(relative_velocity(a, b, at), at.normal)
    if speed >= at.least_speed or at.normal_mass == 0.0:
        return 0.0
    impact = -speed - max(-dot(forced, at.normal), 0.0)
    leaving = at.restitution * impact if at.restitution * impact > 0.0 else at.least_speed
    push = at.normal_mass * (max(leaving, at.least_speed) - speed)
    exchange_impulse(a, b, at, at.normal * push)
    at.impulse += push
    if at.radius > 0.0:
        relax_turning(a, b, at)
    sliding = tangential(relative_velocity(a, b, at), at.normal)
    rub = limit_norm(at.rub - sliding * at.tangent_mass, at.friction * at.impulse)
    exchange_impulse(a, b, at, rub - at.rub)
    at.rub = rub
    return at.least_speed - speed


@jit
def _solve(budget: Budget, island: Island) -> bool:
    for index, at in enumerate(island.constraints):
        at.impulse, at.rub, at.moment = 0.0, ZERO, ZERO
        # The closing speed that this step's forces add is not returned, or bounces would grow.
        velocity = relative_velocity(island.movers[at.a], island.movers[at.b], at)
        island.scratch[index].first = velocity + at.normal * at.approach
    largest = 0.0
    for _ in range(budget.iterations):
        largest = 0.0
        for index, at in enumerate(island.constraints):
            a, b = island.movers[at.a], island.movers[at.b]
            if at.compliance > 0.0:
                largest = max(largest, relax_normal(a, b, at))
            else:
                largest = max(largest, _collide(a, b, at, island.scratch[index].first))
        if largest < CONVERGED_M_PER_S:
            break
    return largest < ACCEPTABLE_M_PER_S


def bounce(iterations: int) -> Solver:
    """Make the solver, with at most `iterations` collisions of each point in a step."""
    return Solver(_solve, Budget(iterations=iterations))
