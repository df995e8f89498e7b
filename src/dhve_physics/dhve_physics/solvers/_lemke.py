"""I-TOUCH's contact problem, solved exactly by Lemke's pivoting.

With G the constraints' Jacobian, the unknown impulses λ meet

    0 ≤ G·M⁻¹·Gᵀ·λ + G·(u + Δt·M⁻¹·f_ext) + gap/Δt  ⊥  λ ≥ 0.

The paper prints it without the gap and has no friction. A contact with friction gets Stewart and
Trinkle's further unknowns here: four impulses in the surface, and the sliding speed.
"""

from dhve_core.jit import jit
from dhve_core.records import Record, Table
from dhve_core.vectors import ZERO, Vec3, cross, dot, norm, perpendicular
from dhve_physics.constraints import (
    Constraint,
    Island,
    Solver,
    exchange_impulse,
    relative_velocity,
    tangential,
    velocity_change,
)
from dhve_physics.solvers._pivoting import (
    Tableau,
    add_to_matrix,
    begin,
    empty_tableau,
    set_offset,
    solve_lcp,
)
from dhve_physics.solvers.impulse import Budget, solve_by_sweeps

MOST_UNKNOWNS = 300
"""In one island: fifty contacts with friction."""
_PIVOTS_PER_ITERATION = 40
# A box on a plane has more contacts than freedoms. This share of the diagonal makes M regular;
# the second is tried if rounding defeats the first.
_REGULARITIES = (1e-6, 1e-4)
_WORST_RESIDUAL_M_PER_S = 1e-5
_NORMAL, _TANGENT, _SLIDING_SPEED = 0, 1, 2


class _Unknown(Record):
    kind: int
    constraint: int
    direction: Vec3
    mass: float
    """The unknown is an impulse divided by this, so that all are speeds of like size."""


class _Lemke(Record):
    budget: Budget
    unknowns: Table[_Unknown]
    tableau: Tableau


@jit
def _add_unknown(lemke: _Lemke, kind: int, constraint: int, direction: Vec3, mass: float) -> None:
    unknown = lemke.unknowns.add()
    unknown.kind, unknown.constraint = kind, constraint
    unknown.direction, unknown.mass = direction, mass


@jit
def _list_unknowns(lemke: _Lemke, island: Island) -> bool:
    lemke.unknowns.clear()
    for index, at in enumerate(island.constraints):
        rubs = at.friction > 0.0 and at.tangent_mass > 0.0
        if at.normal_mass == 0.0:
            continue
        if len(lemke.unknowns) + (6 if rubs else 1) > lemke.unknowns.capacity:
            return False
        _add_unknown(lemke, _NORMAL, index, at.normal, at.normal_mass)
        if rubs:
            # The pyramid touches the cone along its edges, so one edge follows the slip.
            velocity = relative_velocity(island.movers[at.a], island.movers[at.b], at)
            slip = tangential(velocity, at.normal)
            along = slip / norm(slip) if norm(slip) > 1e-9 else perpendicular(at.normal)
            across = cross(at.normal, along)
            for direction in (along, -along, across, -across):
                _add_unknown(lemke, _TANGENT, index, direction, at.normal_mass)
            _add_unknown(lemke, _SLIDING_SPEED, index, ZERO, 0.0)
    return True


@jit
def _response(island: Island, seen: Constraint, pushed: Constraint, impulse: Vec3) -> Vec3:
    """Return what an impulse at one constraint adds to the relative velocity at another."""
    change = ZERO
    for body, arm, sign in ((seen.a, seen.arm_a, 1.0), (seen.b, seen.arm_b, -1.0)):
        if body == pushed.a:
            change += velocity_change(island.movers[body], pushed.arm_a, impulse, arm) * sign
        elif body == pushed.b:
            change -= velocity_change(island.movers[body], pushed.arm_b, impulse, arm) * sign
    return change


@jit
def _write_problem(lemke: _Lemke, island: Island, regularity: float) -> None:
    tableau = lemke.tableau
    begin(tableau, len(lemke.unknowns))
    for row, unknown in enumerate(lemke.unknowns):
        at = island.constraints[unknown.constraint]
        if unknown.kind == _SLIDING_SPEED:
            add_to_matrix(tableau, row, row, regularity)
            add_to_matrix(tableau, row, row - 5, at.friction)
            for tangent in range(row - 4, row):
                add_to_matrix(tableau, row, tangent, -1.0)
                add_to_matrix(tableau, tangent, row, 1.0)
            continue
        for column, other in enumerate(lemke.unknowns):
            pushed = island.constraints[other.constraint]
            change = _response(island, at, pushed, other.direction * other.mass)
            add_to_matrix(tableau, row, column, dot(unknown.direction, change))
        add_to_matrix(tableau, row, row, regularity + at.compliance * unknown.mass)
        velocity = relative_velocity(island.movers[at.a], island.movers[at.b], at)
        least = at.least_speed if unknown.kind == _NORMAL else 0.0
        set_offset(tableau, row, dot(unknown.direction, velocity) - least)


@jit
def _apply_impulses(island: Island, sign: float) -> None:
    for at in island.constraints:
        impulse = (at.normal * at.impulse + at.rub) * sign
        exchange_impulse(island.movers[at.a], island.movers[at.b], at, impulse)


@jit
def _residual(island: Island, at: Constraint, regularity: float) -> float:
    """Return by what speed a constraint misses complementarity, or its rub leaves the cone."""
    velocity = relative_velocity(island.movers[at.a], island.movers[at.b], at)
    push = at.impulse / at.normal_mass
    excess = dot(velocity, at.normal) - at.least_speed + at.compliance * at.impulse
    outside = norm(at.rub) / at.normal_mass - at.friction * push - regularity * norm(velocity)
    return max(abs(min(excess + regularity * push, push)), outside)


@jit
def _adopt_solution(lemke: _Lemke, island: Island, regularity: float) -> bool:
    """Apply the solution, unless rounding in the pivots has spoilt it."""
    for at in island.constraints:
        at.impulse, at.rub = 0.0, ZERO
    for index, unknown in enumerate(lemke.unknowns):
        at = island.constraints[unknown.constraint]
        impulse = lemke.tableau.solution[index] * unknown.mass
        if unknown.kind == _NORMAL:
            at.impulse = impulse
        else:
            at.rub += unknown.direction * impulse
    _apply_impulses(island, 1.0)
    for at in island.constraints:
        if at.normal_mass > 0.0 and _residual(island, at, regularity) > _WORST_RESIDUAL_M_PER_S:
            _apply_impulses(island, -1.0)
            for spoilt in island.constraints:
                spoilt.impulse, spoilt.rub = 0.0, ZERO
            return False
    return True


@jit
def _solve(lemke: _Lemke, island: Island) -> bool:
    if _list_unknowns(lemke, island):
        pivots = lemke.budget.iterations * _PIVOTS_PER_ITERATION
        for regularity in _REGULARITIES:
            _write_problem(lemke, island, regularity)
            if solve_lcp(lemke.tableau, pivots) and _adopt_solution(lemke, island, regularity):
                return True
    solve_by_sweeps(lemke.budget, island)
    return False


def lemke(iterations: int) -> Solver:
    """Make the solver, with 40 pivots for each iteration allowed.

    An island that is too large, or on which pivoting fails, gets the default solver's answer and
    counts as over budget.
    """
    state = _Lemke(
        budget=Budget(iterations=iterations),
        unknowns=Table(_Unknown, MOST_UNKNOWNS),
        tableau=empty_tableau(MOST_UNKNOWNS),
    )
    return Solver(_solve, state)
