"""The file of finished runs, from which a sweep resumes: a line of JSON for each."""

import contextlib
import fcntl
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from dhve_core.errors import InputError
from dhve_core.writing import write_error

VERSION = 1
_START = b'{"version":'
_FIELDS = {"version", "topology", "duration_s", "arguments", "files", "figures", "error"}


def key_of(entry: dict[str, Any]) -> bytes:
    """Return a digest of all that decides a run's result."""
    inputs = [entry[name] for name in ("topology", "duration_s", "arguments", "files")]
    return hashlib.blake2b(json.dumps(inputs, sort_keys=True).encode(), digest_size=12).digest()


class Journal:
    """Only ever appended to. In memory it holds where each run's newest line starts."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path, self._file = path, file
        self._offsets: dict[bytes, int] = {}
        file.seek(0)
        if not _START.startswith(file.read(len(_START))):
            raise InputError(f"{path} exists, and holds no sweep's runs; name another folder")
        file.seek(0)
        offset, line = 0, b"\n"
        for line in file:
            self._index(line, offset)
            offset += len(line)
        if not line.endswith(b"\n"):
            self._write(b"\n")

    def _index(self, line: bytes, offset: int) -> None:
        try:
            entry = json.loads(line)
            version = entry["version"]
        except (ValueError, TypeError, KeyError, RecursionError):
            return  # A line that a crash cut short: its run is made again.
        if version != VERSION:
            raise InputError(
                f"{self._path}: has version {version}, but this DHVE reads {VERSION}; "
                "name another folder"
            )
        if entry.keys() >= _FIELDS and isinstance(entry["figures"], dict):
            self._offsets[key_of(entry)] = offset

    def _write(self, line: bytes) -> None:
        try:
            # Past the buffer, which on a full disk would fail again when the file is closed.
            while line:
                line = line[os.write(self._file.fileno(), line) :]
        except OSError as error:
            raise write_error(self._path, error) from None

    def __len__(self) -> int:
        return len(self._offsets)

    def add(self, entry: dict[str, Any]) -> None:
        """Put a finished run into the file."""
        offset = os.fstat(self._file.fileno()).st_size
        self._write(json.dumps({"version": VERSION, **entry}).encode() + b"\n")
        self._offsets[key_of(entry)] = offset

    def find(self, inputs: dict[str, Any]) -> dict[str, Any] | None:
        """Return the newest run with these inputs."""
        if (offset := self._offsets.get(key_of(inputs))) is None:
            return None
        self._file.seek(offset)
        entry: dict[str, Any] = json.loads(self._file.readline())
        return entry


@contextlib.contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    """Open or make a journal that no other process has open."""
    with contextlib.ExitStack() as cleanup:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            file = cleanup.enter_context(path.open("a+b"))
        except OSError as error:
            raise write_error(path, error) from None
        try:
            # Unlike flock, this lock does not pass to forked workers.
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise InputError(f"{path.parent}: another sweep is writing here; wait for it") from None
        yield Journal(path, file)
