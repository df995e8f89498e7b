"""State by name: where each field of a record lies, for codecs, recorders and plots."""

import re
from typing import Any

import numpy as np

from dhve_core._native.values import Value
from dhve_core._native.views import Slot, slot_of
from dhve_core.errors import InputError, unknown_name
from dhve_core.memory import address_of, items_address, peek
from dhve_core.records import Record

__all__ = ["Slot", "fields_of", "locate", "slot_of"]


def fields_of(holder: Any) -> dict[str, tuple[int, Slot]]:
    """Return the offset and slot of each field of a record or value class."""
    if not issubclass(holder, Value):
        fields = getattr(holder, "_fields", {})
        return {name: (field.offset, field.slot) for name, field in fields.items()}
    members, offset = {}, 0
    for name, member in holder._numba_type_.members:
        members[name] = (offset, slot_of(getattr(member, "value_class", float)))
        offset += members[name][1].storage.size
    return members


def locate(root: Record, path: str) -> tuple[int, np.dtype]:
    """Return the address and type of a number or value such as `bodies[0].position.x`."""
    address, slot = address_of(root), slot_of(type(root))
    for part in re.findall(r"\w+", path):
        fields = fields_of(slot.python_class)
        if slot.item and part.isdigit():
            table = slot.python_class._at(address, {}, slot.item)
            if int(part) >= table.capacity:
                raise InputError(f"{path}: index {part} is outside a table of {table.capacity}")
            address, slot = items_address(table) + int(part) * slot.item.storage.size, slot.item
        elif part in fields:
            address, slot = address + fields[part][0], fields[part][1]
        else:
            raise InputError(f"{path}: {unknown_name('variable', part, fields)}")
        if slot.storage.by_pointer and not (address := peek(address, 8)):
            raise InputError(f"{path}: '{part}' is not set")
    if not slot.storage.scalar and not issubclass(slot.python_class, Value):
        inside = ", ".join(fields_of(slot.python_class)) or "an index"
        raise InputError(f"{path} is not a number or vector; add one of: {inside}")
    return address, slot.dtype
