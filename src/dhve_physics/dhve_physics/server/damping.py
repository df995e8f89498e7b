"""The damping of a body in hand, at a server and at a peer. It acts on the body, not the device."""

import math

from dhve_core.jit import jit
from dhve_core.vectors import ZERO, Vec3, norm
from dhve_physics.dynamics.state import Dynamics, add_wrench
from dhve_physics.world import Body

# Less lets the body overshoot a shaking device, and two users excite each other across a delay.
_HOLD_DAMPING_RATIO = 2.0
_PINCH_DAMPING_RATIO = 0.25
# A spring k that acts T late has a damping of −k·T, and up to this much passes with no network.
_LATENCY_S = 0.004
_FRICTION_SHARE = 0.25


@jit
def hold_damping(body: Body, stiffness: float, lever: float) -> tuple[float, float]:
    """Return the linear and the angular damping between a device and the body that it holds."""
    linear = 2 * _HOLD_DAMPING_RATIO * math.sqrt(stiffness * body.mass)
    moment = max(body.inertia.x.x, body.inertia.y.y, body.inertia.z.z)
    return linear, linear * lever * math.sqrt(moment / body.mass)


@jit
def damp_pinch(
    dynamics: Dynamics, index: int, stiffness: float, load: float, hand_velocity: Vec3
) -> None:
    """Damp a body against one of several fingers that press it, as a finger's pad would.

    Pinched, it hangs on friction's springs, which lose nothing until they slip. The damper takes
    a share of what friction can bear, and stands back for the body's own.
    """
    world, motion = dynamics.world, dynamics.motions[index]
    body = world.bodies[index]
    radius = world.shapes[body.shape].radius
    wanted = max(
        2 * _PINCH_DAMPING_RATIO * math.sqrt(stiffness * body.mass), stiffness * _LATENCY_S
    )
    slip = norm(hand_velocity - body.linear_velocity) + radius * norm(body.angular_velocity)
    bearable = _FRICTION_SHARE * world.materials[body.material].static_friction * load
    damping = min(wanted, bearable / max(slip, 1e-9))
    linear = max(damping - body.damping, 0.0)
    motion.drag += linear
    motion.angular_drag += max(damping * radius**2 - body.angular_damping, 0.0)
    add_wrench(dynamics, index, hand_velocity * linear, ZERO)
