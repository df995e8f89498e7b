"""Whether the devices gave anything during a run, by its bag."""

from pathlib import Path

from dhve_store.bags.reading import Bag

_STAMP = slice(4, 12)


def pose_share(folder: Path) -> float:
    """Return the share of ticks with a valid pose, of the host's device that had fewest."""
    bag, shares = Bag(folder), [1.0]
    for user in bag.users:
        if ticks := bag.counts[f"/user{user}/measured_cf"]:
            # CRTK marks a pose that is not valid with a zero stamp.
            poses = bag.messages([f"/user{user}/measured_cp"])
            shares.append(sum(any(cdr[_STAMP]) for _, _, cdr in poses) / ticks)
    return min(shares)
