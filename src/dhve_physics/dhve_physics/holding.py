"""The six-axis spring between a device and the body that it holds."""

_SHORTEST_LEVER = 0.03


def lever_of(radius: float, grip_offset: float) -> float:
    """Return L, for a torsional stiffness of k·L²: about as far as the body reaches from the grip."""
    return max(radius, grip_offset, _SHORTEST_LEVER)
