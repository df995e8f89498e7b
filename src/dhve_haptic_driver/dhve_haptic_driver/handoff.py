"""Pass readings and commands between a vendor's thread and the tick, with neither waiting.

The thread calls `give_reading` and then `take_command` in each of its frames, from a kernel or
from Python. `read_handoff` and `write_handoff` are the device's `read` and `write`.
"""

import math

from dhve_core.jit import jit
from dhve_core.memory import address_of, exchange
from dhve_core.records import Record, copy_into, local
from dhve_core.tick import Tick
from dhve_haptic_driver.channels import ABSENT, FAULT, Command, Reading

_STALE_S = 0.05


class Handoff(Record):
    """Shared by the two sides. Whichever finds it busy keeps what it had."""

    busy: int
    """The lock. It comes first, so its address is the record's."""
    stale_frames: int = 10
    """After so many frames with no new command, the thread is given no force."""
    reading: Reading
    frames: int
    command: Command
    fresh: bool
    frames_unwritten: int
    frames_seen: int
    seen_at: float = -math.inf


@jit
def give_reading(handoff: Handoff, reading: Reading) -> None:
    """Offer a frame's reading to the tick."""
    if not exchange(address_of(handoff), 1):
        copy_into(handoff.reading, reading)
        handoff.frames += 1
        exchange(address_of(handoff), 0)


@jit
def take_command(handoff: Handoff, command: Command) -> None:
    """Bring the thread's own `command` up to date, or to rest if the tick has stopped."""
    handoff.frames_unwritten += 1
    if not exchange(address_of(handoff), 1):
        if handoff.fresh:
            copy_into(command, handoff.command)
            handoff.fresh, handoff.frames_unwritten = False, 0
        exchange(address_of(handoff), 0)
    if handoff.frames_unwritten > handoff.stale_frames:
        copy_into(command, local(Command))
        command.pose = handoff.reading.pose


@jit
def read_handoff(handoff: Handoff, tick: Tick, reading: Reading) -> None:
    """Take the newest reading. With none for 50 ms, the device is at fault."""
    if not exchange(address_of(handoff), 1):
        if handoff.frames != handoff.frames_seen:
            handoff.frames_seen, handoff.seen_at = handoff.frames, tick.real_time
        copy_into(reading, handoff.reading)
        exchange(address_of(handoff), 0)
    if tick.real_time - handoff.seen_at > _STALE_S:
        reading.status = FAULT if handoff.frames_seen else ABSENT


@jit
def write_handoff(handoff: Handoff, _tick: Tick, command: Command) -> None:
    """Leave a command for the thread's next frame."""
    if not exchange(address_of(handoff), 1):
        copy_into(handoff.command, command)
        handoff.fresh = True
        exchange(address_of(handoff), 0)
