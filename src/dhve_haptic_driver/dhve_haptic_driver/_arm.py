"""An Omni-like arm: its joints for any pose, and the URDF that they move."""

import math

from dhve_core.jit import jit
from dhve_core.records import Table
from dhve_core.rotations import Pose, Quat, compose, from_rotation_vector, inverse, to_matrix
from dhve_core.vectors import Vec3, clamp

JOINTS = ("waist", "shoulder", "elbow", "yaw", "pitch", "roll")
LINK = 0.135
"""The length of both links. At zero angles the upper arm points at the user, the forearm down."""


@jit
def roll_pitch_yaw(orientation: Quat) -> Vec3:
    """Return the angles about the fixed x, y and z axes, as URDF has them."""
    m = to_matrix(orientation)
    level = math.hypot(m.x.x, m.y.x)
    if level < 1e-9:
        return Vec3(0.0, math.atan2(-m.z.x, level), math.atan2(-m.x.y, m.y.y))
    return Vec3(math.atan2(m.z.y, m.z.z), math.atan2(-m.z.x, level), math.atan2(m.y.x, m.x.x))


@jit
def append_joints(pose: Pose, joints: Table[float]) -> None:
    """Append the six angles that put the stylus at a pose, or as near as the arm reaches."""
    tip = pose.position - Vec3(LINK, 0.0, LINK)
    waist, out = math.atan2(tip.y, -tip.x), math.hypot(tip.x, tip.y)
    bend = math.acos(clamp(math.hypot(out, tip.z) / (2 * LINK), 0.0, 1.0))
    shoulder, elbow = math.atan2(tip.z, out) + bend, math.pi / 2 - 2 * bend
    forearm = compose(
        from_rotation_vector(Vec3(0.0, 0.0, -waist)),
        from_rotation_vector(Vec3(0.0, shoulder + elbow, 0.0)),
    )
    wrist = roll_pitch_yaw(compose(inverse(forearm), pose.orientation))
    for angle in (waist, shoulder, elbow, wrist.z, wrist.y, wrist.x):
        joints.append(angle)
