"""The default solver: projected Gauss–Seidel on impulses, started from the last step's.

Plain sweeps pass a load down a stack one body at a time, and a tall one sways for ever. So each
sweep's change is taken as a gradient, for Fletcher and Reeves' conjugate directions.
"""

from dhve_core.jit import jit
from dhve_core.records import Record
from dhve_core.vectors import ZERO, clamp, dot, limit_norm, norm
from dhve_physics.constraints import (
    Constraint,
    Island,
    Mover,
    Solver,
    apply_impulses,
    exchange_impulse,
    exchange_moment,
    moment_arms,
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
def relax_turning(a: Mover, b: Mover, at: Constraint) -> float:
    """Oppose one constraint's rolling and twisting. Returns the change of speed at its radius."""
    rolling_arm, twisting_arm = moment_arms(at)
    spin, load = a.spin - b.spin, max(at.impulse, 0.0)
    roll = tangential(at.moment - spin * at.rolling_inertia, at.normal)
    twist = dot(at.moment - spin * at.twisting_inertia, at.normal)
    twist = clamp(twist, -twisting_arm * load, twisting_arm * load)
    change = limit_norm(roll, rolling_arm * load) + at.normal * twist - at.moment
    at.moment += change
    exchange_moment(a, b, change)
    return norm(a.spin - b.spin - spin) * at.radius


@jit
def relax_friction(a: Mover, b: Mover, at: Constraint) -> float:
    """Oppose one constraint's sliding and turning. Returns the largest change of speed."""
    turning = relax_turning(a, b, at) if at.radius > 0.0 else 0.0
    if at.tangent_mass == 0.0:
        return turning
    # One mass for both directions: then a rub at the cone's rim settles exactly against the slip.
    sliding = tangential(relative_velocity(a, b, at), at.normal)
    change = limit_norm(at.rub - sliding * at.tangent_mass, at.friction * at.impulse) - at.rub
    at.rub += change
    exchange_impulse(a, b, at, change)
    return max(norm(change) / at.tangent_mass, turning)


@jit
def _sweep(island: Island) -> tuple[float, float]:
    """Relax every constraint, there and back. Returns the largest change of speed, and its energy.

    One way only, the sweep is not symmetric, and with a warm start its errors can then grow.
    """
    largest, energy = 0.0, 0.0
    for index, at in enumerate(island.constraints):
        a, b = island.movers[at.a], island.movers[at.b]
        island.scratch[index].first = at.normal * at.impulse + at.rub
        largest = max(largest, relax_normal(a, b, at), relax_friction(a, b, at))
    for index in range(len(island.constraints) - 1, -1, -1):
        at, kept = island.constraints[index], island.scratch[index]
        if largest >= CONVERGED_M_PER_S:
            a, b = island.movers[at.a], island.movers[at.b]
            relax_friction(a, b, at)
            relax_normal(a, b, at)
        kept.first = at.normal * at.impulse + at.rub - kept.first
        energy += dot(kept.first, kept.first) / at.normal_mass if at.normal_mass > 0.0 else 0.0
    return largest, energy


@jit
def _extrapolate(island: Island, beta: float) -> None:
    """λ += β·p, then p = β·p + the sweep's change. The next sweep projects λ back."""
    for index, at in enumerate(island.constraints):
        kept = island.scratch[index]
        further = kept.second * beta if beta > 0.0 else ZERO
        kept.second = further + kept.first
        if beta > 0.0:
            at.impulse += dot(further, at.normal)
            at.rub += tangential(further, at.normal)
            exchange_impulse(island.movers[at.a], island.movers[at.b], at, further)


@jit
def solve_by_sweeps(budget: Budget, island: Island) -> bool:
    """Apply the last step's impulses, then correct them one by one until none changes."""
    apply_impulses(island, 1.0)
    largest, earlier_energy = 0.0, 0.0
    for sweeps_left in range(budget.iterations, 0, -1):
        largest, energy = _sweep(island)
        if largest < CONVERGED_M_PER_S or sweeps_left == 1:
            break
        _extrapolate(island, energy / earlier_energy if energy < earlier_energy else 0.0)
        earlier_energy = energy
    return largest < ACCEPTABLE_M_PER_S


def impulse(iterations: int) -> Solver:
    """Make the solver, with at most `iterations` sweeps over an island."""
    return Solver(solve_by_sweeps, Budget(iterations=iterations))
