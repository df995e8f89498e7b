"""The law's gains, from the delay T, the contact's stiffness k, the mass m and the N hands.

With Z a hand's stiffness behind its contact, a disagreement between the copies goes round a loop of
gain N·K/Z − 1. So K = Z/N: the spring is matched to the hands and reflects nothing. A change in
the hands' mean wrench goes round one of gain N − 1, which a lag of (N − 3/2)·T damps.
"""

import math

from dhve_core.jit import jit
from dhve_core.records import Value

# A relaxed arm. The match need not be close: the guard covers the arms that are far from it.
_ARM_N_PER_M, _ARM_KG = 300.0, 0.5


class Gains(Value):
    hand: float
    """Z."""
    spring: float
    """K, from the ghost to this copy."""
    damper: float
    """Beside the spring. It damps the body's resonance on the contacts, and costs no drag."""
    lag: float
    """Of the filter on the partner's pose. That resonance must not pass it."""
    wrench_lag: float
    """The same for the wrench. Without delay it has none, which would be felt as mass."""
    mean_lag: float
    """The same for the hands' mean wrench. With two hands it is `wrench_lag`."""
    brake: float
    """To the ground, while the guard is cautious: then the link only takes energy."""


@jit
def derive_gains(delay: float, stiffness: float, mass: float, hands: int, caution: float) -> Gains:
    hand, partners = stiffness * _ARM_N_PER_M / (stiffness + _ARM_N_PER_M), hands - 1
    spring = hand / hands
    resonance = math.sqrt(mass / stiffness)
    lag, wrench_lag = (delay + resonance) / 2, (delay + min(resonance, delay**2 / resonance)) / 2
    brake = min(caution, 1.0) * spring * (delay + lag) / 2
    brake += caution * math.sqrt(spring * _ARM_KG / partners)
    damper, mean_lag = math.sqrt(stiffness * mass) / partners, wrench_lag + (hands - 2) * delay
    return Gains(hand, spring, damper, lag, wrench_lag, mean_lag, brake)
