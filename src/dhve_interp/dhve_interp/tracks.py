"""Show a remote body smoothly: `correct` its track at each update, and read it with `shown`."""

from typing import Annotated

from dhve_core.jit import jit
from dhve_core.records import Capacity, Record, Table
from dhve_core.rotations import turn_between, turned
from dhve_core.vectors import ZERO, Vec3, clamp, dot, norm
from dhve_interp.interpolators import Interpolator, Segment
from dhve_interp.prediction import (
    AT_REST,
    BRAKING_S,
    EXTRAPOLATION_S,
    Motion,
    is_moving,
    predict,
)

ADAPTIVE = 0.0
_GAPS = 5
_SHARE_OF_MEAN_GAP = 0.75
_FIRST_GAP_S = 0.2
_LONGEST_GAP_S = 0.4  # a pause says nothing about the motion that follows it
# After a fault an error can be of any size. Correcting it any faster would strike the hand.
_GENTLE_M_PER_S, _GENTLE_RAD_PER_S, _LONGEST_RECOVERY_S = 0.05, 1.0, 0.5
# Beyond this an error is no body's own motion, so that its speed is no excuse for haste.
_FAR_M, _FAR_M_PER_S = 0.005, 0.1
_SLOPE_STEP = 1e-6
_NEGLIGIBLE = 1e-9  # metres, radians and their rates


class Smoothing(Record):
    """How tracks are corrected, and what came of it. See `dhve_interp.smoothing`."""

    curve: Interpolator
    interval: float = ADAPTIVE
    shortest_interval: float = 0.02
    """Of the adaptive intervals."""
    corrections: int
    aborts: int
    interval_sum: float


class Track(Record):
    """One body: its newest update, and the correction that leads to it."""

    known: bool
    update: Motion = AT_REST
    update_time: float
    """When `update` held."""
    start: float
    interval: float
    travel: Segment
    turn: Segment
    """Rotation vectors from the predicted orientation, so that any spin is followed."""
    gaps: Annotated[Table[float], Capacity(_GAPS)]
    next_gap: int
    carrier_speed: float
    """For a track that is an offset from a moving body: that body's speed."""


@jit
def _deviation(curve: Interpolator, s: Segment, i: float) -> tuple[Vec3, Vec3]:
    """Return the curve's position and velocity relative to the prediction."""
    point = curve(s, i)
    velocity = (curve(s, i + _SLOPE_STEP) - point) / (_SLOPE_STEP * s.tn)
    return point - s.p1 - s.v1 * (s.tn * i), velocity - s.v1


@jit
def _mismatch(s: Segment) -> float:
    return dot(s.p0 - s.p1, s.p0 - s.p1) + dot(s.v0 - s.v1, s.v0 - s.v1)


@jit
def shown(track: Track, smoothing: Smoothing, time: float) -> Motion:
    """Return the state to display at a time."""
    ahead = predict(track.update, time - track.update_time)
    if time >= track.start + track.interval:
        return ahead
    i = (time - track.start) / track.interval
    shift, drift = _deviation(smoothing.curve, track.travel, i)
    orientation, spin = ahead.orientation, ZERO
    if _mismatch(track.turn) > 0.0:
        turn, spin = _deviation(smoothing.curve, track.turn, i)
        orientation = turned(orientation, turn)
    return Motion(
        ahead.position + shift,
        orientation,
        ahead.linear_velocity + drift,
        ahead.angular_velocity + spin,
    )


@jit
def shown_without_drift(track: Track, smoothing: Smoothing, time: float) -> Motion:
    """Return `shown` with the body's own velocities: to physics, a correction must be no motion."""
    seen, ahead = shown(track, smoothing, time), predict(track.update, time - track.update_time)
    return Motion(seen.position, seen.orientation, ahead.linear_velocity, ahead.angular_velocity)


@jit
def _adaptive_interval(track: Track, time: float, aborted: bool) -> float:
    track.gaps[track.next_gap] = clamp(time - track.start, 0.0, _LONGEST_GAP_S)
    track.next_gap = (track.next_gap + 1) % _GAPS
    total = 0.0
    for gap in track.gaps:
        total += gap
    interval = _SHARE_OF_MEAN_GAP * total / _GAPS
    return interval / 2 if aborted else interval


@jit
def _gentle_time(old: Motion, new: Motion, speed: float, spin: float) -> float:
    """Return the time that a correction needs, to be little faster than the body itself."""
    way = norm(old.position - new.position)
    moving = max(way / (speed + _GENTLE_M_PER_S), (way - _FAR_M) / _FAR_M_PER_S)
    turning = norm(turn_between(old.orientation, new.orientation)) / (spin + _GENTLE_RAD_PER_S)
    return min(max(moving, turning), _LONGEST_RECOVERY_S)


@jit
def _recovery_interval(track: Track, old: Motion, new: Motion, time: float) -> float:
    """A stream of updates must neither hasten a running correction nor keep putting off its end."""
    expected = predict(track.update, time - track.update_time)
    speed = max(norm(expected.linear_velocity), norm(new.linear_velocity), track.carrier_speed)
    spin = max(norm(expected.angular_velocity), norm(new.angular_velocity))
    left = max(track.start + track.interval - time, 0.0)
    afresh, added = _gentle_time(old, new, speed, spin), _gentle_time(expected, new, speed, spin)
    return min(afresh, left + added)


@jit
def place(track: Track, update: Motion, time: float, age: float) -> None:
    """Jump to an update that held `age` seconds before `time`, forgetting the past."""
    track.known, track.update, track.update_time = True, update, time - age
    track.start, track.interval = time, 0.0
    track.gaps.resize(_GAPS)
    for index in range(_GAPS):
        track.gaps[index] = _FIRST_GAP_S


@jit
def correct(track: Track, smoothing: Smoothing, update: Motion, time: float, age: float) -> None:
    """Start from what is shown towards an update that held `age` seconds before `time`."""
    if not track.known:
        place(track, update, time, age)
        return
    old, new = shown(track, smoothing, time), predict(update, age)
    p0, v0, p1, v1 = old.position, old.linear_velocity, new.position, new.linear_velocity
    turn = turn_between(new.orientation, old.orientation)
    spin = old.angular_velocity - new.angular_velocity
    shortest = max(smoothing.shortest_interval, _recovery_interval(track, old, new, time))
    track.update, track.update_time = update, time - age
    aborted = time < track.start + track.interval
    error = _mismatch(Segment(p0, v0, p1, v1, 0.0)) + dot(turn, turn) + dot(spin, spin)
    if not aborted and error < _NEGLIGIBLE**2:
        return
    adaptive = max(_adaptive_interval(track, time, aborted), shortest)
    interval = smoothing.interval
    tn = adaptive if interval == ADAPTIVE else interval
    track.start, track.interval = time, tn
    track.travel, track.turn = Segment(p0, v0, p1, v1, tn), Segment(turn, spin, ZERO, ZERO, tn)
    smoothing.corrections += 1
    smoothing.aborts += aborted
    smoothing.interval_sum += tn


@jit
def rests_from(track: Track) -> float:
    """Return the time from which `shown` stays the same until the next update."""
    corrected = track.start + track.interval
    if is_moving(track.update):
        return max(corrected, track.update_time + EXTRAPOLATION_S + BRAKING_S)
    return corrected
