"""Read files of measured delays."""

import functools
import os
import time
from typing import Any

import numpy as np

from dhve_core.errors import InputError
from dhve_core.tables import TextTable, read_table
from dhve_netem.conditions import LONGEST_DELAY_MS

_NAMES = ("delay", "delays", "one_way", "one_way_delay", "latency", "rtt", "round_trip", "ping")
_TO_MS = {"": 1.0, "s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6}
# A file changed twice within this time may show one time stamp.
_CLOCK_GRAIN_S = 2.0


def delay_column(table: TextTable) -> int | None:
    """Return the column that holds delays: the only one, or one named as such."""
    return 0 if table.width == 1 else table.find(*_NAMES)


def read_delays(file: str | os.PathLike[str]) -> np.ndarray:
    """Return the delays in ms, which is their unit unless the column's name gives another."""
    try:
        status = os.stat(file)
    except (OSError, ValueError):
        return _read(file)
    # Every emulator of every run in a sweep asks for the same file.
    edition = (status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns)
    settled = time.time() - status.st_ctime > _CLOCK_GRAIN_S
    return _remembered(os.fspath(file), edition).copy() if settled else _read(file)


@functools.lru_cache(maxsize=4)
def _remembered(file: str, _edition: tuple[int, ...]) -> np.ndarray:
    return _read(file)


def _read(file: str | os.PathLike[str]) -> np.ndarray:
    table = read_table(file, samples=True)
    column = delay_column(table)
    if column is None:
        raise InputError(
            f"{table.path}: {table.width} columns and none named delay, latency or rtt; "
            "name one, or give one delay in ms a line"
        )
    if table.unit(column) not in _TO_MS:
        raise InputError(f"{table.path}: '{table.names[column]}' is no time; give delays in ms")
    delays: np.ndarray = table.numbers(column) * _TO_MS[table.unit(column)]
    misnamed = table.names and table.find(*_NAMES) is None and not table.unit(column)
    if misnamed and len(delays) > 2 and (np.diff(delays) == 1).all():
        raise InputError(
            f"{table.path}: '{table.names[column]}' only counts the rows; add a column of delays"
        )
    for row in np.flatnonzero((delays < 0) | (delays > LONGEST_DELAY_MS))[:1]:
        raise InputError(
            f"{table.place(row)}: a delay of {delays[row]:g} ms; "
            f"give 0 to {LONGEST_DELAY_MS:g} ms or remove the row"
        )
    return delays


def delay_statistics(delays_ms: np.ndarray) -> dict[str, Any]:
    """Return the count, mean, deviation, range and lag-1 correlation of delays in their order."""
    centred = delays_ms - delays_ms.mean()
    varies = np.ptp(delays_ms) > 0
    return {
        "samples": len(delays_ms),
        "mean_ms": float(delays_ms.mean()),
        "sd_ms": float(delays_ms.std()) if varies else 0.0,
        "min_ms": float(delays_ms.min()),
        "p99_ms": float(np.percentile(delays_ms, 99)),
        "max_ms": float(delays_ms.max()),
        "correlation": float(centred[1:] @ centred[:-1] / (centred @ centred)) if varies else 0.0,
    }


def describe_delays(file: str | os.PathLike[str]) -> dict[str, Any]:
    """Say how a file of delays was read, for `dhve inspect`."""
    return {"kind": "delay trace"} | delay_statistics(read_delays(file))
