"""The curves that lead from the shown state to a new one (Schuwerk and Steinbach, eq. 1 to 3).

A plug-in is a factory in the entry-point group `dhve.interpolators`:

    @jit
    def _smoothstep(_state, s: Segment, i: float) -> Vec3:
        return s.p1 + s.v1 * (s.tn * i) + (s.p0 - s.p1) * (1 - 3 * i**2 + 2 * i**3)

    def smoothstep() -> Interpolator:
        return Interpolator(_smoothstep)
"""

from dhve_core.hooks import Hook
from dhve_core.jit import jit
from dhve_core.records import Record, Value
from dhve_core.vectors import Vec3


class Segment(Value):
    """The shown position and velocity, the received ones, and the interval in seconds."""

    p0: Vec3
    v0: Vec3
    p1: Vec3
    v1: Vec3
    tn: float


class Interpolator(Hook):
    """`curve(state, segment, i)`: the position at the share `i` of the interval.

    It should end at p1 + v1 tn. The same curve serves for rotation vectors, and its derivative
    is taken for it.
    """

    def __call__(self, segment: Segment, i: float) -> Vec3:
        """Return the point on the curve."""
        point: Vec3 = self.call(segment, i)
        return point


@jit
def _none(_state: Record, s: Segment, i: float) -> Vec3:
    return s.p1 + s.v1 * (s.tn * i)


@jit
def _linear(_state: Record, s: Segment, i: float) -> Vec3:
    return s.p0 * (1 - i) + s.p1 * i + s.v1 * (s.tn * i)


@jit
def _velocity_terms(s: Segment, i: float) -> Vec3:
    return s.v0 * (s.tn * (i**3 - 2 * i**2 + i)) + s.v1 * (s.tn * (2 * i**2 - i**3))


@jit
def _hermite(_state: Record, s: Segment, i: float) -> Vec3:
    return s.p0 * (2 * i**3 - 3 * i**2 + 1) + s.p1 * (3 * i**2 - 2 * i**3) + _velocity_terms(s, i)


@jit
def _blending(_state: Record, s: Segment, i: float) -> Vec3:
    return s.p0 * (1 - i) + s.p1 * i + _velocity_terms(s, i)


def none() -> Interpolator:
    """Jump to the new state."""
    return Interpolator(_none)


def linear() -> Interpolator:
    """Go straight to the predicted position (eq. 1)."""
    return Interpolator(_linear)


def hermite() -> Interpolator:
    """Follow the cubic that keeps the velocity continuous at both ends (eq. 2)."""
    return Interpolator(_hermite)


def blending() -> Interpolator:
    """Blend the old velocity into the new one: projective velocity blending (eq. 3)."""
    return Interpolator(_blending)
