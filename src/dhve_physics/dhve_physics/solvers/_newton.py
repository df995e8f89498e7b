"""The augmented Lagrangian method with Newton's steps, for islands that sweeps cannot solve.

A sweep passes a load on by one body, and hardly at all from a heavy body through a light one.
Newton's step moves all bodies at once. A line search makes each step go downhill, and at the
bottom λ(u) becomes the new multiplier. Every step keeps the island's momentum, and treats contacts
as far stiffer than the whole island is heavy, so an unfinished answer is a stable one.
"""

import math

from dhve_core.jit import jit
from dhve_core.vectors import apply, clamp, dot, hadamard, norm
from dhve_physics.constraints import Island
from dhve_physics.solvers._contact_law import beyond_multiplier, friction_lag, respond
from dhve_physics.solvers._newton_system import System, find_step, load_island, set_multiplier

# The penalty, in masses of the island. Past the last bound, in masses of its lightest point,
# rounding would spoil the factor.
_SOFTEST, _STIFFEST, _BEST_CONDITION = 10.0, 1e6, 1e12
_STIFFENING = 3.0
_FLAT_SHARE, _SEARCHES = 0.1, 20
_ROUNDING_M2_PER_S2 = 1e-17
_LAG_SHARE = 1e-3


@jit
def _masses(system: System, island: Island) -> tuple[float, float]:
    """Return the island's mass, and the least that any constraint meets."""
    total, least = 0.0, math.inf
    for body in system.ordering.order:
        inverse = island.movers[body].inverse_mass
        yielding = max(inverse.x, inverse.y, inverse.z)
        total += 1.0 / yielding if yielding > 0.0 else 0.0
    for at in island.constraints:
        if at.normal_mass > 0.0:
            total, least = max(total, at.normal_mass), min(least, at.normal_mass)
    return total, least


@jit
def _slope(system: System, island: Island, share: float) -> tuple[float, float]:
    """Return the first and second derivatives of the cost, at a share of the step."""
    slope, curvature = 0.0, 0.0
    for index, freedom in enumerate(system.freedoms):
        step = system.matrix.rows[index].vector
        slope += dot(step, freedom.imbalance)
        curvature += dot(step, apply(freedom.mass, step))
    slope += share * curvature
    for index, at in enumerate(island.constraints):
        row = system.rows[index]
        impulses, linear, angular = respond(at, row, system.penalty, share, False)
        impulse, moment = beyond_multiplier(at, row, impulses)
        slope -= dot(row.velocity_step, impulse) + dot(row.spin_step, moment)
        curvature += dot(row.velocity_step, apply(linear, row.velocity_step))
        curvature += dot(row.spin_step, apply(angular, row.spin_step))
    return slope, curvature


@jit
def _line_search(system: System, island: Island, rounding: float) -> float:
    """Return the share of the step that leads lowest: exactly 1 if the step guessed right."""
    flat = _FLAT_SHARE * (rounding - _slope(system, island, 0.0)[0])
    share, low, high = 1.0, 0.0, math.inf
    for _ in range(_SEARCHES if flat > 0.0 else 0):
        slope, curvature = _slope(system, island, share)
        if abs(slope) <= flat:
            return share
        low, high = (share, high) if slope < 0.0 else (low, share)
        share -= slope / curvature
        if not low < share < high:
            # A slip that reverses can put the bottom at a millionth of the step.
            share = math.sqrt(low * high) if low > 0.0 else high / 16
    return low


@jit
def _take_step(system: System, share: float) -> None:
    for row in system.rows:
        row.velocity += row.velocity_step * share
        row.spin += row.spin_step * share
    for index, freedom in enumerate(system.freedoms):
        step = system.matrix.rows[index].vector * share
        freedom.imbalance += apply(freedom.mass, step)
        freedom.change += step


@jit
def _update_multipliers(system: System, island: Island) -> tuple[float, float]:
    """Returns the speed by which the constraints are missed, and the largest `friction_lag`."""
    change, lag = 0.0, 0.0
    for index, at in enumerate(island.constraints):
        row = system.rows[index]
        impulses = respond(at, row, system.penalty, 0.0, False)[0]
        impulse, moment = beyond_multiplier(at, row, impulses)
        change = max(change, norm(impulse), norm(moment) / at.radius if at.radius > 0.0 else 0.0)
        set_multiplier(system, at, row, impulses)
        lag = max(lag, friction_lag(at, row))
    return change / system.penalty, lag


@jit
def _bearable_penalty(system: System, missed: float) -> float:
    """Return the penalty at which the present error is as large as the loads. More would hide
    which points press."""
    load = 0.0
    for row in system.rows:
        load = max(load, row.multiplier.normal)
    return load / max(missed, 1e-12)


@jit
def _adopt(system: System, island: Island) -> None:
    for index, at in enumerate(island.constraints):
        found = system.rows[index].multiplier
        at.impulse, at.rub, at.moment = found.normal, found.rub, found.moment
    for body in system.ordering.order:
        mover, place = island.movers[body], system.ordering.nodes[body].place
        linear, angular = system.freedoms[2 * place], system.freedoms[2 * place + 1]
        mover.velocity += hadamard(linear.change, linear.free)
        mover.spin += hadamard(angular.change, angular.free)


@jit
def solve_by_newton(
    system: System, island: Island, missed: float, tolerance: float, most_steps: int
) -> tuple[float, int]:
    """Improve the applied impulses of an island that is laid out, which miss by a speed.

    Returns the speed that they then miss by, and the steps taken.
    """
    load_island(system, island)
    total, least = _masses(system, island)
    stiffest = min(_STIFFEST * total, _BEST_CONDITION * least)
    system.penalty = min(max(_bearable_penalty(system, missed), _SOFTEST * total), stiffest)
    steps, at_bottom = 0, True
    while steps < most_steps:
        steps += 1
        find_step(system, island, at_bottom)
        share = _line_search(system, island, _ROUNDING_M2_PER_S2 * least)
        if share > 0.0:
            _take_step(system, share)
        at_bottom = share == 1.0
        if at_bottom:
            missed, lag = _update_multipliers(system, island)
            if missed < tolerance and lag < _LAG_SHARE:
                break
            ceiling = min(_STIFFENING * system.penalty, stiffest)
            system.penalty = clamp(_bearable_penalty(system, missed), system.penalty, ceiling)
    _adopt(system, island)
    return missed, steps
