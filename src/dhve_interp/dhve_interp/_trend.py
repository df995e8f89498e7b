"""The velocity worth sending: a body's trend, without the tremor of the hand that pushes it.

A velocity caught at the top of a tremor cycle is wrong half a cycle later, and the next update is
then caught at the bottom: the link locks on to the tremor and sends twice in every cycle.
"""

from dhve_core.jit import jit
from dhve_core.records import Record
from dhve_core.vectors import Vec3, norm

# 1 would cancel the smoothing's lag. More aims a little ahead, along the chord of a curved path.
_LEAD = 1.5
_FASTEST_TREMOR = 0.04  # m/s; a larger change is an impact, and is passed on whole
_STILL = 1e-5


class Trend(Record):
    """A velocity through one first-order lag, and through two."""

    once: Vec3
    twice: Vec3


@jit
def follow_trend(trend: Trend, velocity: Vec3, weight: float) -> Vec3:
    """Brown's double exponential smoothing. A weight of 1 returns the velocity as it is."""
    trend.once += (velocity - trend.once) * weight
    trend.twice += (trend.once - trend.twice) * weight
    steady = trend.once + (trend.once - trend.twice) * _LEAD
    if weight == 1.0 or norm(velocity - steady) > _FASTEST_TREMOR or norm(velocity) < _STILL:
        trend.once = trend.twice = steady = velocity
    return steady
