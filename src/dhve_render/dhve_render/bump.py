"""Haptic bump, after I-TOUCH: a height map changes a contact's force, and not its geometry."""

import math

from dhve_core.jit import jit
from dhve_core.rotations import Pose, rotate, to_local, unrotate
from dhve_core.vectors import UNIT_X, UNIT_Y, UNIT_Z, ZERO, Vec3, dot, unit
from dhve_physics.world import HEIGHT_BUMP, NO_BUMP, Bump

# The image's axes on faces that look along x, y and z.
_PROJECTIONS = ((UNIT_X, UNIT_Y, UNIT_Z), (UNIT_Y, UNIT_X, UNIT_Z), (UNIT_Z, UNIT_X, UNIT_Y))


@jit
def _spline(fraction: float) -> tuple[Vec3, Vec3]:
    """Return a quadratic B-spline's three weights and their slopes: the force has no steps."""
    rest = 1 - fraction
    weights = Vec3(rest * rest / 2, 0.5 + fraction * rest, fraction * fraction / 2)
    return weights, Vec3(-rest, rest - fraction, fraction)


@jit
def _sample(bump: Bump, u: float, v: float) -> tuple[float, float, float]:
    """Return the height at (u, v) metres on the tiled image, and its two slopes."""
    pixel = bump.width / bump.columns
    column, row = math.floor(u / pixel), math.floor(v / pixel)
    across, across_slope = _spline(u / pixel - column)
    up, up_slope = _spline(v / pixel - row)
    height, slope_u, slope_v = 0.0, 0.0, 0.0
    for j in range(3):
        start = (row + j - 1) % bump.rows * bump.columns
        for i in range(3):
            value = bump.heights[start + (column + i - 1) % bump.columns]
            height += value * across[i] * up[j]
            slope_u += value * across_slope[i] * up[j]
            slope_v += value * across[i] * up_slope[j]
    return height, slope_u / pixel, slope_v / pixel


@jit
def relief(bump: Bump, point: Vec3, normal: Vec3) -> tuple[float, Vec3]:
    """Return the height, and its gradient along the surface, all in the body's frame.

    The image is projected along the body's three axes and blended by the normal, so a mesh needs
    no texture coordinates.
    """
    height, gradient, total = 0.0, ZERO, 0.0
    for axis, along_u, along_v in _PROJECTIONS:
        weight = max(abs(dot(normal, axis)) - 0.5, 0.0) ** 2
        if weight > 0:
            sampled, slope_u, slope_v = _sample(bump, dot(point, along_u), dot(point, along_v))
            height += weight * sampled
            gradient += weight * (along_u * slope_u + along_v * slope_v)
            total += weight
    return height / total, (gradient - normal * dot(normal, gradient)) / total


@jit
def bump_force(
    bump: Bump, pose: Pose, point: Vec3, normal: Vec3, load: float, stiffness: float
) -> Vec3:
    """Return what a bump adds to the force on the hand at one contact, in the world frame.

    `pose` is the bumped body's, `normal` points out of it, and `load` is the normal force in N.
    With several contacts, give each its share of the spring's `stiffness`.

    Height-based: F = max(0, load + k·h)·n. Normal-based: F = load·unit(n − ∇h).
    """
    if bump.method == NO_BUMP or load <= 0:
        return ZERO
    height, gradient = relief(bump, to_local(pose, point), unrotate(pose.orientation, normal))
    if bump.method == HEIGHT_BUMP:
        return normal * max(stiffness * height, -load)
    return (unit(normal - rotate(pose.orientation, gradient)) - normal) * load
