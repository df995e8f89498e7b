"""The datagrams between a probe and a reflector, and the addresses that they go to."""

import socket
import struct
import time
import zlib
from typing import Any, NamedTuple

from dhve_core.errors import InputError

DEFAULT_PORT = 7399
_MAGIC, _VERSION = b"DHVP", 1
_LAYOUT = struct.Struct("!4sBBHQIIqqq")
_CHECK = struct.Struct("!I")
SMALLEST_BYTES = _LAYOUT.size + _CHECK.size
LARGEST_BYTES = 1400
_WALL_AT_START_NS = time.time_ns() - time.monotonic_ns()


def now_ns() -> int:
    """Return the wall clock as it stood at start-up, carried on without any later step."""
    return _WALL_AT_START_NS + time.monotonic_ns()


class Datagram(NamedTuple):
    is_echo: bool
    size: int
    session: int
    sequence: int
    tally: int = 0
    """How many of the session's probes the reflector has had, with this one."""
    sent_ns: int = 0
    arrived_ns: int = 0
    echoed_ns: int = 0


def pack(datagram: Datagram) -> bytes:
    body = _LAYOUT.pack(_MAGIC, _VERSION, *datagram).ljust(datagram.size - _CHECK.size, b"\0")
    return body + _CHECK.pack(zlib.crc32(body))


def parse(data: bytes) -> Datagram | None:
    """Return None for anything but a whole, undamaged datagram of this version."""
    if not SMALLEST_BYTES <= len(data) <= LARGEST_BYTES:
        return None
    magic, version, kind, size, *rest = _LAYOUT.unpack_from(data)
    if (magic, version, size) != (_MAGIC, _VERSION, len(data)) or kind > 1:
        return None
    if data[-_CHECK.size :] != _CHECK.pack(zlib.crc32(data[: -_CHECK.size])):
        return None
    return Datagram(bool(kind), size, *rest)


def resolve(address: str, default_port: int = DEFAULT_PORT) -> tuple[socket.AddressFamily, Any]:
    """Turn `host`, `host:port` or `[v6]:port` into a family and a socket address."""
    host, port = address, str(default_port)
    if address.count(":") == 1 or "]:" in address:
        host, _, port = address.rpartition(":")
    host = host.strip("[]")
    if not host or not (port.isascii() and port.isdigit() and int(port) < 2**16):
        raise InputError(f"'{address}' is not an address; write HOST or HOST:PORT")
    try:
        found = socket.getaddrinfo(host, int(port), type=socket.SOCK_DGRAM)
    except (OSError, UnicodeError):
        raise InputError(f"cannot find the host '{host}'; check it, or give its address") from None
    family, *_, target = min(found, key=lambda each: each[0] != socket.AF_INET)
    return family, target
