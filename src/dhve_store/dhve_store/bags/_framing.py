"""MCAP message records in bulk. A recording has too many to touch each from Python."""

import numpy as np

from dhve_core.jit import jit, jit_offline
from dhve_core.memory import copy_bytes, peek, poke

HEAD_BYTES = 31
"""Opcode, length, channel, sequence, log time and publish time."""
CHANNEL, TIME, START, LENGTH = range(4)
"""The columns of an index of messages. `START` and `LENGTH` are those of the CDR bytes."""
_MESSAGE, _PREFIX_BYTES = 5, 9


@jit
def write_head(address: int, channel: int, sequence: int, time_ns: int, length: int) -> None:
    poke(address, 1, _MESSAGE)
    poke(address + 1, 8, HEAD_BYTES - _PREFIX_BYTES + length)
    poke(address + 9, 2, channel)
    poke(address + 11, 4, sequence)
    poke(address + 15, 8, time_ns)
    poke(address + 23, 8, time_ns)


@jit_offline
def index_messages(address: int, size: int) -> np.ndarray:
    """Return a row for each message, up to the first record that is not a whole one."""
    rows = np.empty((size // HEAD_BYTES, 4), np.int64)
    count, at = 0, 0
    while at + HEAD_BYTES <= size and peek(address + at, 1) == _MESSAGE:
        length = peek(address + at + 1, 8) - (HEAD_BYTES - _PREFIX_BYTES)
        if not 0 <= length <= size - at - HEAD_BYTES:
            break
        rows[count, CHANNEL] = peek(address + at + 9, 2)
        rows[count, TIME] = peek(address + at + 15, 8)
        rows[count, START] = at + HEAD_BYTES
        rows[count, LENGTH] = length
        count, at = count + 1, at + HEAD_BYTES + length
    return rows[:count]


@jit_offline
def gather(source: int, rows: np.ndarray, target: int) -> None:
    """Copy messages end to end in the order of `rows`, with the channels that those name."""
    for row in range(len(rows)):
        size = HEAD_BYTES + rows[row, LENGTH]
        copy_bytes(target, source + rows[row, START] - HEAD_BYTES, size)
        poke(target + 9, 2, rows[row, CHANNEL])
        target += size
