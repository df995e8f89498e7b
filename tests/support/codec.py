"""Call the codec on bytes, so that a read or a write outside its buffers cannot pass."""

import ctypes
import mmap

from dhve_core.layouts import fields_of
from dhve_core.memory import address_of
from dhve_core.records import Record, Table, Value
from dhve_runtime import _codec
from dhve_runtime._definitions import derive_codec


def as_data(held):
    if isinstance(held, Table):
        return [as_data(item) for item in held]
    if isinstance(held, Record | Value):
        return {name: as_data(getattr(held, name)) for name in fields_of(type(held))}
    return held


def encode(record):
    codec = derive_codec(type(record), record.ROS_TYPE)
    buffer = ctypes.create_string_buffer(codec.most_bytes)
    length = _codec.encode(codec, address_of(record), ctypes.addressof(buffer))
    assert length <= codec.most_bytes
    return buffer.raw[:length]


# Input ends against an unreadable page, so reading one byte too many is a crash.
_FENCED = mmap.mmap(-1, 3 * mmap.PAGESIZE)
_FENCE = ctypes.addressof(ctypes.c_char.from_buffer(_FENCED)) + 2 * mmap.PAGESIZE
assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(_FENCE), mmap.PAGESIZE, 0) == 0


def decode(message, data):
    ctypes.memmove(_FENCE - len(data), data, len(data))
    records = Table.filled(message, 2)
    untouched = records.array[1:].tobytes()
    codec = derive_codec(message, message.ROS_TYPE)
    verdict = _codec.decode(codec, _FENCE - len(data), len(data), address_of(records[0]))
    assert records.array[1:].tobytes() == untouched, "wrote past the record"
    return verdict, records[0]
