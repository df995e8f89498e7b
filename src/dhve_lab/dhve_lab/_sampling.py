"""The step that copies named variables into arrays at the end of a tick."""

from dhve_core.jit import jit
from dhve_core.memory import copy_bytes, record_at
from dhve_core.messages.world import BodyState, BodyStates
from dhve_core.records import Record, Table, copy_into
from dhve_core.tick import Tick


class Column(Record):
    """`size` bytes go from the address `source` into the next row of the array at `rows`."""

    source: int
    rows: int
    size: int


class Sampler(Record):
    columns: Table[Column]
    taken: int
    capacity: int


@jit
def take_sample(sampler: Sampler, _tick: Tick) -> None:
    if sampler.taken < sampler.capacity:
        for column in sampler.columns:
            copy_bytes(column.rows + sampler.taken * column.size, column.source, column.size)
        sampler.taken += 1


class TableLength(Record):
    length: int


class Watch(Record):
    """Counts a topic's messages, and keeps the newest. Tables and records go by address."""

    inbox: int
    first: int
    size: int
    newest: int
    messages: int


@jit
def keep_newest(watch: Watch, _tick: Tick) -> None:
    arrived = record_at(TableLength, watch.inbox).length
    if arrived:
        watch.messages += arrived
        copy_bytes(watch.newest, watch.first + (arrived - 1) * watch.size, watch.size)


class BodyWatch(Record):
    """Keeps one body's newest state, whichever batch and slot it comes in."""

    batches: Table[BodyStates]
    body: int
    newest: BodyState
    messages: int


@jit
def keep_body(watch: BodyWatch, _tick: Tick) -> None:
    for batch in watch.batches:
        for state in batch.bodies:
            if state.body == watch.body:
                copy_into(watch.newest, state)
                watch.messages += 1
