"""The timed loop of the `boxes` benchmark."""

from dhve_core.jit import jit
from dhve_core.messages.streams import StreamHeader, write_header
from dhve_core.messages.world import UserReport
from dhve_core.records import Record, Table
from dhve_core.rotations import IDENTITY, Pose
from dhve_core.tick import Tick
from dhve_core.vectors import Vec3
from dhve_physics.dynamics.state import Dynamics
from dhve_physics.dynamics.step import step_dynamics


@jit
def step_many(dynamics: Dynamics, steps: int, dt: float) -> None:
    for _ in range(steps):
        step_dynamics(dynamics, dt)


@jit
def deepest_overlap(dynamics: Dynamics, steps: int, dt: float) -> float:
    deepest = 0.0
    for _ in range(steps):
        step_dynamics(dynamics, dt)
        for constraint in dynamics.constraints:
            deepest = max(deepest, -constraint.gap)
    return deepest


class Pusher(Record):
    reports: Table[UserReport]
    writer: StreamHeader
    start: Vec3
    velocity: Vec3


@jit
def report_pushes(pusher: Pusher, tick: Tick) -> None:
    report = pusher.reports.add()
    write_header(pusher.writer, report.header, tick)
    report.device = report.proxy = Pose(pusher.start + pusher.velocity * tick.time, IDENTITY)
    report.linear_velocity, report.stiffness = pusher.velocity, 500.0
