"""State by name: where each field of a record lies, for codecs, recorders and plots."""

import re
from typing import Any, NamedTuple

import numpy as np

from dhve_core._native.layout import TABLE_CAPACITY, TABLE_ITEMS
from dhve_core._native.values import Value
from dhve_core._native.views import Slot, slot_of
from dhve_core.errors import InputError, unknown_name
from dhve_core.memory import address_of, peek
from dhve_core.records import Record

__all__ = ["Hop", "Slot", "fields_of", "locate", "route", "slot_of"]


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


class Hop(NamedTuple):
    """One step from a record towards a variable inside it."""

    offset: int
    by_pointer: bool = False
    item: int = -1
    """If the step enters a table, the index that the table must have."""


def route(root: type[Record], path: str) -> tuple[list[Hop], np.dtype]:
    """Return the way to a number or value such as `bodies[0].position.x`, and its type.

    A table's `length` is a number too. The way holds when tables and records are swapped.
    """
    hops, slot = [], slot_of(root)
    for part in re.findall(r"\w+", path):
        fields = {"length": (0, slot_of(int))} if slot.item else fields_of(slot.python_class)
        item = int(part) if slot.item and re.fullmatch("[0-9]{1,9}", part) else -1
        if slot.item and item >= 0:
            offset, slot = TABLE_ITEMS + item * slot.item.storage.size, slot.item
        elif part in fields:
            offset, slot = fields[part]
        else:
            raise InputError(f"{path}: {unknown_name('variable', part, fields)}")
        hops.append(Hop(offset, slot.storage.by_pointer, item))
    if not slot.storage.scalar and not issubclass(slot.python_class, Value):
        inside = "an index, length" if slot.item else ", ".join(fields_of(slot.python_class))
        raise InputError(f"{path} is not a number or vector; add one of: {inside}")
    return hops, slot.dtype


def locate(root: Record, path: str) -> tuple[int, np.dtype]:
    """Return where a variable lies at present, and its type; see `route`."""
    hops, dtype = route(type(root), path)
    address = address_of(root)
    for hop in hops:
        if hop.item >= 0 and hop.item >= (capacity := peek(address + TABLE_CAPACITY, 8)):
            raise InputError(f"{path}: index {hop.item} is outside a table of {capacity}")
        address += hop.offset
        if hop.by_pointer and not (address := peek(address, 8)):
            raise InputError(f"{path} is not set")
    return address, dtype
