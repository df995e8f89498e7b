"""Burdea's transport table: glove records a second, by file, shared memory and network.

A record is 15 numbers, a line of a text file. The network is a TCP connection to a second process
on this machine. As a glove's client does, it asks for each record and waits for it.
"""

import multiprocessing
import random
import socket
import struct
import tempfile
import time
from collections.abc import Iterable, Iterator
from multiprocessing.connection import Connection
from multiprocessing.shared_memory import SharedMemory
from pathlib import Path
from typing import Any

PAPER_HZ = {
    "file": {"sun4": 371, "hp": 138},
    "file_shm": {"sun4": 365, "hp": 136},
    "file_net": {"sun4": 191, "hp": 155},
    "file_net_shm": {"sun4": 178, "hp": 152},
}
"""The paper's Figure 3."""
_RECORD = struct.Struct("<15f")
_PATIENCE_S = 60.0


def _from_file(path: Path) -> Iterator[bytes]:
    with path.open() as lines:
        for line in lines:
            yield _RECORD.pack(*map(float, line.split()))


def _serve(path: Path, parent: Connection) -> None:
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(_PATIENCE_S)
        parent.send(server.getsockname())
        with server.accept()[0] as client:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for record in _from_file(path):
                if client.recv(1):
                    client.sendall(record)


def _from_server(server: socket.socket, count: int) -> Iterator[bytes]:
    with server.makefile("rb") as answers:
        for _ in range(count):
            server.sendall(b"?")
            yield answers.read(_RECORD.size)


def _rate_hz(records: Iterable[bytes], expected: list[bytes], shared: bool) -> float:
    memory = SharedMemory(create=True, size=_RECORD.size)
    buffer: Any = memory.buf
    try:
        got, began = [], time.perf_counter()
        for record in records:
            if shared:
                buffer[: _RECORD.size] = record
            got.append(bytes(buffer[: _RECORD.size]) if shared else record)
        seconds = time.perf_counter() - began
    finally:
        memory.close()
        memory.unlink()
    if got != expected:
        raise RuntimeError("the records did not arrive as they were written")
    return len(got) / seconds


def _network_rate_hz(path: Path, expected: list[bytes], shared: bool) -> float:
    # A spawned process would run the caller's script again.
    context = multiprocessing.get_context("fork")
    near, far = context.Pipe()
    process = context.Process(target=_serve, args=(path, far), daemon=True)
    process.start()
    far.close()
    with near, socket.create_connection(near.recv(), _PATIENCE_S) as server:
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        rate_hz = _rate_hz(_from_server(server, len(expected)), expected, shared)
    process.join()
    return rate_hz


def transport_table(records: int = 50_000) -> dict[str, float]:
    """Return the records a second of each row of `PAPER_HZ`, on this machine."""
    chance = random.Random(0)
    lines = (" ".join(f"{chance.uniform(-3, 3):.6f}" for _ in range(15)) for _ in range(records))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "records.txt"
        path.write_text("\n".join(lines))
        expected = list(_from_file(path))
        return {
            "file": _rate_hz(_from_file(path), expected, shared=False),
            "file_shm": _rate_hz(_from_file(path), expected, shared=True),
            "file_net": _network_rate_hz(path, expected, shared=False),
            "file_net_shm": _network_rate_hz(path, expected, shared=True),
        }


def run(quick: bool) -> dict[str, Any]:
    """Return each row beside the paper's."""
    return {
        row: {"rate_hz": rate_hz, **{f"paper_{host}_hz": hz for host, hz in PAPER_HZ[row].items()}}
        for row, rate_hz in transport_table(3_000 if quick else 50_000).items()
    }
