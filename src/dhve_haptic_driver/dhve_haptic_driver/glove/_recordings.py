"""Recordings for the glove to play: a trace, or the simulated hand's readings."""

import math

import numpy as np

from dhve_core.errors import InputError
from dhve_core.records import Table
from dhve_core.tables import TextTable, read_table
from dhve_haptic_driver.glove._sensing import Recording
from dhve_haptic_driver.glove.hand import FINGER_JOINTS, PALM_JOINTS
from dhve_haptic_driver.traces import seconds_of

_SI = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "rad": 1.0, "deg": math.pi / 180}
_FARTHEST_M, _LARGEST_READING = 10.0, 1e9


def _recording(times: np.ndarray, rows: np.ndarray, loop_to: int, period: float) -> Recording:
    return Recording(
        times=Table.of(float, times),
        readings=Table.of(float, rows.ravel()),
        loop_to=loop_to,
        length=times[-1] + period,
    )


def looping(rows: np.ndarray, rate_hz: float) -> Recording:
    return _recording(np.arange(len(rows)) / rate_hz, rows, 0, 1 / rate_hz)


def _column(table: TextTable, name: str, largest: float) -> np.ndarray:
    values = table.numbers(name) * _SI.get(table.unit(name), 1.0)
    for row in np.flatnonzero(abs(values) > largest)[:1]:
        raise InputError(
            f"{table.place(row)}: {name} is over {largest:g}; name its unit, as {name}_mm"
        )
    return np.asarray(values)


def read_glove_trace(path: str, time_units: str, rate_hz: float) -> tuple[Recording, bool]:
    """Return a recording that rests at its last sample, and whether its fingers are angles."""
    if not path:
        raise InputError("the glove is a trace, but none is given; add trace:=FILE")
    table = read_table(path, samples=True)
    times = seconds_of(table, time_units)
    if missing := [name for name in FINGER_JOINTS if table.find(name) is None]:
        raise InputError(f"{table.path}: no column for {', '.join(missing)}; add or rename one")
    palm = [
        _column(table, name, _FARTHEST_M if at < 3 else _LARGEST_READING)
        if table.find(name) is not None
        else np.zeros(len(table))
        for at, name in enumerate(PALM_JOINTS)
    ]
    rows = np.column_stack([*palm, *(_column(table, n, _LARGEST_READING) for n in FINGER_JOINTS)])
    angular = [table.unit(name) in ("rad", "deg") for name in FINGER_JOINTS]
    if any(angular) and not all(angular):
        bare = FINGER_JOINTS[angular.index(False)]
        raise InputError(f"{table.path}: {bare} has no unit but others do; end it in _rad or _deg")
    return _recording(times, rows, len(times) - 1, 1 / rate_hz), all(angular)
