"""Open a trace as a table of one moving thing, and name its columns if the file does not."""

import re
from pathlib import Path

import numpy as np

from dhve_core.column_names import words
from dhve_core.errors import InputError
from dhve_core.tables import TextTable, read_table
from dhve_haptic_driver._trace_files.echo import csv_names, is_echo, is_rotation, read_echo
from dhve_haptic_driver._trace_files.options import MissingArgumentError, TraceOptions
from dhve_haptic_driver._trace_files.vectors import has_vectors, read_vectors

_WHOSE = re.compile(
    r"(.* )?(body|user|child frame id|name|bone|joint|tracker|object|hand|side|device|sensor"
    r"|marker|finger)( id| name)?|index|id"
)


def open_trace(path: Path) -> TextTable:
    if is_echo(path):
        return read_echo(path)
    return read_vectors(path) if has_vectors(path) else read_table(path, samples=True)


def column_names(table: TextTable, options: TraceOptions) -> list[str]:
    """Return the header, or the names that a usual layout without one implies."""
    names = table.names or csv_names(table) or _implied(table, options)
    return (names + [""] * table.width)[: table.width]


def _implied(table: TextTable, options: TraceOptions) -> list[str]:
    top = np.column_stack([table.first_numbers(at) for at in range(table.width)])
    time = [] if "1" in re.split(r"[\s,]+", options.columns) else ["time"]
    if table.width == 4:
        return [*time, "x", "y", "z"]
    if table.width == 3:  # With a counter or a Unix time among them, they are more likely delays.
        counted = (np.median(np.diff(top, axis=0, prepend=0), axis=0) == 1) | (top[0] > 1e8)
        return [] if counted.any() else ["x", "y", "z"]
    if table.width not in (7, 8) or not is_rotation(top[:, -4:]):
        return time
    # TUM and ROS put w last, and EuRoC first. A hand starts unturned more often than overturned.
    is_tum = table.width == 8 and table.delimiter in " \t"
    w_last = abs(top[0, -1]) > 0.99 or (is_tum and abs(top[0, -4]) < 0.99)
    turn = [f"q{axis}" for axis in "xyzw"] if w_last else [f"quaternion {n}" for n in range(1, 5)]
    return [*["time"] * (table.width == 8), "x", "y", "z", *turn]


def chosen_rows(table: TextTable, options: TraceOptions) -> TextTable:
    if not options.rows:
        return table
    column, equals, value = options.rows.partition("=")
    if not equals:
        raise InputError(f"trace_rows is '{options.rows}'; write COLUMN=VALUE, as bodies.body=1")
    return table.only(table.chosen(column.strip()), value.strip())


def refuse_several(table: TextTable, names: list[str], position: list[int]) -> None:
    """Rows of several bodies in turn would play as one hand that jumps between them."""
    rows = [row for row in table.first_rows if row[position[0]]]
    places = [at for at, name in enumerate(names) if _WHOSE.fullmatch(" ".join(words(name)))]
    for at in sorted(places, key=lambda at: names[at] == "index"):
        cells = [row[at] for row in rows]
        distinct = list(dict.fromkeys(cells))
        turns = sum(map(str.__ne__, cells, cells[1:]))
        if 1 < len(distinct) < turns and 4 * turns > len(cells) and "touched" not in names[at]:
            raise MissingArgumentError(
                "trace_rows",
                f"{table.path}: its rows follow several things in turn; choose one with "
                f"trace_rows:={table.label(at)}={' or '.join(distinct[:8])}",
            )
