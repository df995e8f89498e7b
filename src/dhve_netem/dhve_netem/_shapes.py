"""Tables of normalised delays, and the hidden correlation that gives them a wanted one."""

import math
from functools import cache, lru_cache
from statistics import NormalDist

import numpy as np

NAMED_SHAPES = ("normal", "uniform", "lognormal")
_TABLE_SIZE = 4096
_LOGNORMAL_SIGMA = 0.5
_HERMITE_TERMS = 64


def normalised(values: np.ndarray) -> np.ndarray:
    """Shift and scale to mean 0 and deviation 1, or to zeros if all are equal."""
    return np.asarray((values - values.mean()) / values.std() if np.ptp(values) else values * 0.0)


def _normal_quantiles(shares: np.ndarray) -> np.ndarray:
    inverse = NormalDist().inv_cdf
    return np.array([inverse(share) for share in shares.tolist()])


@cache
def named_shape(name: str) -> np.ndarray:
    """Return the inverse CDF of one of `NAMED_SHAPES`."""
    shares = (np.arange(_TABLE_SIZE) + 0.5) / _TABLE_SIZE
    if name == "uniform":
        return normalised(shares)
    quantiles = _normal_quantiles(shares)
    return normalised(quantiles if name == "normal" else np.exp(_LOGNORMAL_SIGMA * quantiles))


def hidden_correlation(shape: np.ndarray, wanted: float) -> float:
    """Return the ρ of two normal variables whose images in a sorted table correlate as wanted.

    A long tail weakens correlation. By Mehler's formula it becomes Σ aₖ²·ρᵏ, where aₖ are the
    table's coefficients in orthonormal Hermite polynomials; each of its steps adds to them.
    """
    return _hidden_correlation(shape.astype(float).tobytes(), wanted) if wanted else 0.0


@lru_cache(16)  # Every emulator of a run asks the same, and again whenever it is tuned.
def _hidden_correlation(table: bytes, wanted: float) -> float:
    shape = np.frombuffer(table)
    steps = np.flatnonzero(np.diff(shape))
    if not len(steps):
        return 0.0
    z = _normal_quantiles((steps + 1) / len(shape))
    weights = np.diff(shape)[steps] * np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
    powers, lower, hermite = [0.0], np.zeros_like(z), np.ones_like(z)
    for k in range(1, _HERMITE_TERMS):
        powers.append(float(weights @ hermite) ** 2 / k)
        lower, hermite = hermite, (z * hermite - math.sqrt(k - 1) * lower) / math.sqrt(k)
    powers.append(max(0.0, 1 - sum(powers)))
    hidden = np.linspace(0.0, math.copysign(1.0, wanted), 2001)[:-1]
    reached = np.maximum.accumulate(np.polyval(powers[::-1], hidden) / wanted)
    return float(np.interp(1.0, reached, hidden))
