"""Free the tables, records and hooks that Python has replaced, once no kernel can reach them.

Kernels copy pointers from field to field and count no references, so this looks for the pointers
themselves. Python lets go of a replaced thing when none leads to it. Its memory, and that of all
that it held, is then kept until two searches in a row find no pointer into it.
"""

import weakref
from dataclasses import dataclass

import numpy as np

from dhve_core._native.views import Owners, pointing, replacing


@dataclass
class _Orphan:
    """Memory that nothing in Python owns any more."""

    words: np.ndarray
    points: bool
    unreached: bool = False


_orphans: list[_Orphan] = []
_watched: set[int] = set()


def _orphan(key: int, words: np.ndarray, points: bool) -> None:
    _watched.discard(key)
    _orphans.append(_Orphan(words, points))


def _watch(owners: Owners) -> None:
    """Have an allocation, and all that it holds, outlast its owners."""
    waiting, seen = [owners], set()
    while waiting:
        each = waiting.pop()
        if id(each) in seen or 0 not in each:
            continue
        seen.add(id(each))
        waiting += [view._owners for address, view in list(each.items()) if address]
        if id(each) not in _watched:
            _watched.add(id(each))
            weakref.finalize(each, _orphan, id(each), each[0], id(each) in pointing)


def _pointers(allocations: list[np.ndarray]) -> np.ndarray:
    return np.sort(np.concatenate([np.zeros(1, np.int64), *allocations]))


def _leads_to(pointers: np.ndarray, address: int, size: int) -> bool:
    first, last = np.searchsorted(pointers, [address, address + size])
    return bool(first < last)


def _free_orphans(orphans: list[_Orphan], pointers: np.ndarray) -> list[_Orphan]:
    """Return those to keep. One that is reached keeps what it points to."""
    kept: list[_Orphan] = []
    while orphans and len(pointers) > 1:
        found = [_leads_to(pointers, each.words.ctypes.data, each.words.nbytes) for each in orphans]
        reached = [each for each, hit in zip(orphans, found, strict=True) if hit]
        orphans = [each for each, hit in zip(orphans, found, strict=True) if not hit]
        kept += [_Orphan(each.words, each.points) for each in reached]
        pointers = _pointers([each.words for each in reached if each.points])
    return kept + [_Orphan(o.words, o.points, unreached=True) for o in orphans if not o.unreached]


def free_replaced() -> None:
    """Search once. Call it again only when every tick that runs now has ended."""
    if not (replacing or _orphans):
        return
    # Taken before the search, which says nothing of what is orphaned or replaced during it.
    orphans = [_orphans.pop() for _ in range(len(_orphans))]
    replaced = [(owners, owners.replaced) for owners in list(replacing.values())]
    pointers = _pointers([owners[0] for owners in list(pointing.values())])
    _orphans.extend(_free_orphans(orphans, pointers))
    for owners, addresses in replaced:
        gone = {address for address in addresses if not _leads_to(pointers, address, 1)}
        for address in gone:
            _watch(owners.pop(address)._owners)
        owners.replaced -= gone
        if not owners.replaced:
            del replacing[id(owners)]
