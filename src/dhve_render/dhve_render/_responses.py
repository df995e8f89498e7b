"""The built-in collision responses: from contact zones to one normal and depth."""

import math

from dhve_core.jit import jit
from dhve_core.records import Record, Table
from dhve_core.vectors import ZERO, Vec3, cross, dot, norm, unit
from dhve_render.zones import Respond, Response, Zone

_DEGENERATE = 1e-14
_SHORTFALL_COST = 1e3
_FADED_IN = 0.5
_FOLLOWS = math.cos(math.radians(35.0))


def exact() -> Response:
    """Respond with the shortest t for which n·t ≥ d in every zone."""
    return Response(Respond(_shortest))


def penetration_weights() -> Response:
    """Average the normals: by depth on a convex corner, and the opposite way in a concave one."""
    return Response(Respond(_weighted), from_collision_area=True)


def temporal_coherence() -> Response:
    """On a convex corner keep to one zone until the tool leaves it; else as the weights do."""
    return Response(Respond(_coherent, _Active()), from_collision_area=True)


@jit
def _on_planes(a: Zone, b: Zone, c: Zone, count: int) -> Vec3:
    """Return the shortest t with n·t = d for the first `count` of three zones."""
    if count == 1:
        return a.depth * a.normal
    third, depth = (c.normal, c.depth) if count == 3 else (unit(cross(a.normal, b.normal)), 0.0)
    volume = dot(a.normal, cross(b.normal, third))
    if volume * volume < _DEGENERATE:
        return ZERO
    return (
        a.depth * cross(b.normal, third)
        + b.depth * cross(third, a.normal)
        + depth * cross(a.normal, b.normal)
    ) / volume


@jit
def _cost(zones: Table[Zone], way_out: Vec3) -> float:
    shortfall = 0.0
    for zone in zones:
        shortfall = max(shortfall, zone.depth - dot(zone.normal, way_out))
    return norm(way_out) + _SHORTFALL_COST * shortfall


@jit
def _shortest(_state: Record, zones: Table[Zone]) -> Vec3:
    """The answer lies on at most three of the planes, so try them all."""
    best, least = ZERO, _cost(zones, ZERO)
    for i in range(len(zones)):
        for j in range(i, len(zones)):
            for k in range(j, len(zones) if j > i else j + 1):
                way_out = _on_planes(zones[i], zones[j], zones[k], 1 + (j > i) + (k > j))
                if _cost(zones, way_out) < least:
                    best, least = way_out, _cost(zones, way_out)
    return best


@jit
def _concave_weight(depth: float, deepest: float) -> float:
    """Return 1/depth, faded in from zero: a wall that is grazed must not take all the force."""
    return depth / max(depth, _FADED_IN * deepest) ** 2 if depth > 0.0 else 0.0


@jit
def _with_concave(zones: Table[Zone], convex: Vec3) -> Vec3:
    """Join the convex zones' one answer with the other zones."""
    deepest = norm(convex)
    for zone in zones:
        deepest = deepest if zone.convex else max(deepest, zone.depth)
    normal = unit(convex) * _concave_weight(norm(convex), deepest)
    for zone in zones:
        if not zone.convex:
            normal += zone.normal * _concave_weight(zone.depth, deepest)
    return deepest * unit(normal)


@jit
def _weighted(_state: Record, zones: Table[Zone]) -> Vec3:
    normal, depth = ZERO, 0.0
    for zone in zones:
        if zone.convex:
            normal += zone.own_depth * zone.normal
            depth = max(depth, zone.own_depth)
    return _with_concave(zones, depth * unit(normal))


class _Active(Record):
    normal: Vec3


@jit
def _coherent(active: _Active, zones: Table[Zone]) -> Vec3:
    any_convex = False
    for zone in zones:
        any_convex |= zone.convex
    chosen, best = -1, -math.inf
    for index, zone in enumerate(zones):
        likeness = dot(zone.normal, active.normal)
        # The zone of the last step goes first; without it, the shallowest.
        claim = likeness if likeness > _FOLLOWS else -zone.depth
        if zone.convex == any_convex and claim > best:
            chosen, best = index, claim
    active.normal = zones[chosen].normal if chosen >= 0 else ZERO
    return _with_concave(zones, zones[chosen].depth * active.normal if any_convex else ZERO)
