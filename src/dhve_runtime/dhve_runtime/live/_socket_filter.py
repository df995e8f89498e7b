"""Have the kernel drop datagrams that come to a participant from hosts that were not named.

Fast DDS listens on every address, even with a discovery range of LOCALHOST. Its own list of
interfaces shuts out hosts that have the same machine id, as cloned machines and containers do.
"""

import contextlib
import ctypes
import ipaddress
import logging
import os
import socket
import struct
from collections.abc import Collection, Iterator

_ATTACH_FILTER = 26
# Classic BPF, from linux/filter.h.
_LOAD_WORD, _JUMP_IF_EQUAL, _JUMP, _RETURN = 0x20, 0x15, 0x05, 0x06
_IP_HEADER, _ABOUT_PACKET = 2**32 - 0x100000, 2**32 - 0x1000
_SOURCE, _DESTINATION, _DEVICE_TYPE = _IP_HEADER + 12, _IP_HEADER + 16, _ABOUT_PACKET + 28
_LOOPBACK_DEVICE = 772
_KEEP, _DROP = (_RETURN, 0, 0, 2**32 - 1), (_RETURN, 0, 0, 0)

_Instruction = tuple[int, int, int, int]


def _drop_unless(field: int, addresses: Collection[str] | None) -> list[_Instruction]:
    if addresses is None:
        return []
    program = [(_LOAD_WORD, 0, 0, field)]
    for left, address in zip(range(len(addresses), 0, -1), addresses, strict=True):
        number = int(ipaddress.IPv4Address(address))
        program += [(_JUMP_IF_EQUAL, 0, 1, number), (_JUMP, 0, 0, 2 * left - 1)]
    return [*program, _DROP]


def _open_sockets() -> dict[str, int]:
    found = {}
    for descriptor in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            if (name := os.readlink(f"/proc/self/fd/{descriptor}")).startswith("socket:"):
                found[name] = int(descriptor)
    return found


@contextlib.contextmanager
def hearing_only(
    sources: Collection[str] | None, destinations: Collection[str] | None = None
) -> Iterator[None]:
    """Filter the UDP sockets that are opened inside. This machine always passes; None is any."""
    before = _open_sockets()
    yield
    program = [(_LOAD_WORD, 0, 0, _DEVICE_TYPE), (_JUMP_IF_EQUAL, 0, 1, _LOOPBACK_DEVICE), _KEEP]
    program += [*_drop_unless(_SOURCE, sources), *_drop_unless(_DESTINATION, destinations), _KEEP]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in program))
    described = struct.pack("HP", len(program), ctypes.addressof(code))
    try:
        for name, descriptor in _open_sockets().items():
            if name not in before:
                with socket.socket(fileno=os.dup(descriptor)) as held:
                    if (held.family, held.type) == (socket.AF_INET, socket.SOCK_DGRAM):
                        held.setsockopt(socket.SOL_SOCKET, _ATTACH_FILTER, described)
    except OSError as error:
        logging.getLogger("dhve").warning("cannot shut other hosts out (%s); use a firewall", error)
