"""Which updates arrived: the site's receipts, and the server's list of packets in flight."""

from typing import Annotated

from dhve_core.jit import jit
from dhve_core.messages.streams import sequence_gap
from dhve_core.messages.world import BODIES_PER_BATCH, BodyStates, UserReport
from dhve_core.records import Capacity, Record, Table

# 62 of the message's 64 bits, so that shifts never reach the sign.
_WINDOW = 62
FLIGHTS = 512


class Receipts(Record):
    count: int
    """The newest packet's number, which unlike its sequence never wraps."""
    sequence: int
    bits: int


@jit
def note_receipt(receipts: Receipts, sequence: int) -> int:
    """Mark a packet as received, and return its number."""
    gap = sequence_gap(sequence, receipts.sequence) if receipts.bits else _WINDOW
    number = receipts.count + gap
    if gap > 0:
        kept = (receipts.bits & ((1 << (_WINDOW - gap)) - 1)) << gap if gap < _WINDOW else 0
        receipts.count, receipts.sequence, receipts.bits = number, sequence, kept | 1
    elif gap > -_WINDOW:
        receipts.bits |= 1 << -gap
    return number


class Flight(Record):
    sequence: int
    sent_at: float
    arrived: bool
    bodies: Annotated[Table[int], Capacity(BODIES_PER_BATCH)]


class Flights(Record):
    """A ring of the packets numbered from `settled` up to `sent`."""

    ring: Table[Flight]
    sent: int
    settled: int
    ack_sequence: int
    ack_bits: int


@jit
def launch(flights: Flights, packet: BodyStates, time: float) -> None:
    flight = flights.ring[flights.sent % FLIGHTS]
    flight.sequence, flight.sent_at, flight.arrived = packet.header.sequence, time, False
    flight.bodies.clear()
    for state in packet.bodies:
        flight.bodies.append(state.body)
    flights.sent += 1


@jit
def acknowledge(flights: Flights, report: UserReport) -> None:
    if report.ack_sequence == flights.ack_sequence and report.ack_bits == flights.ack_bits:
        return
    flights.ack_sequence, flights.ack_bits = report.ack_sequence, report.ack_bits
    last = flights.sent - 1
    newest = last - sequence_gap(flights.ring[last % FLIGHTS].sequence, report.ack_sequence)
    for number in range(max(newest - _WINDOW + 1, flights.settled), min(newest, last) + 1):
        if report.ack_bits >> (newest - number) & 1:
            flights.ring[number % FLIGHTS].arrived = True
