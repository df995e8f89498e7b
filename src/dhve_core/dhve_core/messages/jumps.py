"""A stream of body states begins a new epoch when bodies are put somewhere without moving there.

Every stage from the physics to the renderer passes that on, and the renderer spares the hand.
"""

from dhve_core.jit import jit
from dhve_core.messages.streams import StreamHeader, same_writer
from dhve_core.records import Record

_STRIDE = 2**16 + 1  # clear of the epochs that a restart may give


class JumpWatch(Record):
    last: StreamHeader
    started: bool


@jit
def mark_jump(writer: StreamHeader) -> None:
    """Begin a new epoch."""
    writer.epoch = (writer.epoch + _STRIDE) % 2**32


@jit
def has_jumped(watch: JumpWatch, header: StreamHeader) -> bool:
    """Whether a batch is the first after a jump, or after its writer's restart."""
    jumped = watch.started and not same_writer(header, watch.last)
    watch.last, watch.started = header, True
    return jumped
