"""Delay compensation: take the weight that the round trip adds off the force on the hand.

The shown body answers a push one round trip T late, so the spring k stretches by v T more than
the server's, and the hand feels k v T of extra drag. As Schuwerk et al. propose, the spring is
softened by that share, here only along the body's motion. What does not yield stays as stiff as
it was, and the force is never raised.
"""

from dhve_core.jit import jit
from dhve_core.records import Record
from dhve_core.vectors import ZERO, Vec3, dot, norm


class Compensation(Record):
    """One user's settings and memory."""

    share: float
    """Of the added drag to remove; 0 is off."""
    round_trip: float
    least_gain: float = 0.1
    smoothing_s: float = 0.05
    """Slower than the contact's own vibration, which then meets a plain, softer spring."""
    lag_force: Vec3
    """k v T, smoothed."""
    push: Vec3
    """The force on the body, smoothed."""


@jit
def compensate(c: Compensation, force: Vec3, stiffness: float, velocity: Vec3, dt: float) -> Vec3:
    """Return the force to display, given the touched point's shown velocity (zero for none)."""
    weight = dt / (c.smoothing_s + dt)
    c.lag_force += (velocity * (c.share * stiffness * c.round_trip) - c.lag_force) * weight
    c.push += (-force - c.push) * weight
    lag = norm(c.lag_force)
    if lag < 1e-9:
        c.lag_force = ZERO
        return force
    along = c.lag_force / lag
    softening = lag / max(dot(c.push, along), lag / (1.0 - c.least_gain))
    return force + along * (softening * max(-dot(force, along), 0.0))
