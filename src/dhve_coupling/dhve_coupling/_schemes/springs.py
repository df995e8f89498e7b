"""Copies joined by springs: the paper's scheme 1, and force feed-forward.

Scheme 1 (eq. 1 to 4):  (m/N)·ẍ + B_d·ẋ = f + K_T·(x′ − x) + B_T·(ẋ′ − ẋ)
Feed-forward:               m·ẍ + B_d·ẋ = f + Σf′ + K·(x′ − x) + B·(ẋ′ − ẋ)

A prime is the newest sample received, held. Among several partners x′ is their mean, which keeps
the gain the same for any number.
"""

from typing import Any

from dhve_core.jit import jit
from dhve_core.records import Record
from dhve_core.rotations import turn_between
from dhve_core.tick import Tick
from dhve_core.vectors import ZERO
from dhve_coupling.scheme import Law, Loop, Scheme, Setup
from dhve_coupling.session import Session, add_damping, apply_push
from dhve_physics.dynamics.state import add_wrench


class _Springs(Record):
    stiffness: float
    damping: float
    feed_forward: float


@jit
def _join(springs: _Springs, session: Session, index: int, dt: float) -> None:
    k, b, pose = springs.stiffness, springs.damping, session.world.bodies[index].pose
    force, torque, present = ZERO, ZERO, 0.0
    for partner in session.partners:
        remote = partner.bodies[index]
        if remote.known and partner.presence > 0.0:
            other = remote.motion
            stretch = other.position - pose.position
            twist = turn_between(pose.orientation, other.orientation)
            force += (k * stretch + b * other.linear_velocity) * partner.presence
            torque += (k * twist + b * other.angular_velocity) * partner.presence
            present += partner.presence
    share, arm_square = 1.0 / max(present, 1.0), session.bodies[index].gyration_square
    # The terms in the copy's own state go by backward Euler: at 1 ms, B_T·dt/m is above 2.
    own_terms = (b + k * dt) * present * share
    add_damping(session, index, own_terms, own_terms * arm_square)
    add_wrench(session.dynamics, index, force * share, torque * (share * arm_square))


@jit
def _couple(springs: _Springs, session: Session, tick: Tick) -> None:
    apply_push(session, session.push, 1.0, tick.dt)
    for partner in session.partners:
        apply_push(session, partner.push, springs.feed_forward * partner.presence, tick.dt)
    for index in session.shared:
        _join(springs, session, index, tick.dt)


def _scheme(setup: Setup, stiffness: float, damping: float, feed_forward: float) -> Scheme:
    springs = _Springs(
        stiffness=setup.gain("stiffness", stiffness),
        damping=setup.gain("damping", damping),
        feed_forward=feed_forward,
    )

    def modes(loop: Loop) -> list[Any]:
        link, others = springs.stiffness + springs.damping * loop.s, loop.users - 1
        # The partners move with this copy, or together against it.
        return [
            loop.body
            + loop.hand * (1 + feed_forward * others * theirs * loop.late)
            + link * (1 - theirs * loop.late)
            for theirs in (1, -1 / others)
        ]

    return Scheme(Law(_couple, springs), modes=modes)


def scheme_1(setup: Setup) -> Scheme:
    """Share each body's mass among the copies, and join them with Table III's K_T and B_T."""
    setup.share_mass()
    return _scheme(setup, 2000.0, 300.0, feed_forward=0.0)


def feedforward(setup: Setup) -> Scheme:
    """Push every copy with every hand, so that a softer spring keeps them together."""
    return _scheme(setup, 500.0, 150.0, feed_forward=1.0)
