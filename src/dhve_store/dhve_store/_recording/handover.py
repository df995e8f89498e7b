"""What a scribe and the recorder share: memory without a name, and a local socket for notes.

Neither leaves anything behind when it is killed, and the socket's end says that a loop has ended.
"""

import hashlib
import json
import mmap
import os
import socket
import struct
from typing import Any

import numpy as np

from dhve_runtime.system import memory_file
from dhve_store._recording.ring import Ring

_CURSOR_BYTES = 16
_WRITTEN, _READ = 0, 1


def address_topic(folder: str) -> str:
    """Return the document in which a folder's recorder says where it listens."""
    return f"/dhve/recorder/at_{hashlib.sha256(os.fsencode(folder)).hexdigest()[:12]}"


def new_socket() -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)


def is_own(connection: socket.socket) -> bool:
    """Whether the other end runs as this user."""
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return bool(struct.unpack("iII", credentials)[1] == os.geteuid())


def send_note(connection: socket.socket, note: dict[str, Any], *descriptors: int) -> None:
    """Send JSON of any size without waiting. Raises `OSError`."""
    with open(memory_file("dhve note"), "w", encoding="utf-8") as file:
        json.dump(note, file, default=lambda figure: figure.tolist())
        file.flush()
        socket.send_fds(connection, [b"."], [file.fileno(), *descriptors])


def receive_note(connection: socket.socket) -> tuple[dict[str, Any], list[int]] | None:
    """Return None at the socket's end. Raises `BlockingIOError` if nothing waits."""
    _, descriptors, _, _ = socket.recv_fds(connection, 1, 2)
    if not descriptors:
        return None
    with open(descriptors[0], encoding="utf-8") as file:
        file.seek(0)
        return json.load(file), descriptors[1:]


class SharedRing:
    """One writer, the tick, and one reader, which may be in another process."""

    def __init__(self, descriptor: int, channels: int, size: int) -> None:
        self.descriptor, self.size = descriptor, size
        memory = np.frombuffer(mmap.mmap(descriptor, 0), np.uint8)
        counts_end = _CURSOR_BYTES + 8 * channels
        self._cursors = memory[:_CURSOR_BYTES].view(np.int64)
        self.missed = memory[_CURSOR_BYTES:counts_end].view(np.int64)
        self._data = memory[counts_end:]

    @classmethod
    def create(cls, channels: int, size: int, slack: int) -> "SharedRing":
        descriptor = memory_file("dhve recording")
        os.ftruncate(descriptor, _CURSOR_BYTES + 8 * channels + size + slack)
        return cls(descriptor, channels, size)

    def lend(self, ring: Ring) -> None:
        """Point the tick at this memory."""
        ring.cursors, ring.missed = self._cursors.ctypes.data, self.missed.ctypes.data
        ring.data, ring.size = self._data.ctypes.data, self.size

    def touch(self) -> None:
        """Map every page now, so that no tick waits for one and memory is flat from the start."""
        self._data[:: mmap.PAGESIZE].sum()

    def waiting(self) -> bytes:
        """Return what has not been released yet."""
        read, written = int(self._cursors[_READ]), int(self._cursors[_WRITTEN])
        start = read % self.size
        end = start + written - read
        wrapped = self._data[: max(end - self.size, 0)]
        return b"".join([self._data[start : min(end, self.size)].data, wrapped.data])

    def release(self, count: int, *, rewind: bool) -> None:
        """Free bytes. `rewind` keeps few pages in use, but only while no tick can run."""
        self._cursors[_READ] += count
        if rewind and self._cursors[_READ] == self._cursors[_WRITTEN]:
            self._cursors[:] = 0

    def close(self) -> None:
        """Let go of the descriptor. The memory stays for as long as this object does."""
        os.close(self.descriptor)
