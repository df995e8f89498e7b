"""Vectors and 3 x 3 matrices, for kernels and Python alike."""

import math

from dhve_core._native.values import Value, register_arithmetic
from dhve_core.jit import jit


class Vec3(Value):
    """A vector with +, -, scaling and indexing. `Vec3.of` and `numpy.array` convert."""

    x: float
    y: float
    z: float

    def __add__(self, other: "Vec3") -> "Vec3":
        return Vec3(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: "Vec3") -> "Vec3":
        return self + -other

    def __neg__(self) -> "Vec3":
        return self * -1.0

    def __mul__(self, factor: float) -> "Vec3":
        return Vec3(self.x * factor, self.y * factor, self.z * factor)

    def __rmul__(self, factor: float) -> "Vec3":
        return self * factor

    def __truediv__(self, divisor: float) -> "Vec3":
        return Vec3(self.x / divisor, self.y / divisor, self.z / divisor)

    def __getitem__(self, axis: int) -> float:
        return (self.x, self.y, self.z)[axis]


register_arithmetic(Vec3)


class Mat3(Value):
    """A matrix, as its three rows."""

    x: Vec3
    y: Vec3
    z: Vec3


ZERO = Vec3(0.0, 0.0, 0.0)
UNIT_X = Vec3(1.0, 0.0, 0.0)
UNIT_Y = Vec3(0.0, 1.0, 0.0)
UNIT_Z = Vec3(0.0, 0.0, 1.0)


@jit
def clamp(number: float, low: float, high: float) -> float:
    """Hold a number between two bounds."""
    return low if number < low else high if number > high else number


@jit
def dot(a: Vec3, b: Vec3) -> float:
    """Return the scalar product."""
    return a.x * b.x + a.y * b.y + a.z * b.z


@jit
def cross(a: Vec3, b: Vec3) -> Vec3:
    """Return the vector product."""
    return Vec3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


@jit
def hadamard(a: Vec3, b: Vec3) -> Vec3:
    """Multiply axis by axis."""
    return Vec3(a.x * b.x, a.y * b.y, a.z * b.z)


@jit
def norm(v: Vec3) -> float:
    """Return the length."""
    return math.sqrt(v.x * v.x + v.y * v.y + v.z * v.z)


@jit
def unit(v: Vec3) -> Vec3:
    """Return the direction, or zero for a vector too short to have one."""
    length = norm(v)
    return v / length if length > 1e-150 else ZERO


@jit
def limit_norm(v: Vec3, longest: float) -> Vec3:
    """Shorten a vector to at most `longest`, keeping its direction."""
    length = norm(v)
    return v * (longest / length) if length > longest else v


@jit
def rise_towards(old: Vec3, new: Vec3, most: float) -> Vec3:
    """Go from `old` to `new`: at once as far as that only shortens `old`, and by `most` beyond.

    The result is never longer than `new`, and is exactly `new` once that is within reach.
    """
    kept = old * clamp(dot(new, old) / max(dot(old, old), 1e-300), 0.0, 1.0)
    return new if norm(new - kept) <= most else kept + limit_norm(new - kept, most)


@jit
def is_finite(v: Vec3) -> bool:
    """Whether no component is NaN or infinite."""
    return math.isfinite(v.x) and math.isfinite(v.y) and math.isfinite(v.z)


@jit
def perpendicular(normal: Vec3) -> Vec3:
    """Return some unit vector at right angles to a unit vector."""
    return unit(cross(normal, UNIT_X if abs(normal.x) < 0.7 else UNIT_Y))


@jit
def apply(matrix: Mat3, v: Vec3) -> Vec3:
    """Return matrix times vector."""
    return Vec3(dot(matrix.x, v), dot(matrix.y, v), dot(matrix.z, v))


@jit
def apply_transposed(matrix: Mat3, v: Vec3) -> Vec3:
    """Return the matrix's transpose times a vector."""
    return matrix.x * v.x + matrix.y * v.y + matrix.z * v.z


@jit
def transpose(m: Mat3) -> Mat3:
    """Swap rows and columns."""
    return Mat3(Vec3(m.x.x, m.y.x, m.z.x), Vec3(m.x.y, m.y.y, m.z.y), Vec3(m.x.z, m.y.z, m.z.z))


@jit
def product(a: Mat3, b: Mat3) -> Mat3:
    """Return matrix times matrix."""
    return Mat3(apply_transposed(b, a.x), apply_transposed(b, a.y), apply_transposed(b, a.z))
