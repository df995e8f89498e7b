"""Hand a stream from the tick to Python without either side waiting for the other."""

from typing import Generic, TypeVar

import numpy as np

from dhve_core.jit import jit
from dhve_core.memory import address_of, copy_bytes, exchange, items_address, record_at
from dhve_core.records import Record, Table
from dhve_core.tick import Tick
from dhve_runtime._schedule import TableHeader, item_address
from dhve_runtime.stages import Stage

_Message = TypeVar("_Message", bound=Record)


class _Ring(Record):
    written: int
    read: int
    missed: int
    inbox: int
    slots: int
    size: int
    stamps: Table[int]


@jit
def _store(ring: _Ring, tick: Tick) -> None:
    for index in range(record_at(TableHeader, ring.inbox).length):
        if ring.written - ring.read == len(ring.stamps):
            ring.missed += 1
            continue
        slot = ring.written % len(ring.stamps)
        arrived = item_address(ring.inbox, ring.size, index)
        copy_bytes(ring.slots + slot * ring.size, arrived, ring.size)
        ring.stamps[slot] = tick.stamp_ns
        exchange(address_of(ring), ring.written + 1)


class Tap(Generic[_Message]):
    """Made by `Node.tap`. When it is full, new messages are counted in `missed` and dropped."""

    def __init__(
        self, stage: Stage, inbox: Table[_Message], message: type[_Message], capacity: int
    ) -> None:
        self._message = message
        self._slots = Table.filled(message, capacity)
        self._ring = _Ring(
            inbox=address_of(inbox),
            slots=items_address(self._slots),
            size=self._slots.array.itemsize,
            stamps=Table.filled(int, capacity),
        )
        stage.run(_store, self._ring)

    @property
    def missed(self) -> int:
        """How many messages found the tap full."""
        return self._ring.missed

    def drain(self) -> tuple[Table[int], Table[_Message]]:
        """Return copies of the waiting arrival stamps (ns) and messages, oldest first."""
        ring, written = self._ring, self._ring.written
        waiting = np.arange(ring.read, written) % len(self._slots)
        stamps = Table.of(int, ring.stamps.array[waiting])
        messages = Table.of(self._message, self._slots.array[waiting])
        ring.read = written
        return stamps, messages
