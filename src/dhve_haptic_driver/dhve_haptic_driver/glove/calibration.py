"""Turn a glove's raw readings into angles, from two poses of its wearer's hand."""

from typing import Annotated, Any, Self

import numpy as np
import pydantic
from pydantic import Field

from dhve_core.errors import InputError
from dhve_core.paths import Spec
from dhve_haptic_driver.glove.hand import FINGER_JOINTS

WRITE_TOPIC = "/dhve/database/calibrations"
FLAT = (0.0, 1.2, 0.0, 0.0, 0.3, 0.0, 0.0, 0.0, 0.0)
"""The angles of `FINGER_JOINTS` with the hand flat and spread."""
FIST = (1.6, 0.5, 0.8, 1.1, 0.0, 1.5, 1.7, 1.5, 1.7)
"""The same in a fist, with the thumb across the fingers."""
# The two poses must differ by this many standard deviations of a sensor's noise.
_CLEAR_OF_NOISE = 8.0

_Readings = Annotated[
    tuple[Annotated[float, Field(ge=-1e9, le=1e9)], ...],
    Field(min_length=len(FINGER_JOINTS), max_length=len(FINGER_JOINTS)),
]


def _no_range(joints: list[str]) -> str:
    return (
        f"no range in {', '.join(joints)}: the flat hand and the fist read alike; "
        "check those sensors, hold each pose still, and calibrate again"
    )


class Calibration(Spec):
    """One glove's readings of `FINGER_JOINTS` on one person, in the two poses."""

    flat: _Readings
    fist: _Readings

    @pydantic.model_validator(mode="after")
    def _check_range(self) -> Self:
        pairs = zip(FINGER_JOINTS, self.flat, self.fist, strict=True)
        if stuck := [joint for joint, a, b in pairs if abs(a - b) <= 1e-9 * max(1, abs(a))]:
            raise ValueError(_no_range(stuck))
        return self

    @classmethod
    def from_samples(cls, flat: np.ndarray, fist: np.ndarray) -> Self:
        """Average rows of readings in each pose, or raise `InputError` if they barely differ."""
        span = abs(fist.mean(0) - flat.mean(0))
        least = _CLEAR_OF_NOISE * np.maximum(flat.std(0), fist.std(0))
        least += 1e-6 * np.maximum(abs(flat.mean(0)), 1.0)
        if stuck := [FINGER_JOINTS[at] for at in np.flatnonzero(span <= least)]:
            raise InputError(_no_range(stuck))
        return cls(flat=tuple(flat.mean(0)), fist=tuple(fist.mean(0)))

    def line(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each joint's gain and offset: angle = gain × reading + offset."""
        gains = np.subtract(FIST, FLAT) / np.subtract(self.fist, self.flat)
        return gains, np.array(FLAT) - gains * self.flat


class Wearer(Spec):
    """A user, as the database holds one."""

    force_scale: float = Field(default=1.0, ge=0, le=100)
    calibrations: dict[str, Calibration] = Field(default_factory=dict)
    """By the glove's name."""
    extensions: dict[str, Any] = Field(default_factory=dict)


class NewCalibration(Spec):
    """What a glove sends on `WRITE_TOPIC`, as JSON, until the database shows it."""

    person: str = Field(min_length=1, max_length=64)
    glove: str = Field(min_length=1, max_length=64)
    calibration: Calibration
