"""The one reader of tables: hand traces, delay traces, answers.

    table = read_table("trace.csv")
    time = table.numbers("time")  # also finds "Time (ms)" and "time_ms"
    if table.unit("time") == "ms": ...

It takes files as people save them: commas, tabs, semicolons, bars or blanks; decimal commas; any
common encoding and line end; titles, `#` comments, a row of units, a last row of totals and
blank rows; any letter case. A column is a name or an index from 0.
Every complaint is an `InputError` with the file and line.
"""

import functools
import math
import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dhve_core import _table_text as text
from dhve_core.errors import InputError, unknown_name

MOST_BYTES = 100_000_000
MOST_ROWS = 2_000_000
MOST_COLUMNS = 1024

_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), "s"),
    **dict.fromkeys(("ms", "msec", "millis", "millisecond", "milliseconds"), "ms"),
    **dict.fromkeys(("us", "μs", "usec", "micros", "microseconds"), "us"),
    **dict.fromkeys(("ns", "nsec", "nanoseconds"), "ns"),
    **{unit: unit for unit in ("m", "cm", "mm", "in", "rad", "deg")},
}
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_PLAIN = str.maketrans({"−": "-", "'": "", "’": "", "\xa0": "", "\u202f": "", "\u2009": ""})


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())


def _name_and_unit(name: str) -> tuple[str, str]:
    words = _words(name)
    if len(words) > 1 and words[-1] in _UNITS:
        return "".join(words[:-1]), _UNITS[words[-1]]
    return "".join(words), _UNITS.get("".join(words), "")


class TextTable:
    """Rows of cells under optional names. Made by `read_table`."""

    def __init__(self, path: Path, names: list[str], rows: list[text.Row], delimiter: str) -> None:
        self.path = path
        self.names = names
        """The header as written; empty if the file has none."""
        self.delimiter = delimiter
        self.width = len(names) or text.usual_width(rows)
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    def place(self, row: int) -> str:
        """Return "FILE, line N" for a row, to begin a complaint with."""
        return f"{self.path}, line {self._rows[row].line}"

    def find(self, *names: str) -> int | None:
        """Return the column of the first name that is there, whatever its case, marks and unit."""
        for name in names:
            wanted = "".join(_words(name))
            found = (
                [at for at, own in enumerate(self.names) if own == name]
                or [at for at, own in enumerate(self.names) if "".join(_words(own)) == wanted]
                or [at for at, own in enumerate(self.names) if _name_and_unit(own)[0] == wanted]
            )
            if len(found) > 1:
                raise InputError(f"{self.path}: {len(found)} columns match '{name}'; rename one")
            if found:
                return found[0]
        return None

    def index(self, column: str | int) -> int:
        """Return a column's index, or raise `InputError`."""
        if isinstance(column, int):
            if not 0 <= column < self.width:
                raise InputError(f"{self.path}: no column {column + 1}; it has {self.width}")
            return column
        if (found := self.find(column)) is not None:
            return found
        if not self.names:
            raise InputError(f"{self.path}: no header; add a line that names the column '{column}'")
        raise InputError(f"{self.path}: {unknown_name('column', column, self.names)}")

    def unit(self, column: str | int) -> str:
        """Return the unit that ends a column's name (s, ms, us, ns, m, cm, mm, in), or ""."""
        return _name_and_unit(self.names[self.index(column)])[1] if self.names else ""

    def texts(self, column: str | int) -> list[str]:
        """Return a column's trimmed cells; a missing one is empty."""
        at = self.index(column)
        return [cells[at] if at < len(cells) else "" for _, cells in self._rows]

    def numbers(self, column: str | int, *, blank: float | None = None) -> np.ndarray:
        """Return a column as finite numbers. An empty cell is refused unless `blank` stands in."""
        at, cells = self.index(column), self.texts(column)
        if "," not in self._decimal_marks and "_" not in "".join(cells):
            try:
                if np.isfinite(numbers := np.array(cells, float)).all():
                    return numbers
            except ValueError:
                pass
        name = repr(self.names[at]) if self.names else f"column {at + 1}"
        numbers = np.empty(len(cells))
        for row, cell in enumerate(cells):
            try:
                numbers[row] = blank if blank is not None and not cell else self._number(cell)
            except ValueError as error:
                raise InputError(f"{self.place(row)}: {name} {error}") from None
        return numbers

    @functools.cached_property
    def _decimal_marks(self) -> str:
        """The marks that some cell can only mean as decimal: "0,5" does, "1,234" does not."""
        cells = [cell for _, row in self._rows for cell in row if "," in cell]
        if not cells:
            return "."
        cells += [cell for _, row in self._rows for cell in row if "." in cell]
        marks = {_sure_decimal_mark(cell.translate(_PLAIN)) for cell in cells} - {""}
        return "".join(marks) or ("," if self.delimiter == ";" else "")

    def _number(self, cell: str) -> float:
        if not cell:
            raise ValueError("is empty; fill it in or remove the row")
        shown = cell if len(cell) <= 40 else cell[:40] + "…"
        plain = re.sub(r"(?<=\d) (?=\d{3}(?!\d))", "", cell.translate(_PLAIN))
        mark = _sure_decimal_mark(plain) or self._decimal_marks
        if len(mark) != 1 and any(pattern.fullmatch(plain) for pattern in _GROUPED.values()):
            raise ValueError(
                f"is {shown!r}, which may or may not be thousands; "
                "write decimal points and no thousands separators"
            )
        whole, _, fraction = plain.partition("," if mark == "," else ".")
        other = "." if mark == "," else ","
        if _GROUPED[other].fullmatch(whole):
            whole = whole.replace(other, "")
        try:
            number = float(f"{whole}.{fraction}" if fraction else whole)
        except ValueError:
            number = math.nan
        if not math.isfinite(number) or "_" in cell:
            raise ValueError(f"is {shown!r}; write a finite number or remove the row")
        return number


def _sure_decimal_mark(cell: str) -> str:
    marks = re.findall("[.,]", cell)
    if not marks or not text.is_number(cell) or _GROUPED[marks[-1]].fullmatch(cell):
        return ""
    return str(marks[-1]) if marks.count(marks[-1]) == 1 else ""


def _names(path: Path, lines: list[str], rows: list[text.Row], start: int, mark: str) -> list[str]:
    """Return the header above row `start`, joined with a row of units if there is one."""
    width = text.usual_width(rows[start:])
    above = [row.cells for row in rows[:start] if 2 * len(row.cells) > width]
    if not above:
        # numpy and gnuplot write the header as a comment.
        comments = [line.strip().lstrip("#") for line in lines[: rows[start].line - 1]]
        for delimiter in (mark, " "):
            last = text.split_rows(path, comments, delimiter)[-1:]
            if last and len(last[0].cells) == width:
                return last[0].cells
        return []
    units = ["".join(_words(cell)) for cell in above[-1]]
    if len(above) > 1 and 2 * sum(unit in _UNITS or not unit for unit in units) >= len(units):
        pairs = zip(above[-2], units + [""] * len(above[-2]), strict=False)
        return [n if _name_and_unit(n)[1] else f"{n} {unit}".strip() for n, unit in pairs]
    return above[-1]


def read_table(
    file: str | os.PathLike[str], *, header_has: Sequence[str] = (), most_bytes: int = MOST_BYTES
) -> TextTable:
    """Read a table with at least one row, or raise `InputError`.

    The header is the line above the first row of numbers. For a table that is mostly text, give
    `header_has`: the header is then the first line with one of these names and as many cells.
    """
    path = Path(os.path.expanduser(file))
    content = text.read_text(path, most_bytes)
    if content.count("\n") > MOST_ROWS:
        raise InputError(f"{path}: more than {MOST_ROWS:,} lines; cut it or split it")
    lines = content.split("\n")
    wanted = {"".join(_words(name)) for name in header_has}

    def is_header(cells: list[str]) -> bool:
        return len(cells) >= len(wanted) > 0 and any(_name_and_unit(c)[0] in wanted for c in cells)

    delimiter = text.find_delimiter(path, lines, is_header)
    rows = text.split_rows(path, lines, delimiter)
    named = [at for at, row in enumerate(rows[: text.HEADER_ROWS]) if is_header(row.cells)]
    start = named[0] + 1 if named else text.first_data_row(rows)
    if rows and rows[-1].cells[0].casefold() in ("total", "sum", "mean", "average"):
        rows.pop()
    if start >= len(rows):
        raise InputError(f"{path}: no rows of data; give a table with one sample a line")
    names = rows[start - 1].cells if named else _names(path, lines, rows, start, delimiter)
    table = TextTable(path, names, [row for row in rows[start:] if row.cells != names], delimiter)
    if table.width > MOST_COLUMNS:
        raise InputError(f"{path}: more than {MOST_COLUMNS} columns; put one sample on each line")
    for row, (_, cells) in enumerate(table._rows):
        if len(cells) > table.width:
            raise InputError(
                f"{table.place(row)}: {len(cells)} cells where {table.width} are expected; "
                "remove the extra ones, or use semicolons between numbers with decimal commas"
            )
    return table
