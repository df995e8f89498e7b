"""Walk two trees together, and list the features that lie within a distance of each other."""

import math

from dhve_core.jit import jit
from dhve_core.records import Int32, Record, Table
from dhve_core.vectors import Mat3, Vec3, apply, apply_transposed, norm
from dhve_physics._proximity.closest import (
    Facet,
    Placing,
    crossing,
    facet_of,
    nearest_on_segments,
    nearest_on_triangle,
    place,
)
from dhve_physics.world import Mesh, TreeNode

CORNER_FACE, RIDGE_RIDGE, FACE_CORNER, FACE_FACE = 0, 1, 2, 3
"""The mover's feature and the obstacle's. Two faces are a pair only if they cut each other."""
# Two numbers for each level of two trees.
STACK_SIZE = 256


class Pair(Record):
    """Two features. The probe is the corner, whoever owns it, or else the mover's feature."""

    kind: Int32
    obstacle: Int32
    probe: Int32
    target: Int32
    distance: float


class Search(Record):
    """A list of pairs, and the room to find them."""

    pairs: Table[Pair]
    limit: int
    """Give up at this many pairs."""
    stack: Table[int]


def new_search(capacity: int) -> Search:
    """Make room for a number of pairs."""
    return Search(pairs=Table(Pair, capacity), limit=capacity, stack=Table(int, STACK_SIZE))


@jit
def magnitudes(v: Vec3) -> Vec3:
    """Drop the signs."""
    return Vec3(abs(v.x), abs(v.y), abs(v.z))


@jit
def beyond(offset: Vec3, half_size: Vec3, distance: float) -> bool:
    """Whether a point is farther than `distance` from a box about the origin."""
    x = max(abs(offset.x) - half_size.x, 0.0)
    y = max(abs(offset.y) - half_size.y, 0.0)
    z = max(abs(offset.z) - half_size.z, 0.0)
    return x * x + y * y + z * z > distance * distance


@jit
def nearest_points(kind: int, a: Vec3, b: Vec3, target: Facet) -> tuple[Vec3, Vec3]:
    """Return the nearest points of a probe, the corner a or the ridge ab, and its target."""
    if kind == RIDGE_RIDGE:
        return nearest_on_segments(a, b, target.a, target.b)
    return a, nearest_on_triangle(a, target)


@jit
def _box_of(facet: Facet) -> tuple[Vec3, Vec3]:
    a, b, c = facet.a, facet.b, facet.c
    low = Vec3(min(a.x, b.x, c.x), min(a.y, b.y, c.y), min(a.z, b.z, c.z))
    high = Vec3(max(a.x, b.x, c.x), max(a.y, b.y, c.y), max(a.z, b.z, c.z))
    return 0.5 * (low + high), 0.5 * (high - low)


@jit
def _pair_leaves(
    search: Search,
    label: Pair,
    probes: Mesh,
    probe_leaf: TreeNode,
    targets: Mesh,
    leaf: TreeNode,
    placing: Placing,
) -> bool:
    leaf_middle, leaf_size = 0.5 * (leaf.low + leaf.high), 0.5 * (leaf.high - leaf.low)
    for probe_index in range(probe_leaf.first, probe_leaf.first + probe_leaf.count):
        own = facet_of(probes, probe_index)
        probe = Facet(place(placing, own.a), place(placing, own.b), place(placing, own.c))
        middle, size = _box_of(probe)
        if beyond(middle - leaf_middle, size + leaf_size, label.distance):
            continue
        for target_index in range(leaf.first, leaf.first + leaf.count):
            target = facet_of(targets, target_index)
            target_middle, target_size = _box_of(target)
            if beyond(middle - target_middle, size + target_size, label.distance):
                continue
            if label.kind == FACE_FACE:
                distance = 0.0 if crossing(probe, target)[0] else math.inf
            else:
                on_probe, on_target = nearest_points(label.kind, probe.a, probe.b, target)
                distance = norm(on_probe - on_target)
            if distance <= label.distance:
                if len(search.pairs) >= search.limit:
                    return False
                search.pairs.append(label)
                pair = search.pairs[len(search.pairs) - 1]
                pair.probe, pair.target, pair.distance = probe_index, target_index, distance
    return True


@jit
def find_pairs(search: Search, label: Pair, probes: Mesh, targets: Mesh, placing: Placing) -> bool:
    """Add a pair like `label` for all features within its distance. False if the limit is passed.

    `placing` carries the probes into the targets' frame.
    """
    if len(probes.tree) == 0 or len(targets.tree) == 0:
        return True
    turn, stack, within = placing.rotation, search.stack, label.distance
    spread = Mat3(magnitudes(turn.x), magnitudes(turn.y), magnitudes(turn.z))
    stack.clear()
    left = right = 0
    while True:
        one, other = probes.tree[left], targets.tree[right]
        size, other_size = 0.5 * (one.high - one.low), 0.5 * (other.high - other.low)
        offset = place(placing, one.low + size) - other.low - other_size
        if not beyond(offset, other_size + apply(spread, size), within) and not beyond(
            apply_transposed(turn, offset), size + apply_transposed(spread, other_size), within
        ):
            splits, other_splits = one.after != left + 1, other.after != right + 1
            larger = size.x + size.y + size.z > other_size.x + other_size.y + other_size.z
            if splits and (larger or not other_splits):
                left += 1
                stack.append(probes.tree[left].after)
                stack.append(right)
                continue
            if other_splits:
                right += 1
                stack.append(left)
                stack.append(targets.tree[right].after)
                continue
            if not _pair_leaves(search, label, probes, one, targets, other, placing):
                return False
        if len(stack) == 0:
            return True
        right = stack.pop()
        left = stack.pop()
