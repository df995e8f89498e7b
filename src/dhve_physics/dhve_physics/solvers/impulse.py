"""The default solver: projected Gauss–Seidel on impulses, started from the last step's."""

from dhve_core.jit import jit
from dhve_core.records import Record
from dhve_core.vectors import dot, limit_norm, norm
from dhve_physics.constraints import (
    Constraint,
    Island,
    Mover,
    Solver,
    exchange_impulse,
    relative_velocity,
    tangential,
)

CONVERGED_M_PER_S = 1e-6
"""A sweep that changes no contact's speed by more than this is the last."""
ACCEPTABLE_M_PER_S = 1e-3
"""A last sweep that still changes a speed by more than this has run out of its budget."""


class Budget(Record):
    """How long a solver may work on one island."""

    iterations: int


@jit
def relax_normal(a: Mover, b: Mover, at: Constraint) -> float:
    """Meet one constraint's normal condition. Returns the change of speed that it took."""
    excess = dot(relative_velocity(a, b, at), at.normal) - at.least_speed
    change = max(-at.normal_mass * (excess + at.compliance * at.impulse), -at.impulse)
    if change == 0.0:
        return 0.0
    at.impulse += change
    exchange_impulse(a, b, at, at.normal * change)
    return abs(change) / at.normal_mass


@jit
def relax_friction(a: Mover, b: Mover, at: Constraint) -> float:
    """Oppose one constraint's sliding. Returns the change of speed that it took, at most."""
    if at.tangent_mass == 0.0:
        return 0.0
    # One mass for both directions: then a rub at the cone's rim settles exactly against the slip.
    sliding = tangential(relative_velocity(a, b, at), at.normal)
    change = limit_norm(at.rub - sliding * at.tangent_mass, at.friction * at.impulse) - at.rub
    at.rub += change
    exchange_impulse(a, b, at, change)
    return norm(change) / at.tangent_mass


@jit
def solve_by_sweeps(budget: Budget, island: Island) -> bool:
    """Apply the last step's impulses, then correct them one by one until none changes."""
    movers = island.movers
    for at in island.constraints:
        exchange_impulse(movers[at.a], movers[at.b], at, at.normal * at.impulse + at.rub)
    largest = 0.0
    for _ in range(budget.iterations):
        largest = 0.0
        for at in island.constraints:
            largest = max(largest, relax_normal(movers[at.a], movers[at.b], at))
        for at in island.constraints:
            largest = max(largest, relax_friction(movers[at.a], movers[at.b], at))
        if largest < CONVERGED_M_PER_S:
            break
    return largest < ACCEPTABLE_M_PER_S


def impulse(iterations: int) -> Solver:
    """Make the solver, with at most `iterations` sweeps over an island."""
    return Solver(solve_by_sweeps, Budget(iterations=iterations))
