"""The recursions that numpy cannot vectorise."""

import numpy as np

from dhve_core.jit import jit_offline


@jit_offline
def resonate(poles: np.ndarray, states: np.ndarray, drive: np.ndarray) -> np.ndarray:
    """Sum damped sinusoids: each mode follows z ← pole · z + drive, and Im z is heard."""
    heard = np.zeros(drive.shape[1])
    for mode in range(len(poles)):
        z = states[mode]
        for frame in range(len(heard)):
            z = poles[mode] * z + drive[mode, frame]
            heard[frame] += z.imag
        states[mode] = z
    return heard


@jit_offline
def low_pass(signal: np.ndarray, shares: np.ndarray, last: float) -> float:
    """Filter in place with one pole that may move, and return the last value."""
    for frame in range(len(signal)):
        last += shares[frame] * (signal[frame] - last)
        signal[frame] = last
    return last
