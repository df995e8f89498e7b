"""Which bodies a site simulates itself, and how each passes to and from whoever else has it.

A body is *local* from the moment the hand touches it, itself or through other bodies, until it is
handed back. Every other body follows the motion that its owner reports.
"""

from dhve_core.jit import jit
from dhve_core.records import Record, Table
from dhve_core.rotations import Pose, turn_between, turned
from dhve_core.vectors import Vec3, clamp, norm
from dhve_coupling.session import LONG_AGO, motion_now
from dhve_interp.prediction import AT_REST, Motion
from dhve_physics.dynamics.state import Dynamics, wake

_GLIDE_M_PER_S, _SHORTEST_GLIDE_S, _LONGEST_GLIDE_S = 0.05, 0.1, 0.4
_STILL_M_PER_S = 5e-4


class ReplicaBody(Record):
    local: bool
    known: bool
    """Whether its owner has reported it."""
    remote: Motion = AT_REST
    """As its owner reports it."""
    in_hand_at: float = LONG_AGO
    moved_at: float = LONG_AGO
    foreign_at: float = LONG_AGO
    """When another user was last known to own it."""
    shift: Vec3
    turn: Vec3
    glide_s: float
    """After it is handed back, it closes this shift and turn from `remote` within this time."""
    island: int
    """Scratch, at an island's root: the most that any member is to this site."""


@jit
def put(dynamics: Dynamics, index: int, motion: Motion) -> None:
    body = dynamics.world.bodies[index]
    body.pose = Pose(motion.position, motion.orientation)
    body.linear_velocity, body.angular_velocity = motion.linear_velocity, motion.angular_velocity


@jit
def radius_of(dynamics: Dynamics, index: int) -> float:
    return dynamics.world.shapes[dynamics.world.bodies[index].shape].radius


@jit
def apart(a: Motion, b: Motion, radius: float) -> float:
    turn = turn_between(a.orientation, b.orientation)
    return norm(a.position - b.position) + radius * norm(turn)


@jit
def speed_of(motion: Motion, radius: float) -> float:
    return norm(motion.linear_velocity) + radius * norm(motion.angular_velocity)


@jit
def hand_back(body: ReplicaBody, dynamics: Dynamics, index: int) -> None:
    """Let a body glide from where it is here to where its owner has it."""
    here = motion_now(dynamics.world.bodies[index])
    way = apart(here, body.remote, radius_of(dynamics, index))
    body.local, body.shift = False, here.position - body.remote.position
    body.turn = turn_between(body.remote.orientation, here.orientation)
    body.glide_s = clamp(way / _GLIDE_M_PER_S, _SHORTEST_GLIDE_S, _LONGEST_GLIDE_S)


@jit
def follow_owner(body: ReplicaBody, dynamics: Dynamics, index: int, dt: float) -> None:
    motion = body.remote
    if body.glide_s > 0.0:
        rate = 1.0 / max(body.glide_s, dt)
        drift, spin = body.shift * -rate, body.turn * -rate
        body.shift, body.turn = body.shift + drift * dt, body.turn + spin * dt
        body.glide_s -= dt
        motion = Motion(
            motion.position + body.shift,
            turned(motion.orientation, body.turn),
            motion.linear_velocity + drift,
            motion.angular_velocity + spin,
        )
    pose = dynamics.world.bodies[index].pose
    moved, q, r = norm(pose.position - motion.position) > 0.0, pose.orientation, motion.orientation
    moved |= (q.x, q.y, q.z, q.w) != (r.x, r.y, r.z, r.w)
    # One that the step has just moved a little must still be able to fall asleep.
    if moved and (dynamics.motions[index].asleep or speed_of(motion, 1.0) > 0.0):
        wake(dynamics, index)
    put(dynamics, index, motion)


@jit
def take_touched(
    bodies: Table[ReplicaBody], dynamics: Dynamics, movable: Table[int], time: float
) -> None:
    """After a step, make local whatever shares an island with a local body.

    A coasting body does not take one that another user owns: that user settles their meeting.
    """
    for index in movable:
        bodies[index].island = 0
    for index in movable:
        body, root = bodies[index], bodies[dynamics.motions[index].root]
        root.island = max(root.island, 2 if body.in_hand_at == time else int(body.local))
    for index in movable:
        body, island = bodies[index], bodies[dynamics.motions[index].root].island
        if island == 2:
            body.in_hand_at = time
        if not body.local and (island == 2 or (island == 1 and time - body.foreign_at > 1.0)):
            body.local, body.moved_at = True, time
        if body.local:
            motion = motion_now(dynamics.world.bodies[index])
            if island == 2 or speed_of(motion, radius_of(dynamics, index)) > _STILL_M_PER_S:
                body.moved_at = time
