"""Bounce physics: contact is nothing but collisions, and resting is a train of tiny ones."""

from dhve_core.jit import jit
from dhve_core.vectors import ZERO, dot, limit_norm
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
)


@jit
def _collide(a: Mover, b: Mover, at: Constraint) -> float:
    """Bounce a point that would pass the surface. Returns by how much it was too fast."""
    speed = dot(relative_velocity(a, b, at), at.normal)
    if speed >= at.least_speed or at.normal_mass == 0.0:
        return 0.0
    leaving = -at.restitution * speed if at.restitution > 0.0 else at.least_speed
    push = at.normal_mass * (max(leaving, at.least_speed) - speed)
    exchange_impulse(a, b, at, at.normal * push)
    at.impulse += push
    sliding = tangential(relative_velocity(a, b, at), at.normal)
    rub = limit_norm(at.rub - sliding * at.tangent_mass, at.friction * at.impulse)
    exchange_impulse(a, b, at, rub - at.rub)
    at.rub = rub
    return at.least_speed - speed


@jit
def _solve(budget: Budget, island: Island) -> bool:
    for at in island.constraints:
        at.impulse, at.rub = 0.0, ZERO
    largest = 0.0
    for _ in range(budget.iterations):
        largest = 0.0
        for at in island.constraints:
            a, b = island.movers[at.a], island.movers[at.b]
            is_spring = at.compliance > 0.0
            largest = max(largest, relax_normal(a, b, at) if is_spring else _collide(a, b, at))
        if largest < CONVERGED_M_PER_S:
            break
    return largest < ACCEPTABLE_M_PER_S


def bounce(iterations: int) -> Solver:
    """Make the solver, with at most `iterations` collisions of each point in a step."""
    return Solver(_solve, Budget(iterations=iterations))
