"""The default solver: projected Gauss–Seidel on impulses, started from the last step's.

Plain sweeps pass a load down a stack one body at a time. So each sweep's change is taken as a
gradient, for Fletcher and Reeves' conjugate directions. Under a tower or a far heavier body even
that is too slow, and `_newton` takes over.
"""

from dhve_core.jit import jit
from dhve_core.records import Record
from dhve_core.vectors import ZERO, Vec3, clamp, dot, limit_norm, norm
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
from dhve_physics.solvers._newton import solve_by_newton
from dhve_physics.solvers._newton_system import System, empty_system, lay_out_island

CONVERGED_M_PER_S = 1e-6
"""A sweep that changes no contact's speed by more than this is the last."""
ACCEPTABLE_M_PER_S = 1e-3
"""A last sweep that still changes a speed by more than this has run out of its budget."""
_NEGLIGIBLE_M_PER_S = 1e-10
_FIRST_SWEEPS = 2
_HEAVY_LOAD_M_PER_S2 = 250.0
# An impulse that corrects a velocity is an error in the next step's start, so the steps that
# follow one of Newton's must be exact too.
_FOLLOW_UPS = 8
_QUICK_STEPS, _PAUSE_PER_STEP = 4, 4
# The cost of one of Newton's steps, counted in points swept.
_SWEEPS_PER_STEP, _PRODUCTS_PER_POINT, _SMALL_ISLAND_POINTS = 5, 10, 250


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
def _holds_still(at: Constraint, velocity: Vec3) -> bool:
    """Whether a point that cannot roll presses and sticks, as most do in a scene at rest."""
    error = velocity - at.normal * (at.least_speed - at.compliance * at.impulse)
    return (
        dot(error, error) <= _NEGLIGIBLE_M_PER_S**2
        and at.radius == 0.0
        and at.impulse >= 0.0
        and dot(at.rub, at.rub) <= (at.friction * at.impulse) ** 2
    )


@jit
def _sweep(island: Island) -> tuple[float, float]:
    """Relax every constraint, there and back. Returns the largest change of speed, and its energy.

    One way only, the sweep is not symmetric, and with a warm start its errors can then grow.
    """
    largest, energy = 0.0, 0.0
    for index, at in enumerate(island.constraints):
        a, b = island.movers[at.a], island.movers[at.b]
        island.scratch[index].first = at.normal * at.impulse + at.rub
        if not _holds_still(at, relative_velocity(a, b, at)):
            largest = max(largest, relax_normal(a, b, at), relax_friction(a, b, at))
    if largest < CONVERGED_M_PER_S:
        return largest, 0.0
    for index in range(len(island.constraints) - 1, -1, -1):
        at, kept = island.constraints[index], island.scratch[index]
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
def _iterate(island: Island, sweeps: int) -> float:
    """Sweep until nothing changes. Returns the last sweep's largest change of speed."""
    largest, earlier_energy = 0.0, 0.0
    for sweeps_left in range(sweeps, 0, -1):
        largest, energy = _sweep(island)
        if largest < CONVERGED_M_PER_S or sweeps_left == 1:
            break
        _extrapolate(island, energy / earlier_energy if energy < earlier_energy else 0.0)
        earlier_energy = energy
    return largest


@jit
def solve_by_sweeps(budget: Budget, island: Island) -> bool:
    """Apply the last step's impulses, then correct them one by one until none changes."""
    apply_impulses(island, 1.0)
    return _iterate(island, budget.iterations) < ACCEPTABLE_M_PER_S


class _Impulse(Record):
    budget: Budget
    system: System


@jit
def _is_one_body(island: Island) -> bool:
    for at in island.constraints:
        if not island.movers[at.b].fixed:
            return False
    return True


@jit
def _is_heavily_loaded(island: Island) -> bool:
    """Whether a point bears far more than its own bodies, as in a tower or under a heavy body."""
    speed = 0.0
    for at in island.constraints:
        if at.compliance == 0.0 and at.normal_mass > 0.0:
            speed = max(speed, at.impulse / at.normal_mass)
    return speed > _HEAVY_LOAD_M_PER_S2 * island.dt


@jit
def _affordable_steps(state: _Impulse, island: Island) -> int:
    """Return how many of Newton's steps cost what twice the sweeps would, or a small island's."""
    products, points = lay_out_island(state.system, island), len(island.constraints)
    allowed = state.budget.iterations * max(2 * points, _SMALL_ISLAND_POINTS)
    steps = allowed // (_SWEEPS_PER_STEP * points + products // _PRODUCTS_PER_POINT)
    return min(steps, state.budget.iterations) if products >= 0 and steps >= _QUICK_STEPS else 0


@jit
def _solve(state: _Impulse, island: Island) -> bool:
    """Sweep, and go on by Newton's method where that does not suffice.

    The first body's `memory` counts down the world steps for which Newton's method must go on, or
    if negative those for which it pauses, having been dear on an island that sweeps can bear.
    """
    if _is_one_body(island):
        return solve_by_sweeps(state.budget, island)
    first, sweeps = island.movers[island.constraints[0].a], state.budget.iterations
    apply_impulses(island, 1.0)
    paused = first.memory < 0 and not _is_heavily_loaded(island)
    if paused:
        first.memory += 1
        missed = _iterate(island, sweeps)
        if missed < ACCEPTABLE_M_PER_S:
            return True
    else:
        missed = _iterate(island, min(_FIRST_SWEEPS, sweeps))
        first.memory = max(first.memory - 1, 0) if missed < CONVERGED_M_PER_S else _FOLLOW_UPS
        if first.memory == 0:
            return True
    steps = _affordable_steps(state, island)
    if steps > 0:
        missed, steps = solve_by_newton(state.system, island, missed, CONVERGED_M_PER_S, steps)
        if steps > _QUICK_STEPS:
            first.memory = -_PAUSE_PER_STEP * steps
    elif not paused and sweeps > _FIRST_SWEEPS:
        missed = _iterate(island, sweeps - _FIRST_SWEEPS)
    return missed < ACCEPTABLE_M_PER_S


def impulse(iterations: int) -> Solver:
    """Make the solver, with at most `iterations` sweeps over an island and as many Newton steps."""
    return Solver(_solve, _Impulse(budget=Budget(iterations=iterations), system=empty_system()))
