"""Standard ROS messages as records.

A message record names its `ROS_TYPE`. A ROS sequence, array or string is a table with a capacity.
"""

from typing import Annotated, ClassVar

from dhve_core.jit import jit
from dhve_core.records import Capacity, Float32, Int32, Record, Table, Text, UInt8, UInt32
from dhve_core.rotations import ORIGIN, Pose
from dhve_core.vectors import Vec3

FIXED_FRAME = "world"
DATAGRAM_BYTES = 1200
SERIALIZED = "*"
"""The `ROS_TYPE` of a record whose first field holds any message's CDR bytes."""


class Time(Record):
    """`builtin_interfaces/Time`."""

    sec: Int32
    nanosec: UInt32


class Header(Record):
    """`std_msgs/Header`."""

    stamp: Time
    frame_id: Text = FIXED_FRAME  # type: ignore[assignment]


class PoseStamped(Record):
    """A pose at a time."""

    ROS_TYPE: ClassVar[str] = "geometry_msgs/msg/PoseStamped"
    header: Header
    pose: Pose = ORIGIN


class Twist(Record):
    """`geometry_msgs/Twist`."""

    linear: Vec3
    angular: Vec3


class TwistStamped(Record):
    """A velocity at a time."""

    ROS_TYPE: ClassVar[str] = "geometry_msgs/msg/TwistStamped"
    header: Header
    twist: Twist


class Wrench(Record):
    """`geometry_msgs/Wrench`."""

    force: Vec3
    torque: Vec3


class WrenchStamped(Record):
    """A force and torque at a time."""

    ROS_TYPE: ClassVar[str] = "geometry_msgs/msg/WrenchStamped"
    header: Header
    wrench: Wrench


class JointState(Record):
    """Up to 32 named joints."""

    ROS_TYPE: ClassVar[str] = "sensor_msgs/msg/JointState"
    header: Header
    name: Annotated[Table[Text], Capacity(32)]
    position: Annotated[Table[float], Capacity(32)]
    velocity: Annotated[Table[float], Capacity(32)]
    effort: Annotated[Table[float], Capacity(32)]


class Joy(Record):
    """Up to 32 axes and 128 buttons."""

    ROS_TYPE: ClassVar[str] = "sensor_msgs/msg/Joy"
    header: Header
    axes: Annotated[Table[Float32], Capacity(32)]
    buttons: Annotated[Table[Int32], Capacity(128)]


class Packet(Record):
    """A message of any type that fits one datagram, still serialised."""

    ROS_TYPE: ClassVar[str] = SERIALIZED
    data: Annotated[Table[UInt8], Capacity(DATAGRAM_BYTES)]


@jit
def set_stamp(header: Header, stamp_ns: int) -> None:
    """Write a time into a header."""
    header.stamp.sec = stamp_ns // 1_000_000_000
    header.stamp.nanosec = stamp_ns % 1_000_000_000


@jit
def stamp_of(header: Header) -> int:
    """Read a header's time, in nanoseconds."""
    return header.stamp.sec * 1_000_000_000 + header.stamp.nanosec
