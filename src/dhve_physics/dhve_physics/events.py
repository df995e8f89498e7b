"""The messages of `/dhve/contacts`. `dhve_msgs` documents each field."""

from typing import Annotated, ClassVar

from dhve_core.messages.streams import StreamHeader
from dhve_core.messages.world import NO_BODY
from dhve_core.records import Capacity, Int32, Record, Table, UInt8, UInt32
from dhve_core.vectors import Vec3

BEGIN, SLIDE, END = 0, 1, 2
NO_MATERIAL = -1
EVENTS_PER_BATCH = 8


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
