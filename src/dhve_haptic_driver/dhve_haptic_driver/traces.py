"""Recorded hand motions: a table with a time column and x, y and z columns."""

import os
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from dhve_core.errors import InputError
from dhve_core.tables import TextTable, read_table

_SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
_TIME_NAMES = ("time", "t", "timestamp", "stamp", "elapsed", "seconds", "sec", "s", "ms", "millis")
_AXIS = re.compile(r"(.*?)[\W_]*([xyz])(?:[\W_]+(?:m|cm|mm|in)\W*)?", re.I)
_POSITION = re.compile(r"|p|(.*[\W_])?pos(ition)?", re.I)
_WIDEST_M = 10.0


@dataclass(frozen=True)
class HandTrace:
    """A motion, from time zero and centred on the middle of its bounding box."""

    times: np.ndarray
    poses: np.ndarray
    """`(n, 7)`: metres, then a quaternion."""
    buttons: np.ndarray
    """Bit i is button i."""
    has_orientation: bool


def _time_column(table: TextTable) -> int:
    found = table.find(*_TIME_NAMES) if table.names else 0
    if found is None:
        timed = [at for at in range(table.width) if table.unit(at) in _SECONDS]
        if len(timed) != 1:
            raise InputError(f"{table.path}: no time column; name one time_s or time_ms")
        return timed[0]
    return found


def _file_times(table: TextTable) -> np.ndarray:
    times = table.numbers(_time_column(table))
    for row in np.flatnonzero(np.diff(times) < 0)[:1] + 1:
        raise InputError(
            f"{table.place(row)}: time runs backwards, from {times[row - 1]:.12g} to "
            f"{times[row]:.12g}; sort the rows, or cut the file there"
        )
    if times[-1] == times[0]:
        raise InputError(f"{table.path}: time never advances; give at least two samples apart")
    return np.asarray(times - times[0])


def _triples(table: TextTable) -> dict[str, list[int]]:
    """Return each set of x, y and z columns, by what its names start with."""
    if not table.names:
        return {"": [1, 2, 3]} if table.width == 4 else {}
    found: dict[str, dict[str, int]] = {}
    for at, name in enumerate(table.names):
        if match := _AXIS.fullmatch(name):
            found.setdefault(match[1].casefold(), {})[match[2].lower()] = at
    return {stem: [at[axis] for axis in "xyz"] for stem, at in found.items() if len(at) == 3}


def _label(table: TextTable, columns: list[int]) -> str:
    return ",".join(table.names[at] if table.names else str(at + 1) for at in columns)


def _position_columns(table: TextTable, wanted: str) -> list[int] | None:
    if wanted:
        names = [name.strip() for name in wanted.split(",")]
        if len(names) != 3:
            raise InputError(f"trace_columns is '{wanted}'; name three columns, as x,y,z")
        counted = [name.isdecimal() and table.find(name) is None for name in names]
        return [table.index(int(n) - 1 if c else n) for n, c in zip(names, counted, strict=True)]
    triples = _triples(table)
    likely = [columns for stem, columns in triples.items() if _POSITION.fullmatch(stem)]
    choices = likely or [columns for stem, columns in triples.items() if stem != "q"]
    return choices[0] if len(choices) == 1 else None


def _orientations(table: TextTable) -> np.ndarray | None:
    columns = [table.find(f"q{axis}", f"orientation {axis}") for axis in "xyzw"]
    if None in columns:
        return None
    quaternions = np.column_stack([table.numbers(at) for at in columns if at is not None])
    lengths = np.linalg.norm(quaternions.clip(-9, 9), axis=1)
    for row in np.flatnonzero(abs(lengths - 1) > 0.1)[:1]:
        raise InputError(f"{table.place(row)}: the quaternion's length is not 1; normalise it")
    return np.asarray(quaternions / lengths[:, None])


def _buttons(table: TextTable) -> np.ndarray:
    column = table.find("buttons", "button")
    bits = np.zeros(len(table)) if column is None else table.numbers(column, blank=0)
    for row in np.flatnonzero((bits < 0) | (bits >= 2**32) | (bits % 1 != 0))[:1]:
        raise InputError(f"{table.place(row)}: give buttons as a whole number, bit i for button i")
    return bits.astype(np.int64)


def seconds_of(table: TextTable, time_units: str = "") -> np.ndarray:
    """Return a trace's time column in seconds from its first row, or raise `InputError`."""
    times = _file_times(table)
    time_units = time_units or table.unit(_time_column(table))
    if time_units not in _SECONDS:
        raise InputError(
            f"{table.path}: the time column does not say its unit; give trace_time_units:=s or ms"
        )
    return np.asarray(times * _SECONDS[time_units])


def _hand_trace(table: TextTable, scale: float, columns: str, time_units: str) -> HandTrace:
    if (chosen := _position_columns(table, columns)) is None:
        offered = " or ".join(_label(table, each) for each in _triples(table).values())
        raise InputError(
            f"{table.path}: which columns hold the position? "
            f"Give trace_columns:={offered or 'X,Y,Z, by name or by number from 1'}"
        )
    times = seconds_of(table, time_units)
    with np.errstate(over="ignore", invalid="ignore"):
        positions = np.column_stack(
            [table.numbers(at) * (scale or _METRES.get(table.unit(at), 1.0)) for at in chosen]
        )
        widest = np.ptp(positions, axis=0).max()
    if not widest <= _WIDEST_M:
        raise InputError(
            f"{table.path}: the motion spans {widest:.3g} m; "
            "give trace_scale, in metres per unit of the file"
        )
    positions -= positions.min(axis=0) + np.ptp(positions, axis=0) / 2
    orientations = _orientations(table)
    upright = np.tile([0.0, 0.0, 0.0, 1.0], (len(table), 1))
    poses = np.hstack([positions, upright if orientations is None else orientations])
    last_at_its_time = np.append(np.diff(times) > 1e-9, True)
    kept = (each[last_at_its_time] for each in (times, poses, _buttons(table)))
    return HandTrace(*kept, has_orientation=orientations is not None)  # type: ignore[misc]


def read_trace(
    file: str | os.PathLike[str], scale: float = 0.0, columns: str = "", time_units: str = ""
) -> HandTrace:
    """Read a trace; the options are the driver's `trace_*` parameters."""
    return _hand_trace(read_table(file, samples=True), scale, columns, time_units)


def is_hand_trace(table: TextTable) -> bool:
    """Whether a table has x, y and z columns, or four columns and no header."""
    return bool(_triples(table))


def inspect_trace(
    file: str | os.PathLike[str], scale: float = 0.0, columns: str = "", time_units: str = ""
) -> dict[str, Any]:
    """Say how a trace was read. `needs` lists the arguments that playing it would still take."""
    table = read_table(file, samples=True)
    time, chosen = _time_column(table), _position_columns(table, columns)
    times, time_units = _file_times(table), time_units or table.unit(time)
    facts: dict[str, Any] = {"kind": "hand trace", "samples": len(table)}
    facts["time_column"] = _label(table, [time])
    needs = []
    if time_units in _SECONDS:
        duration = float(times[-1]) * _SECONDS[time_units]
        facts |= {"duration_s": duration, "rate_hz": (len(table) - 1) / duration}
    else:
        needs.append("trace_time_units")
    if chosen:
        facts["position_columns"] = _label(table, chosen)
        facts["extents"] = [float(np.ptp(table.numbers(at))) for at in chosen]
    else:
        facts["position_choices"] = [_label(table, each) for each in _triples(table).values()]
        needs.append("trace_columns")
    if not needs:
        trace = _hand_trace(table, scale, columns, time_units)
        facts["extents_m"] = np.ptp(trace.poses[:, :3], axis=0).tolist()
        facts["orientation"] = trace.has_orientation
    return facts | ({"needs": needs} if needs else {})
