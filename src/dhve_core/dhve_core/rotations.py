"""Unit quaternions (x, y, z, w) and rigid poses, for kernels and Python alike."""

import math

from dhve_core._native.values import Value
from dhve_core.jit import jit
from dhve_core.vectors import ZERO, Mat3, Vec3, cross, norm


class Quat(Value):
    """A rotation."""

    x: float
    y: float
    z: float
    w: float


class Pose(Value):
    """Where a frame lies in its parent."""

    position: Vec3
    orientation: Quat


IDENTITY = Quat(0.0, 0.0, 0.0, 1.0)
ORIGIN = Pose(ZERO, IDENTITY)


@jit
def compose(a: Quat, b: Quat) -> Quat:
    """Return the rotation `b` followed by `a`."""
    u, v = Vec3(a.x, a.y, a.z), Vec3(b.x, b.y, b.z)
    axis = a.w * v + b.w * u + cross(u, v)
    return Quat(axis.x, axis.y, axis.z, a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z)


@jit
def inverse(q: Quat) -> Quat:
    """Return the opposite rotation."""
    return Quat(-q.x, -q.y, -q.z, q.w)


@jit
def normalised(q: Quat) -> Quat:
    """Return a unit quaternion; the identity for one with no direction."""
    length = math.sqrt(q.x * q.x + q.y * q.y + q.z * q.z + q.w * q.w)
    if not 1e-150 < length < math.inf:
        return IDENTITY
    return Quat(q.x / length, q.y / length, q.z / length, q.w / length)


@jit
def rotate(q: Quat, v: Vec3) -> Vec3:
    """Rotate a vector."""
    axis = Vec3(q.x, q.y, q.z)
    twice = 2.0 * cross(axis, v)
    return v + q.w * twice + cross(axis, twice)


@jit
def unrotate(q: Quat, v: Vec3) -> Vec3:
    """Rotate a vector the opposite way."""
    return rotate(inverse(q), v)


@jit
def from_rotation_vector(turn: Vec3) -> Quat:
    """Return the rotation about `turn` by its length in radians."""
    angle = norm(turn)
    axis = turn * (math.sin(angle / 2) / angle if angle > 1e-12 else 0.5)
    return Quat(axis.x, axis.y, axis.z, math.cos(angle / 2))


@jit
def to_rotation_vector(q: Quat) -> Vec3:
    """Return axis times angle, the short way round."""
    axis = Vec3(q.x, q.y, q.z) * (1.0 if q.w >= 0 else -1.0)
    sine = norm(axis)
    return axis * (2 * math.atan2(sine, abs(q.w)) / sine if sine > 1e-12 else 2.0)


@jit
def turned(q: Quat, turn: Vec3) -> Quat:
    """Return `q` after a further rotation vector given in the parent frame."""
    return normalised(compose(from_rotation_vector(turn), q))


@jit
def turn_between(start: Quat, end: Quat) -> Vec3:
    """Return the rotation vector that `turned` needs to get from `start` to `end`."""
    return to_rotation_vector(compose(end, inverse(start)))


@jit
def distance_between(start: Pose, end: Pose, radius: float) -> float:
    """Bound how far a point within `radius` of the origin moves between two poses."""
    turn = turn_between(start.orientation, end.orientation)
    return norm(end.position - start.position) + radius * norm(turn)


@jit
def to_matrix(q: Quat) -> Mat3:
    """Return the rotation matrix."""
    x, y, z, w = q.x, q.y, q.z, q.w
    return Mat3(
        Vec3(1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)),
        Vec3(2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)),
        Vec3(2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)),
    )


@jit
def to_parent(pose: Pose, point: Vec3) -> Vec3:
    """Carry a point from a pose's frame into its parent."""
    return pose.position + rotate(pose.orientation, point)


@jit
def to_local(pose: Pose, point: Vec3) -> Vec3:
    """Carry a point from the parent into a pose's frame."""
    return unrotate(pose.orientation, point - pose.position)
