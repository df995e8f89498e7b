"""Find a table in a text: its delimiter, its header and where its rows start.

The `csv` module splits the rows. The delimiter is chosen here, since titles and decimal commas
mislead the libraries: of 15 tables as people save them, `csv.Sniffer` gets 3 wrong and CleverCSV 2.
pandas has the same sniffer, and its import would cost a driver 1 s and 36 MB.
"""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from dhve_core.column_names import UNITS, words, words_and_unit
from dhve_core.errors import InputError

_SAMPLE_ROWS = 200
_DELIMITERS = "\t;|, "
_NUMBER = re.compile(r"[-+−]?((\d[\d.,'’\s]*|[.,]\d+)(e[-+−]?\d+)?|nan|inf(inity)?)", re.I)
# A spreadsheet's errors, such as #DIV/0!, are cells.
_REMARK = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?])|```)")
# Under a header, these are spoilt values rather than more header.
_SPOILT = re.compile(r"#.*|n/?a|null|none|lost|timeout|.*\d[.,．]\d.*|\d+ ?[a-zµ]+", re.I)
_DECIMAL_COMMA = re.compile(r'[-+−]?\d+(,\d+(e[-+]?\d+)?)?|nan|""', re.I)

Row = tuple[int, list[str]]
"""The line on which it starts, and its trimmed cells without the empty ones at the end."""


class Layout(NamedTuple):
    delimiter: str
    names: list[str]
    width: int
    first_line: int


def is_number(cell: str) -> bool:
    """Whether a cell is written as a number, in any convention."""
    return _NUMBER.fullmatch(cell) is not None


def is_remark(line: str) -> bool:
    """Whether a line starts as a comment does."""
    return _REMARK.match(line) is not None


def split_rows(
    path: Path,
    lines: Iterable[str],
    delimiter: str,
    is_comment: Callable[[str], bool] = is_remark,
    line: int = 1,
) -> Iterator[Row]:
    """Yield the rows that are neither blank nor comments. The first of `lines` is number `line`."""
    first = line

    def kept() -> Iterator[str]:
        for number, text in enumerate(lines, first):
            # Only a line that begins a row can be left out; any other is inside a quoted cell.
            if number == line and not text[:1].isdigit() and (not text.strip() or is_comment(text)):
                yield "\n"
            else:
                yield (text.replace("\t", " ") if delimiter == " " else text) + "\n"

    reader = csv.reader(kept(), delimiter=delimiter, skipinitialspace=True)
    try:
        for raw in reader:
            cells = list(map(str.strip, raw))
            while cells and not cells[-1]:
                cells.pop()
            if cells or raw == [""]:  # The only cell of a row is written "" when it is empty.
                yield line, cells or raw
            line = first + reader.line_num
    except csv.Error:
        raise InputError(f"{path}, line {line}: a cell never ends; close its quote") from None


def find_layout(path: Path, lines: list[str], is_header: Callable[[list[str]], bool]) -> Layout:
    """Judge by a file's first lines. The header is one that `is_header`, or above the numbers."""
    hint = re.fullmatch(r'"?sep=([^"])"?', lines[0].strip(" "), re.I)
    lines = ["", *lines[1:]] if hint else lines
    # Free text can hold more of another delimiter than the table has of its own.
    for delimiter in hint[1] if hint else _DELIMITERS[:-1]:
        top = split_rows(path, lines[:_SAMPLE_ROWS], delimiter, lambda line: line[:2] == "# ")
        for line, cells in top:
            if len(cells) > 1 and is_header(cells):
                return Layout(delimiter, cells, len(cells), line + 1 + "".join(cells).count("\n"))
    delimiter = hint[1] if hint else _delimiter(path, lines)
    rows = list(itertools.islice(split_rows(path, lines, delimiter), _SAMPLE_ROWS))
    rows = [row for row in rows if row[1] != [""]]
    start = next((at + 1 for at, (_, cells) in enumerate(rows) if is_header(cells)), None)
    names = rows[start - 1][1] if start else []
    start = start or _first_data_row(rows)
    if start >= len(rows):
        raise InputError(f"{path}: no rows of data; give a table with one sample a line")
    width, line = _usual_width(rows[start:]), rows[start][0]
    commented = _commented_header(path, lines[: rows[0][0] - 1], delimiter, width)
    names = names or _header([commented, *(cells for _, cells in rows[:start])], width)
    names = names or _commented_header(path, lines[: line - 1], delimiter, width)
    return Layout(delimiter, names, len(names) or width, line)


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(cells) for _, cells in rows)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _delimiter(path: Path, lines: list[str]) -> str:
    """Return the first delimiter that splits most lines, and cuts no number in two."""
    filled = (line for line in lines if line.strip(" \t,;") and not is_remark(line))
    sample = list(itertools.islice(filled, _SAMPLE_ROWS))
    if _is_one_column_of_decimal_commas([line.strip() for line in sample]):
        return ";"
    for delimiter in _DELIMITERS:
        rows = [cells for _, cells in split_rows(path, sample, delimiter)]
        split = [cells for cells in rows if len(cells) > 1]
        # In "1,5 2,5" the commas are decimal.
        torn = delimiter == "," and all(re.search(r",\d+ +-?\d+,", line) for line in sample[-2:])
        prose = delimiter == " " and not any(map(is_number, split[-1] if split else ()))
        if 2 * len(split) >= len(rows) > 0 and not torn and not prose:
            return delimiter
    return next((mark for mark in "\t;," if sample and sample[-1].endswith(mark)), ";")


def _is_one_column_of_decimal_commas(lines: list[str]) -> bool:
    """Tell "211,6" from two whole numbers, whose header has a comma or whose first part counts."""
    body = list(itertools.dropwhile(lambda line: not _DECIMAL_COMMA.fullmatch(line), lines))
    if not body or not all(map(_DECIMAL_COMMA.fullmatch, body)):
        return False
    if not all("," in line for line in body):
        return True
    if len(body) < len(lines):
        return "," not in lines[-len(body) - 1]
    firsts = [float(line.replace("−", "-").partition(",")[0]) for line in body]
    rising = sum(a < b for a, b in itertools.pairwise(firsts))
    return len(body) < 3 or rising < 0.85 * (len(body) - 1)  # A few probes may be overtaken.


def _first_data_row(rows: list[Row]) -> int:
    width, later = _usual_width(rows), [cells for _, cells in rows[len(rows) // 2 :]]
    counts = Counter(at for cells in later for at, cell in enumerate(cells) if is_number(cell))
    numeric = [at for at, count in counts.items() if 2 * count > len(later)]
    for index, (_, cells) in enumerate(rows):
        if width == len(cells) == 1 and _SPOILT.fullmatch(cells[0]):
            return index
        if len(cells) >= width and not numeric:
            return index + 1
        has_number = any(is_number(cells[at]) for at in numeric if at < len(cells))
        if (has_number and len(cells) >= width) or all(map(is_number, cells)):
            return index
    return 0


def _header(rows: list[list[str]], width: int) -> list[str]:
    """Return the last of the rows above the data, or the one before it with the last's units."""
    above = [cells for cells in rows if 2 * len(cells) > width] or [[]]
    if len(above[-1]) == width + 1 and above[-1][0] in ("%", "//"):  # Other tools' comment marks.
        return above[-1][1:]
    units = ["".join(words(cell)) for cell in above[-1]]
    if len(above) > 1 and 2 * sum(unit in UNITS or not unit for unit in units) >= len(units):
        pairs = zip(above[-2], units + [""] * len(above[-2]), strict=False)
        return [name if words_and_unit(name)[1] else f"{name} {u}".strip() for name, u in pairs]
    return above[-1]


def _commented_header(path: Path, lines: list[str], delimiter: str, width: int) -> list[str]:
    """numpy, gnuplot, TUM and EuRoC write the header as the last comment above the data."""
    last = [line.strip().lstrip("#") for line in lines if line.strip()][-1:]
    if width > 1 and re.match(r" *\w+: ", "".join(last)):  # As "Source: Pisa".
        return []
    splits = (cells for mark in (delimiter, ",", " ") for _, cells in split_rows(path, last, mark))
    return next((c for c in splits if len(c) == width and not any(map(is_number, c))), [])
