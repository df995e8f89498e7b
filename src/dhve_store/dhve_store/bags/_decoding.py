"""Decode many messages of one type into an array of records."""

import numpy as np

from dhve_core.jit import jit_offline
from dhve_runtime.cdr import DECODED, Codec, decode
from dhve_store.bags._framing import LENGTH, START


@jit_offline
def decode_all(codec: Codec, data: int, rows: np.ndarray, records: int, size: int) -> np.ndarray:
    """Return which messages were sound."""
    usable = np.empty(len(rows), np.bool_)
    for row in range(len(rows)):
        verdict = decode(codec, data + rows[row, START], rows[row, LENGTH], records + row * size)
        usable[row] = verdict == DECODED
    return usable
