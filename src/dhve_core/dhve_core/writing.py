"""Write result files whole or not at all."""

import contextlib
import csv
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

from dhve_core.errors import InputError

_FORMULA_STARTS = ("=", "+", "-", "@")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Open a UTF-8 file that takes the place of `path` only once it is complete."""
    draft = path.with_name(f".{path.name or 'result'}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
            yield file
        draft.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror}; name another") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def csv_cell(value: Any) -> Any:
    """Return a value as a CSV file should hold it.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. Numbers stay numbers,
    and `None` and NaN become empty cells.
    """
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(_FORMULA_STARTS) else value
    return "" if value is None or (isinstance(value, float) and math.isnan(value)) else value


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write a table whose free text stays text in a spreadsheet; see `csv_cell`."""
    with replacing(path) as file:
        writer = csv.writer(file)
        writer.writerow(map(csv_cell, header))
        writer.writerows(map(csv_cell, row) for row in rows)
