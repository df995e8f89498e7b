"""What a contact solver is given, and the plug-in interface `dhve.solvers`.

A solver plug-in is a function that takes the most iterations allowed and returns a `Solver`.
"""

from dhve_core.hooks import Hook
from dhve_core.jit import jit
from dhve_core.records import Record, Table
from dhve_core.vectors import Mat3, Vec3, apply, cross, dot, hadamard


class Mover(Record):
    """A body as a solver sees it, in world axes. Locks and damping are already in the inverses."""

    velocity: Vec3
    """Of the centre of mass."""
    spin: Vec3
    inverse_mass: Vec3
    inverse_inertia: Mat3
    fixed: bool
    """No impulse moves it."""
    memory: int
    """For the solver's own use from step to step."""


class Constraint(Record):
    """One point at which mover `b` may push mover `a` along `normal`, and rub against it.

    With u the relative velocity after the step and λ the `impulse`, a solver finds

        0 ≤ normal·u − least_speed + compliance·λ  ⊥  λ ≥ 0

    and a `rub` of at most `friction`·λ that stops the sliding or else opposes it. Where the
    point has a `radius`, a `moment` within `moment_arms` times λ does the same to the turning.
    """

    a: int
    b: int
    arm_a: Vec3
    """From the centre of mass to the point."""
    arm_b: Vec3
    normal: Vec3
    gap: float
    """Negative in overlap."""
    approach: float
    """The closing speed before this step's forces."""
    least_speed: float
    """−gap/dt, so that the gap just closes; or the speed of a rebound."""
    compliance: float
    """Zero for a contact; 1/(stiffness·dt²) for a spring."""
    friction: float
    restitution: float
    normal_mass: float
    """The impulse that changes the normal speed by 1 m/s; zero if none can."""
    tangent_mass: float
    """The same in the surface, along its lightest direction."""
    impulse: float
    """On `a`, along the normal. It comes in as the last step's value."""
    rub: Vec3
    """The friction impulse on `a`. It comes in as the last step's value."""
    radius: float
    """Of the body that can roll here; zero between flat faces and for a spring."""
    rolling_friction: float
    twisting_friction: float
    rolling_inertia: float
    twisting_inertia: float
    """The angular impulses that change the relative spin by 1 rad/s; zero if none can."""
    moment: Vec3
    """The angular impulse of rolling and twisting friction on `a`, at first the last step's."""


class Scratch(Record):
    """Room for a solver's own use."""

    first: Vec3
    second: Vec3


class Island(Record):
    """The constraints of one group of bodies that touch each other."""

    movers: Table[Mover]
    """Of the whole world. They come in with the velocities that they would have untouched."""
    constraints: Table[Constraint]
    scratch: Table[Scratch]
    """At least one for each constraint."""
    dt: float
    started_overlapped: bool
    """Some overlap here was not caused by motion, and so should not be turned into speed."""
    keeps_overlap: bool
    """Set this if the solver needs overlap; otherwise the world moves the bodies out of it."""


class Solver(Hook):
    """`solve(state, island)`: set the impulses and add them to the movers' velocities."""

    def __call__(self, island: Island) -> bool:
        """Return False if the budget ran out. The answer must be stable even then."""
        return bool(self.call(island))


@jit
def relative_velocity(a: Mover, b: Mover, at: Constraint) -> Vec3:
    """Return how `a` moves past `b` at a constraint's point."""
    return a.velocity + cross(a.spin, at.arm_a) - b.velocity - cross(b.spin, at.arm_b)


@jit
def velocity_change(mover: Mover, arm: Vec3, impulse: Vec3, seen_at: Vec3) -> Vec3:
    """Return what an impulse at one arm would add to the velocity at another."""
    spin = apply(mover.inverse_inertia, cross(arm, impulse))
    return hadamard(mover.inverse_mass, impulse) + cross(spin, seen_at)


@jit
def exchange_impulse(a: Mover, b: Mover, at: Constraint, impulse: Vec3) -> None:
    """Give `a` an impulse at a constraint's point, and `b` the opposite."""
    a.velocity += hadamard(a.inverse_mass, impulse)
    a.spin += apply(a.inverse_inertia, cross(at.arm_a, impulse))
    if not b.fixed:
        b.velocity -= hadamard(b.inverse_mass, impulse)
        b.spin -= apply(b.inverse_inertia, cross(at.arm_b, impulse))


@jit
def exchange_moment(a: Mover, b: Mover, moment: Vec3) -> None:
    """Give `a` an angular impulse, and `b` the opposite."""
    a.spin += apply(a.inverse_inertia, moment)
    if not b.fixed:
        b.spin -= apply(b.inverse_inertia, moment)


@jit
def apply_impulses(island: Island, share: float) -> None:
    """Add a share of every constraint's impulse, rub and moment to the movers' velocities."""
    for at in island.constraints:
        a, b = island.movers[at.a], island.movers[at.b]
        exchange_impulse(a, b, at, (at.normal * at.impulse + at.rub) * share)
        if at.radius > 0.0:
            exchange_moment(a, b, at.moment * share)


@jit
def moment_arms(at: Constraint) -> tuple[float, float]:
    """Return the largest rolling and twisting torques for each newton of load.

    Neither coefficient counts for more than the sliding one, so a slippery body turns freely.
    """
    rolling, twisting = at.rolling_friction, at.twisting_friction
    return min(rolling, at.friction) * at.radius, min(twisting, at.friction) * at.radius


@jit
def tangential(vector: Vec3, normal: Vec3) -> Vec3:
    """Return the part of a vector that lies in the surface."""
    return vector - normal * dot(vector, normal)
