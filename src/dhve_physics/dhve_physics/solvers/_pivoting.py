"""Lemke's algorithm for the linear complementarity problem 0 ≤ M·z + q ⊥ z ≥ 0."""

from dhve_core.jit import jit
from dhve_core.records import Record, Table

_SMALLEST_PIVOT = 1e-11
_TIE = 1e-13


class Tableau(Record):
    """The equations w − M·z − z₀ = q. A row holds the columns of w, z, z₀ and q, in that order."""

    rows: Table[Table[float]]
    basis: Table[int]
    """The column that each row solves for."""
    solution: Table[float]


def empty_tableau(most_unknowns: int) -> Tableau:
    rows = [Table.filled(float, 2 * most_unknowns + 2) for _ in range(most_unknowns)]
    return Tableau(
        rows=Table.of(Table[float], rows),
        basis=Table(int, most_unknowns),
        solution=Table(float, most_unknowns),
    )


@jit
def begin(tableau: Tableau, size: int) -> None:
    """Start a problem with M = 0 and q = 0."""
    tableau.basis.resize(size)
    tableau.solution.resize(size)
    for index in range(size):
        row = tableau.rows[index]
        for column in range(2 * size + 2):
            row[column] = 0.0
        row[index], row[2 * size] = 1.0, -1.0
        tableau.basis[index], tableau.solution[index] = index, 0.0


@jit
def add_to_matrix(tableau: Tableau, row: int, column: int, entry: float) -> None:
    tableau.rows[row][len(tableau.basis) + column] -= entry


@jit
def set_offset(tableau: Tableau, row: int, offset: float) -> None:
    tableau.rows[row][2 * len(tableau.basis) + 1] = offset


@jit
def _pivot(tableau: Tableau, leaving: int, entering: int) -> None:
    size, source = len(tableau.basis), tableau.rows[leaving]
    scale = 1.0 / source[entering]
    for column in range(2 * size + 2):
        source[column] *= scale
    for index in range(size):
        row = tableau.rows[index]
        factor = row[entering]
        if index != leaving and factor != 0.0:
            for column in range(2 * size + 2):
                row[column] -= factor * source[column]
    tableau.basis[leaving] = entering


@jit
def _blocks_sooner(tableau: Tableau, index: int, rival: int, entering: int) -> bool:
    """Compare ratios. Ties go to z₀, then by the lexicographic rule, which cannot cycle."""
    size, row, other = len(tableau.basis), tableau.rows[index], tableau.rows[rival]
    lead = row[2 * size + 1] / row[entering] - other[2 * size + 1] / other[entering]
    if abs(lead) > _TIE:
        return lead < 0.0
    if tableau.basis[index] == 2 * size or tableau.basis[rival] == 2 * size:
        return tableau.basis[index] == 2 * size
    for column in range(size):
        lead = row[column] / row[entering] - other[column] / other[entering]
        if abs(lead) > _TIE:
            break
    return lead < 0.0


@jit
def _blocking_row(tableau: Tableau, entering: int) -> int:
    blocking = -1
    for index in range(len(tableau.basis)):
        if tableau.rows[index][entering] > _SMALLEST_PIVOT and (
            blocking < 0 or _blocks_sooner(tableau, index, blocking, entering)
        ):
            blocking = index
    return blocking


@jit
def solve_lcp(tableau: Tableau, most_pivots: int) -> bool:
    """Fill in `solution`. Returns False on a ray, or when the pivots run out."""
    size = len(tableau.basis)
    artificial, offset = 2 * size, 2 * size + 1
    row, lowest = -1, 0.0
    for index in range(size):
        if tableau.rows[index][offset] < 0.0 and tableau.rows[index][offset] <= lowest:
            row, lowest = index, tableau.rows[index][offset]
    if row < 0:
        return True
    entering = artificial
    for _ in range(most_pivots):
        left = tableau.basis[row]
        _pivot(tableau, row, entering)
        if left == artificial:
            for index, column in enumerate(tableau.basis):
                if column >= size:
                    tableau.solution[column - size] = max(0.0, tableau.rows[index][offset])
            return True
        entering = (left + size) % (2 * size)
        row = _blocking_row(tableau, entering)
        if row < 0:
            break
    return False
