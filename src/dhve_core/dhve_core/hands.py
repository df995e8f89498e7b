"""A scene's `hand`: the simulated arm that holds a user's device, and what it sets out to do.

    hand: {path: {waypoints: [...]}}                                   # performs a motion
    hand: {follow: {body: cube, side: [-1, 0, 0], reach: 0.03}}        # pushes a body along
    hand: {follow: {body: cube, side: [1, 0, 0], reach: 0.03, squeeze: 1.5}, wander: 0.002}
    hand: {let_go_at: 0}                                               # leaves the device alone

With neither `path` nor `follow` it holds the device still at the centre of its workspace.
"""

import math
from typing import Self

import pydantic
from pydantic import Field

from dhve_core.paths import PathSpec, Spec


class FollowSpec(Spec):
    """Keep a body's centre on the scene's `target`, touching the body from one side.

    The hand knows where the target goes, and corrects by eye for where the body is shown.
    """

    body: str
    side: tuple[float, float, float]
    """The direction from the body's centre to the hand, in the world frame."""
    reach: float = Field(ge=0, le=10)
    """From the body's centre to the device at first touch: half the body plus proxy radius."""
    squeeze: float = Field(default=0.0, ge=0, le=100)
    """The force, in N, with which it presses on a body that is on the target."""
    contact_stiffness: float = Field(default=500.0, gt=0, le=1e6)
    """What it expects of the contact, in N/m; it presses deeper by squeeze / contact_stiffness."""
    gain: float = Field(default=2.0, ge=0, le=100)
    """How far it shifts its aim, in the end, per metre of error that it keeps seeing."""
    correction_time: float = Field(default=1.5, ge=0.01, le=100)
    """The time constant of that shift, in seconds."""
    approach_time: float = Field(default=0.5, ge=0.01, le=100)
    """It starts 2 mm clear of the body, and takes this long to touch and squeeze."""

    @pydantic.field_validator("side")
    @classmethod
    def _normalise(cls, given: tuple[float, ...]) -> tuple[float, ...]:
        length = math.hypot(*given)
        if not 1e-9 < length < math.inf:
            raise ValueError("give a direction that is not zero, such as [-1, 0, 0]")
        return tuple(part / length for part in given)


class HandSpec(Spec):
    """A mass on a spring and damper, tied to where the hand means to be. Units are SI."""

    path: PathSpec | None = None
    follow: FollowSpec | None = None
    let_go_at: float | None = Field(default=None, ge=0)
    """From this time on only the device's own small mass and damping remain."""

    mass: float = Field(default=0.3, ge=0.01, le=100)
    stiffness: float = Field(default=300.0, gt=0, le=1e5)
    damping: float = Field(default=8.0, ge=0, le=1e4)
    inertia: float = Field(default=0.002, ge=1e-6, le=10)
    rotational_stiffness: float = Field(default=2.0, gt=0, le=1e4)
    rotational_damping: float = Field(default=0.08, ge=0, le=1e3)
    reaction_time: float = Field(default=0.2, ge=0, le=5)
    """How long what it sees takes to change what it does."""

    noise: bool = True
    """False switches tremor and wander off."""
    tremor: float = Field(default=0.0001, ge=0, le=0.01)
    """RMS of the free hand along each axis, in metres."""
    tremor_hz: tuple[float, float] = (8.0, 11.0)
    wander: float = Field(default=0.001, ge=0, le=0.1)
    """RMS of the free hand along each axis, in metres."""
    wander_hz: tuple[float, float] = (0.05, 0.4)

    @pydantic.field_validator("tremor_hz", "wander_hz")
    @classmethod
    def _check_band(cls, band: tuple[float, float]) -> tuple[float, float]:
        if not 0 < band[0] <= band[1] <= 50:
            raise ValueError("give the band as [lowest, highest], above 0 and up to 50 Hz")
        return band

    @pydantic.model_validator(mode="after")
    def _check_task(self) -> Self:
        if self.path and self.follow:
            raise ValueError("a hand has a path or follows the target; remove one of the two")
        return self
