"""The simulator's loop and its in-memory transport."""

from dhve_core.jit import jit
from dhve_core.memory import copy_bytes, items_address, record_at
from dhve_core.records import Record, Ref, Table, UInt8
from dhve_runtime._codec import encode
from dhve_runtime._ports import accept_bytes, admits, next_slot
from dhve_runtime._schedule import Schedule, TableHeader, Wire, item_address, run_tick


class HostClock(Record):
    """A host's wall clock: `offset_ns` plus true time, running fast by `drift`."""

    offset_ns: int
    drift: float


class Process(Record):
    schedule: Schedule
    clock: Ref[HostClock]
    divisor: int
    started_at: float
    running: bool


class Memory(Record):
    readers: Table[Table[Wire]]
    """For each topic, by a writer's `endpoint`."""
    buffer: Table[UInt8]


class Machine(Record):
    processes: Table[Process]
    period: float
    ticks: int


@jit
def wall_clock(clock: HostClock, time: float) -> int:
    return clock.offset_ns + int(time * (1 + clock.drift) * 1e9 + 0.5)


@jit
def receive_nothing(_memory: Memory, _wire: Wire) -> None:
    """Writers have already put their messages into the port."""


@jit
def deliver(memory: Memory, wire: Wire) -> None:
    for index in range(record_at(TableHeader, wire.table).length):
        wire.counts.messages += 1
        message = item_address(wire.table, wire.size, index)
        encoded, length = items_address(memory.buffer), -1
        if wire.serialized:
            encoded, length = item_address(message, 1, 0), record_at(TableHeader, message).length
        for reader in memory.readers[wire.endpoint]:
            if not admits(reader, wire.table):
                continue
            if reader.layout == wire.layout and not wire.serialized:
                copy_bytes(next_slot(reader), message, wire.size)
                continue
            if length < 0:
                length = encode(wire.codec, message, encoded)
            accept_bytes(reader, encoded, length)


@jit
def advance(machine: Machine, until_tick: int) -> None:
    while machine.ticks < until_tick:
        time = machine.ticks * machine.period
        for process in machine.processes:
            if process.running and (process.divisor == 1 or machine.ticks % process.divisor == 0):
                stamp_ns = wall_clock(process.clock, time)
                run_tick(process.schedule, time - process.started_at, stamp_ns)
        machine.ticks += 1
