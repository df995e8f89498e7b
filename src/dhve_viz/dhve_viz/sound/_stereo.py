"""Place a mono source: by level and by time between the ears, and by distance."""

import math
from collections.abc import Sequence

import numpy as np

from dhve_viz.sound._voices import RATE

_EAR_DELAY_FRAMES = 0.00066 * RATE
_HISTORY = math.ceil(_EAR_DELAY_FRAMES) + 1
_WIDEST = 0.9
_NEAREST = 0.5


class Listener:
    """Upright, facing `target`. What is as far away as that is heard at its own level."""

    def __init__(self, position: Sequence[float], target: Sequence[float]) -> None:
        self._position = np.array(position, float)
        ahead = np.subtract(target, position)
        self._distance = float(np.linalg.norm(ahead)) or 1.0
        right = np.cross(ahead, (0.0, 0.0, 1.0))
        self._right = right / np.linalg.norm(right) if right.any() else np.array([1.0, 0.0, 0.0])

    def hears(self, point: np.ndarray) -> np.ndarray:
        """Return the left and right gains, then the left and right delays in frames."""
        away = point - self._position
        distance = float(np.linalg.norm(away))
        side = float(away @ self._right) / (distance or 1.0)
        level = self._distance / max(distance, _NEAREST * self._distance)
        pan = (1 + _WIDEST * side) * math.pi / 4
        delays = max(side, 0.0) * _EAR_DELAY_FRAMES, max(-side, 0.0) * _EAR_DELAY_FRAMES
        return np.array([level * math.cos(pan), level * math.sin(pan), *delays])


class Panner:
    """One source's two channels. It glides through each block, so that moving makes no click."""

    def __init__(self) -> None:
        self._history = np.zeros(_HISTORY)
        self._last: np.ndarray | None = None

    def spread(self, mono: np.ndarray, hearing: np.ndarray) -> np.ndarray:
        glide = np.linspace(hearing if self._last is None else self._last, hearing, len(mono)).T
        signal = np.append(self._history, mono)
        frames = np.arange(-_HISTORY, len(mono))
        ears = [np.interp(frames[_HISTORY:] - delay, frames, signal) for delay in glide[2:]]
        self._history, self._last = signal[-_HISTORY:], hearing
        return np.asarray((glide[:2] * ears).T)
