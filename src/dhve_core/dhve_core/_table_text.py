"""From a file's bytes to rows of cells: its encoding, its delimiter and where its data starts."""

import codecs
import csv
import itertools
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from dhve_core.errors import InputError

HEADER_ROWS = 50
_SAMPLE_ROWS = 200
_BLANKS = " "
_DELIMITERS = ("\t", ";", "|", ",", _BLANKS)
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NUMBER = re.compile(r"[-+−]?((\d[\d.,'’\s]*|[.,]\d+)(e[-+−]?\d+)?|nan|inf(inity)?)", re.I)
# A spreadsheet's errors, such as #DIV/0!, are cells.
_COMMENT = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?])|```)")
# Under a header, these are spoilt values rather than more header.
_SPOILT = re.compile(r"#.*|n/?a|null|none|.*\d[.,．]\d.*|\d+ ?[a-zµ]+", re.I)
_DECIMAL_COMMA = re.compile(r"[-+−]?\d+(,\d+(e[-+]?\d+)?)?", re.I)


class Row(NamedTuple):
    """Trimmed cells, without the empty ones at the end."""

    line: int
    cells: list[str]


def read_text(path: Path, most_bytes: int) -> str:
    """Decode a text file as UTF-8, UTF-16, UTF-32 or Windows' code page."""
    try:
        with path.open("rb") as file:
            raw = file.read(most_bytes + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or str(error)
        raise InputError(f"{path}: {reason.lower()}; check the path") from None
    if len(raw) > most_bytes:
        raise InputError(f"{path}: larger than {most_bytes / 1e6:g} MB; cut it or split it")
    encoding = next((name for bom, name in _BOMS if raw.startswith(bom)), "utf-8-sig")
    if encoding == "utf-8-sig" and raw[:16].count(0) == 8:
        encoding = "utf-16-le" if raw[0] else "utf-16-be"
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError:
        text = raw.decode("cp1252", errors="replace")
    if "\0" in text:
        raise InputError(f"{path}: not a text table; save it as CSV")
    return text.rstrip("\x1a").replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")


def is_number(cell: str) -> bool:
    """Whether a cell is written as a number, in any convention."""
    return _NUMBER.fullmatch(cell) is not None


def usual_width(rows: list[Row]) -> int:
    """Return the commonest number of cells among the first rows; the larger in a tie."""
    widths = Counter(len(row.cells) for row in rows[:_SAMPLE_ROWS])
    return max(widths, key=lambda width: (widths[width], width), default=0)


def split_rows(path: Path, lines: list[str], delimiter: str) -> list[Row]:
    """Split lines into rows, leaving out blank rows and comments."""
    if delimiter == _BLANKS:
        lines = [line.replace("\t", " ") for line in lines]
    rows, line = [], 1
    # Only a line that begins a row can be a comment; any other is inside a quoted cell.
    kept = (
        "\n" if number == line and _COMMENT.match(text) else text + "\n"
        for number, text in enumerate(lines, 1)
    )
    reader = csv.reader(kept, delimiter=delimiter, skipinitialspace=True)
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append(Row(line, cells))
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(f"{path}, line {line}: a cell never ends; close its quote") from None
    return rows


def find_delimiter(path: Path, lines: list[str], is_header: Callable[[list[str]], bool]) -> str:
    """Return the delimiter that gives a known header, or that splits most of the first lines."""
    if hint := re.fullmatch(r'"?sep=([^"])"?', lines[0].strip(" "), re.I):
        lines[0] = ""
        return hint[1]
    filled = (line for line in lines if line.strip(" \t,;") and not _COMMENT.match(line))
    sample = list(itertools.islice(filled, _SAMPLE_ROWS))
    # Free text can hold more of another delimiter than the table has of its own.
    for delimiter in _DELIMITERS[:-1]:
        top = split_rows(path, sample[:HEADER_ROWS], delimiter)
        if any(len(row.cells) > 1 and is_header(row.cells) for row in top):
            return delimiter
    if _is_one_column_of_decimal_commas(sample):
        return ";"
    for delimiter in _DELIMITERS:
        rows = split_rows(path, sample, delimiter)
        split = [row for row in rows if len(row.cells) > 1]
        # In "1,5 2,5" the commas are decimal.
        torn = delimiter == "," and all(re.search(r",\d+ +-?\d+,", line) for line in sample[-2:])
        prose = delimiter == _BLANKS and not any(map(is_number, split[-1].cells if split else ()))
        if 2 * len(split) >= len(rows) > 0 and not torn and not prose:
            return delimiter
    return next((mark for mark in "\t;," if sample and sample[-1].endswith(mark)), ";")


def _is_one_column_of_decimal_commas(sample: list[str]) -> bool:
    """Tell "211,6" from two whole numbers, whose header has a comma or whose first part counts."""
    lines = [line.strip() for line in sample]
    body = list(itertools.dropwhile(lambda line: not _DECIMAL_COMMA.fullmatch(line), lines))
    if not body or not all(map(_DECIMAL_COMMA.fullmatch, body)):
        return False
    if len(body) < len(lines):
        return "," not in lines[-len(body) - 1] or not all("," in line for line in body)
    firsts = [float(line.replace("−", "-").partition(",")[0]) for line in body]
    counts = len(body) > 2 and all(a < b for a, b in itertools.pairwise(firsts))
    return not (counts and all("," in line for line in body))


def first_data_row(rows: list[Row]) -> int:
    """Return the index of the first row under the titles and the header."""
    width, sample = usual_width(rows), rows[:_SAMPLE_ROWS]
    later = sample[len(sample) // 2 :]
    numeric = [
        column
        for column in range(width)
        if 2 * sum(is_number("".join(row.cells[column : column + 1])) for row in later) > len(later)
    ]
    for index, (_, cells) in enumerate(sample):
        if width == 1 and len(cells) == 1 and _SPOILT.fullmatch(cells[0]):
            return index
        if len(cells) >= width and not numeric:
            return index + 1
        in_numbers = [is_number(cells[column]) for column in numeric if column < len(cells)]
        if (any(in_numbers) and len(cells) >= width) or all(map(is_number, cells)):
            return index
    return 0
