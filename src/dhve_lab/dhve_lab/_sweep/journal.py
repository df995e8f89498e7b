"""The file of finished runs, from which a sweep resumes: a line of JSON for each."""

import contextlib
import fcntl
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from dhve_bringup.migration import defaults_of_version_1, with_best_named
from dhve_bringup.plans import load_topology
from dhve_core.errors import InputError
from dhve_core.writing import write_error

VERSION = 2
_START = b'{"version":'
_FIELDS = {"version", "topology", "duration_s", "arguments", "files", "figures", "error"}
_MAPPINGS = ("arguments", "figures")


def key_of(entry: dict[str, Any]) -> bytes:
    """Return a digest of all that decides a run's result."""
    inputs = [entry[name] for name in ("topology", "duration_s", "arguments", "files")]
    return hashlib.blake2b(json.dumps(inputs, sort_keys=True).encode(), digest_size=12).digest()


class Journal:
    """Only ever appended to. In memory it holds where each run's newest line starts."""

    def __init__(self, path: Path, file: BinaryIO, topology: str) -> None:
        self._path, self._file, self._topology = path, file, topology
        known = load_topology(topology).arguments.model_fields
        self._first_defaults = defaults_of_version_1(topology, known)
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
        if version not in (1, VERSION):
            raise InputError(
                f"{self._path}: has version {version}, but this DHVE reads {VERSION}; "
                "name another folder"
            )
        if entry.keys() >= _FIELDS and all(isinstance(entry[key], dict) for key in _MAPPINGS):
            self._offsets[key_of(self._migrated(entry))] = offset

    def as_version_1_meant(self, run: dict[str, Any]) -> dict[str, Any]:
        """Return a run with the arguments that now choose what its own chose in version 1."""
        return run | {"arguments": self._first_defaults | with_best_named(run["arguments"])}

    def _migrated(self, entry: dict[str, Any]) -> dict[str, Any]:
        # Another topology's runs are never looked up.
        is_old = entry["version"] == 1 and entry["topology"] == self._topology
        return self.as_version_1_meant(entry) if is_old else entry

    def _size(self) -> int:
        return os.fstat(self._file.fileno()).st_size

    def _write(self, line: bytes) -> None:
        try:
            # Past the buffer, which on a full disk would fail again when the file is closed.
            # Unlike write, pwrite leaves the position where the buffer takes it to be.
            while line:
                line = line[os.pwrite(self._file.fileno(), line, self._size()) :]
        except OSError as error:
            raise write_error(self._path, error) from None

    def __len__(self) -> int:
        return len(self._offsets)

    def add(self, entry: dict[str, Any]) -> None:
        """Put a finished run into the file."""
        offset = self._size()
        self._write(json.dumps({"version": VERSION, **entry}).encode() + b"\n")
        self._offsets[key_of(entry)] = offset

    def find(self, inputs: dict[str, Any]) -> dict[str, Any] | None:
        """Return the newest run with these inputs."""
        if (offset := self._offsets.get(key_of(inputs))) is None:
            return None
        self._file.seek(offset)
        return self._migrated(json.loads(self._file.readline()))


@contextlib.contextmanager
def open_journal(path: Path, topology: str) -> Iterator[Journal]:
    """Open or make a journal that no other process has open, for a topology's runs."""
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
        yield Journal(path, file, topology)
