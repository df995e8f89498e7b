"""The force laws of the surface and field effects. Each returns a force on the hand."""

import math

from dhve_core.jit import jit
from dhve_core.vectors import ZERO, Vec3, norm
from dhve_physics.world import Effects


@jit
def viscous_force(effects: Effects, velocity: Vec3, most_damping: float) -> Vec3:
    """F = −b·v, with b no more than the device can display."""
    return velocity * -min(effects.viscosity, most_damping)


@jit
def stick_slip_force(effects: Effects, stretch: Vec3, most_stiffness: float) -> tuple[Vec3, bool]:
    """Return the pull back to where the device stuck, and whether it has torn free."""
    force = stretch * -min(effects.stick_slip_stiffness, most_stiffness)
    torn = norm(force) >= effects.stick_slip_force
    return ZERO if torn else force, torn


@jit
def magnet_pull(effects: Effects, gap: float, most_stiffness: float) -> float:
    """Return the pull towards a surface: a spring beside it, fading to zero at the distance."""
    if not 0 < gap < effects.magnet_distance:
        return 0.0
    fading = 1 - (gap / effects.magnet_distance) ** 2
    return min(most_stiffness * gap, effects.magnet_force * fading * fading)


@jit
def vibration(effects: Effects, time: float) -> float:
    """Return A·sin(2π·f·t)."""
    return effects.vibration_force * math.sin(2 * math.pi * effects.vibration_frequency * time)
