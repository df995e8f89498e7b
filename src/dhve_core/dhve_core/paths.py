"""Motion over time, for a simulated hand or a scene's target: waypoints, with sines on top.

    easing: parabolic
    waypoints:
      - {time: 1, position: [0, 0, 0]}
      - {time: 5, position: [0.15, 0, 0], buttons: [0]}
    sines:
      - {amplitude: [0, 0.01, 0], frequency_hz: 0.5}

`PathSpec.build` gives the record that the kernel `sample_path` reads.
"""

import itertools
import math
from typing import Annotated, Literal, NamedTuple, Self, get_args

import numpy as np
import pydantic

from dhve_core.jit import jit
from dhve_core.limits import FARTHEST_M
from dhve_core.records import Record, Table
from dhve_core.rotations import Pose, Quat, turn_between, turned
from dhve_core.vectors import ZERO, Vec3

Easing = Literal["linear", "parabolic", "smooth"]
"""Constant speed; constant acceleration, then as much deceleration; minimum jerk."""
_LINEAR, _PARABOLIC, _SMOOTH = range(3)

_Metres = Annotated[float, pydantic.Field(ge=-FARTHEST_M, le=FARTHEST_M)]
_Button = Annotated[int, pydantic.Field(ge=0, lt=32)]


class Spec(pydantic.BaseModel):
    """A part of a scene file: it refuses unknown keys and numbers that are not finite."""

    model_config = pydantic.ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True
    )


class _Knot(Record):
    time: float
    pose: Pose
    buttons: int
    easing: int


class _Sine(Record):
    amplitude: Vec3
    angular_frequency: float
    phase: float
    start: float


class Path(Record):
    """A built `PathSpec`."""

    knots: Table[_Knot]
    sines: Table[_Sine]
    loop: bool


class PathSample(NamedTuple):
    """Where a path is at one time. Bit i of `buttons` is button i."""

    pose: Pose
    linear_velocity: Vec3
    angular_velocity: Vec3
    buttons: int


class WaypointSpec(Spec):
    """Where to be at a time, in the world frame. What it leaves out stays as it was."""

    time: float = pydantic.Field(ge=0, le=1e7)
    position: tuple[_Metres, _Metres, _Metres] | None = None
    orientation: tuple[float, float, float, float] | None = None
    buttons: tuple[_Button, ...] | None = None
    """The buttons held from this time on, counted from 0."""
    easing: Easing | None = None
    """Of the move that ends here; the path's by default."""

    @pydantic.field_validator("orientation")
    @classmethod
    def _normalise(cls, given: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if given is None:
            return None
        length = math.hypot(*given)
        if not 1e-9 < length < math.inf:
            raise ValueError("give a quaternion x, y, z, w that is not zero")
        return tuple(part / length for part in given)


class SineSpec(Spec):
    """Adds amplitude · sin(2π · frequency_hz · (t − start) + phase), frozen before `start`."""

    amplitude: tuple[_Metres, _Metres, _Metres]
    frequency_hz: float = pydantic.Field(gt=0, le=500)
    phase: float = 0.0
    start: float = pydantic.Field(default=0.0, ge=0, le=1e7)


class PathSpec(Spec):
    """Rests at the first waypoint until its time, and at the last one after."""

    waypoints: tuple[WaypointSpec, ...] = pydantic.Field(min_length=1)
    easing: Easing = "smooth"
    sines: tuple[SineSpec, ...] = ()
    loop: bool = False
    """Repeat from the first waypoint's time to the last's. The two must be at one place."""

    @pydantic.model_validator(mode="after")
    def _check(self) -> Self:
        if self.waypoints[0].position is None:
            raise ValueError("give the first waypoint a position")
        for before, after in itertools.pairwise(self.waypoints):
            if after.time - before.time < 1e-6:
                raise ValueError(
                    f"the waypoint at {after.time:g} s follows the one at {before.time:g} s; "
                    "make the times rise"
                )
        if self.loop:
            poses = self._poses()
            (start, facing), (end, last_facing) = poses[0], poses[-1]
            alike = abs(sum(a * b for a, b in zip(facing, last_facing, strict=True))) > 1 - 1e-6
            if len(poses) < 2 or math.dist(start, end) > 1e-6 or not alike:
                raise ValueError("a loop would jump; end it with a waypoint at the first's pose")
        return self

    @classmethod
    def still(cls, pose: Pose) -> Self:
        """Return the path that stays at one pose."""
        p, q = pose.position, pose.orientation
        only = WaypointSpec(time=0, position=(p.x, p.y, p.z), orientation=(q.x, q.y, q.z, q.w))
        return cls(waypoints=(only,))

    def _poses(self) -> list[tuple[tuple[float, ...], tuple[float, ...]]]:
        position, orientation, poses = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 1.0), []
        for waypoint in self.waypoints:
            position = waypoint.position or position
            orientation = waypoint.orientation or orientation
            poses.append((position, orientation))
        return list(poses)

    def build(self) -> Path:
        """Return the record for `sample_path`."""
        knots, held = [], 0
        for waypoint, (position, orientation) in zip(self.waypoints, self._poses(), strict=True):
            if waypoint.buttons is not None:
                held = sum(1 << button for button in set(waypoint.buttons))
            pose = Pose(Vec3(*position), Quat(*orientation))
            easing = get_args(Easing).index(waypoint.easing or self.easing)
            knots.append(_Knot(time=waypoint.time, pose=pose, buttons=held, easing=easing))
        sines = [
            _Sine(
                amplitude=Vec3(*sine.amplitude),
                angular_frequency=2 * math.pi * sine.frequency_hz,
                phase=sine.phase,
                start=sine.start,
            )
            for sine in self.sines
        ]
        return Path(knots=Table.of(_Knot, knots), sines=Table.of(_Sine, sines), loop=self.loop)


def recorded_path(times: np.ndarray, poses: np.ndarray, buttons: np.ndarray) -> Path:
    """Join samples with straight moves: `(n,)` rising times, `(n, 7)` poses, `(n,)` button bits."""
    knots = Table.filled(_Knot, len(times))
    columns = knots.array
    columns["time"], columns["pose"], columns["buttons"] = times, poses, buttons
    columns["easing"] = _LINEAR
    return Path(knots=knots)


@jit
def _ease(easing: int, u: float) -> tuple[float, float]:
    """Return the share of a move done after the share `u` of its time, and its derivative."""
    if easing == _LINEAR:
        return u, 1.0
    if easing == _PARABOLIC:
        return (2 * u * u, 4 * u) if u < 0.5 else (1 - 2 * (1 - u) * (1 - u), 4 * (1 - u))
    return u * u * u * (10 - 15 * u + 6 * u * u), 30 * u * u * (1 - u) * (1 - u)


@jit
def sample_path(path: Path, time: float) -> PathSample:
    """Return the pose, velocity and buttons at a time."""
    low, high = 0, len(path.knots) - 1
    first, last = path.knots[low].time, path.knots[high].time
    at = first + (time - first) % (last - first) if path.loop and time > first else time
    if at >= last:
        low = high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if path.knots[middle].time <= at else (low, middle)
    start, end = path.knots[low], path.knots[high]
    position, orientation = start.pose.position, start.pose.orientation
    velocity, spin = ZERO, ZERO
    if first <= at < last:
        span = end.time - start.time
        share, rate = _ease(end.easing, (at - start.time) / span)
        move = end.pose.position - position
        turn = turn_between(orientation, end.pose.orientation)
        position, orientation = position + move * share, turned(orientation, turn * share)
        velocity, spin = move * (rate / span), turn * (rate / span)
    for sine in path.sines:
        angle = sine.angular_frequency * max(time - sine.start, 0.0) + sine.phase
        position += sine.amplitude * math.sin(angle)
        if time >= sine.start:
            velocity += sine.amplitude * (sine.angular_frequency * math.cos(angle))
    buttons = start.buttons if at >= first else 0
    return PathSample(Pose(position, orientation), velocity, spin, buttons)
