"""The hand of 15 degrees of freedom: palm 6, thumb 4, index finger 3, middle finger 2.

It is a right hand. In the palm's frame x runs along the fingers, y to the thumb's side and z out
of the back of the hand. With every angle at zero it lies flat.
"""

import math

from dhve_core.jit import jit
from dhve_core.records import Table, Value
from dhve_core.rotations import Pose, Quat, compose, from_rotation_vector, rotate, to_parent
from dhve_core.vectors import UNIT_X, UNIT_Y, UNIT_Z, Vec3, clamp

FINGERS = ("thumb", "index", "middle")
THUMB, INDEX, MIDDLE = 0, 1, 2
PALM_JOINTS = ("palm_x", "palm_y", "palm_z", "palm_roll", "palm_pitch", "palm_yaw")
FINGER_JOINT_LIMITS = {
    "thumb_anteposition": (0.0, 2.0),
    "thumb_abduction": (0.0, 1.4),
    "thumb_mcp": (-0.2, 1.1),
    "thumb_ip": (-0.3, 1.5),
    "index_abduction": (-0.3, 0.5),
    "index_mcp": (-0.4, 1.7),
    "index_pip": (0.0, 1.9),
    "middle_mcp": (-0.4, 1.7),
    "middle_pip": (0.0, 1.9),
}
"""Radians."""
FINGER_JOINTS = tuple(FINGER_JOINT_LIMITS)
JOINTS = (*PALM_JOINTS, *FINGER_JOINTS)
PALM_COUNT, JOINT_COUNT = len(PALM_JOINTS), len(JOINTS)

_THUMB_BASE = Vec3(0.025, 0.025, -0.012)
_INDEX_BASE = Vec3(0.090, 0.022, 0.0)
_MIDDLE_BASE = Vec3(0.092, 0.0, 0.0)
_WRIST_TO_THUMB_KNUCKLE = 0.045
# The two phalanges of each finger, in metres. As in the paper, a finger's last two are one.
_THUMB_BONES, _INDEX_BONES, _MIDDLE_BONES = (0.035, 0.030), (0.046, 0.047), (0.047, 0.049)


class Digit(Value):
    """One finger's joints and tip, in the world."""

    root: Vec3
    knuckle: Vec3
    joint: Vec3
    tip: Vec3


@jit
def from_roll_pitch_yaw(roll: float, pitch: float, yaw: float) -> Quat:
    """Return the rotation about the fixed x, y and z axes, in that order."""
    tilt = compose(from_rotation_vector(UNIT_Y * pitch), from_rotation_vector(UNIT_X * roll))
    return compose(from_rotation_vector(UNIT_Z * yaw), tilt)


@jit
def to_roll_pitch_yaw(q: Quat) -> Vec3:
    """Undo `from_roll_pitch_yaw`. Pointing straight up or down, the roll is zero."""
    x, y, z = rotate(q, UNIT_X), rotate(q, UNIT_Y), rotate(q, UNIT_Z)
    pitch = math.asin(clamp(-x.z, -1.0, 1.0))
    if math.hypot(x.x, x.y) < 1e-9:
        return Vec3(0.0, pitch, math.atan2(-y.x, y.y))
    return Vec3(math.atan2(y.z, z.z), pitch, math.atan2(x.y, x.x))


@jit
def palm_pose(joints: Table[float]) -> Pose:
    """Return the palm's frame from the first six of `JOINTS`."""
    turn = from_roll_pitch_yaw(joints[3], joints[4], joints[5])
    return Pose(Vec3(joints[0], joints[1], joints[2]), turn)


@jit
def _bent(
    palm: Pose,
    root: Vec3,
    knuckle: Vec3,
    along: Vec3,
    inward: Vec3,
    bones: tuple[float, float],
    first: float,
    second: float,
) -> Digit:
    """Bend two bones from the direction `along` towards `inward`."""
    joint = knuckle + (along * math.cos(first) + inward * math.sin(first)) * bones[0]
    both = first + second
    tip = joint + (along * math.cos(both) + inward * math.sin(both)) * bones[1]
    return Digit(
        to_parent(palm, root),
        to_parent(palm, knuckle),
        to_parent(palm, joint),
        to_parent(palm, tip),
    )


@jit
def digit(joints: Table[float], finger: int) -> Digit:
    """Return where `THUMB`, `INDEX` or `MIDDLE` lies, for values in the order of `JOINTS`."""
    palm = palm_pose(joints)
    if finger == THUMB:
        # Anteposition swings the thumb's plane from beside the palm to under it.
        out = UNIT_Y * math.cos(joints[6]) - UNIT_Z * math.sin(joints[6])
        along = UNIT_X * math.cos(joints[7]) + out * math.sin(joints[7])
        inward = UNIT_X * math.sin(joints[7]) - out * math.cos(joints[7])
        knuckle = _THUMB_BASE + along * _WRIST_TO_THUMB_KNUCKLE
        return _bent(palm, _THUMB_BASE, knuckle, along, inward, _THUMB_BONES, joints[8], joints[9])
    base = _INDEX_BASE if finger == INDEX else _MIDDLE_BASE
    root = Vec3(0.0, base.y / 2, 0.0)
    if finger == INDEX:
        along = UNIT_X * math.cos(joints[10]) + UNIT_Y * math.sin(joints[10])
        return _bent(palm, root, base, along, -UNIT_Z, _INDEX_BONES, joints[11], joints[12])
    return _bent(palm, root, base, UNIT_X, -UNIT_Z, _MIDDLE_BONES, joints[13], joints[14])
