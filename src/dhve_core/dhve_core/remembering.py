"""Read a file once, though every node of every run in a sweep asks for it."""

import functools
import logging
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

_Result = TypeVar("_Result")
# A file changed twice within this time may show one time stamp.
_CLOCK_GRAIN_S = 2.0


def read_once(read: Callable[..., _Result], file: str | os.PathLike[str], *how: Any) -> _Result:
    """Return `read(path, *how)`, which is shared until the file changes. Do not alter it."""
    path = Path(os.path.expanduser(file))
    try:
        status = path.stat()
    except (OSError, ValueError):
        return read(path, *how)
    if time.time() - status.st_ctime < _CLOCK_GRAIN_S:
        return read(path, *how)
    edition = (status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns)
    result: _Result = _remembered(read, path, how, edition)
    return result


@functools.lru_cache(maxsize=4)
def _remembered(read: Callable[..., Any], path: Path, how: tuple[Any, ...], _edition: Any) -> Any:
    return read(path, *how)


@functools.lru_cache(maxsize=64)
def say_once(message: str, level: int = logging.INFO) -> None:
    """Log how a file was read, once in a process."""
    logging.getLogger("dhve").log(level, "%s", message)
