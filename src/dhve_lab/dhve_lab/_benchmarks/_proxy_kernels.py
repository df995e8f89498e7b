"""The loops of the proxy's benchmark."""

import math

from dhve_core.jit import jit
from dhve_core.records import Table
from dhve_core.rotations import IDENTITY, ORIGIN, Pose
from dhve_core.vectors import Vec3, dot, norm
from dhve_physics.proxy.motion import Proxy, move_proxy, place_proxy
from dhve_physics.world import World
from dhve_runtime.system_clock import monotonic_ns


@jit
def time_ticks(
    proxy: Proxy,
    world: World,
    path: Table[Vec3],
    clock_gettime: int,
    times: Table[int],
    forces: Table[float],
) -> None:
    for index, device in enumerate(path):
        began = monotonic_ns(clock_gettime)
        move_proxy(proxy, world, device, math.inf)
        times[index], forces[index] = monotonic_ns(clock_gettime) - began, norm(proxy.force)


@jit
def stroke(
    proxy: Proxy, world: World, start: Vec3, step: Vec3, ticks: int, up: Vec3, part_moves: bool
) -> float:
    """Move the device, or the part the other way. Return how far along `up` the proxy ends."""
    part = world.bodies[0]
    part.pose = ORIGIN
    place_proxy(proxy, world, start)
    for tick in range(1, ticks + 1):
        if part_moves:
            part.pose = Pose(step * -float(tick), IDENTITY)
        move_proxy(proxy, world, start if part_moves else start + step * float(tick), math.inf)
    return dot(proxy.position - part.pose.position, up)
