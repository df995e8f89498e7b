"""Contact events: the messages of `/dhve/contacts`, and when each is due.

`dhve_msgs/ContactEvent` documents the fields.
"""

from typing import Annotated, ClassVar

from dhve_core.jit import jit
from dhve_core.messages.streams import StreamHeader
from dhve_core.messages.world import NO_BODY
from dhve_core.records import Capacity, Int32, Record, Table, UInt8, UInt32
from dhve_core.vectors import ZERO, Vec3

BEGIN, SLIDE, END = 0, 1, 2
NO_MATERIAL = -1
EVENTS_PER_BATCH = 8
SLIDE_PERIOD_S = 0.01
SLIDING_M_PER_S = 5e-4
"""A slower contact sticks: it has static friction, and reports no sliding."""


class ContactEvent(Record):
    """A contact begins, slides or ends: of two bodies, or of a user's proxy or tool with a body."""

    kind: UInt8
    user: UInt32
    body: Int32 = NO_BODY
    other_body: Int32 = NO_BODY
    material: Int32 = NO_MATERIAL
    other_material: Int32 = NO_MATERIAL
    point: Vec3
    other_point: Vec3
    normal: Vec3
    force: Vec3
    impact_speed: float
    sliding_speed: float


class ContactEvents(Record):
    """One batch of events."""

    ROS_TYPE: ClassVar[str] = "dhve_msgs/msg/ContactEvents"
    header: StreamHeader
    events: Annotated[Table[ContactEvent], Capacity(EVENTS_PER_BATCH)]


class Touch(Record):
    """What has been reported of one contact."""

    touching: bool
    reported_at: float
    reported_sliding: bool
    latest: ContactEvent


@jit
def _report(touch: Touch, kind: int, events: Table[ContactEvent]) -> bool:
    if events.full:
        return False
    touch.latest.kind = kind
    events.append(touch.latest)
    return True


@jit
def follow_touch(touch: Touch, now: ContactEvent, events: Table[ContactEvent], time: float) -> None:
    """Take a step's account of a contact, and report what is due. A full table defers that."""
    impact_speed = touch.latest.impact_speed if touch.touching else now.impact_speed
    touch.latest = now
    touch.latest.impact_speed = impact_speed
    sliding = now.sliding_speed >= SLIDING_M_PER_S
    if not sliding:
        touch.latest.sliding_speed = 0.0
    due = (sliding or touch.reported_sliding) and time - touch.reported_at > SLIDE_PERIOD_S - 1e-6
    if (due or not touch.touching) and _report(touch, SLIDE if touch.touching else BEGIN, events):
        touch.touching, touch.reported_at, touch.reported_sliding = True, time, sliding


@jit
def end_touch(touch: Touch, events: Table[ContactEvent]) -> None:
    """Report that a contact has ended, at the place where it last was."""
    if touch.touching:
        touch.latest.force, touch.latest.sliding_speed = ZERO, 0.0
        touch.touching = not _report(touch, END, events)
