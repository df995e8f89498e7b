"""The loop that the solvers are compared in."""

from dhve_core.jit import jit
from dhve_core.vectors import ZERO
from dhve_physics.dynamics.state import Dynamics, add_wrench
from dhve_physics.dynamics.step import step_dynamics


@jit
def step_world(dynamics: Dynamics, steps: int, dt: float, spring: float) -> float:
    """Step with body 0 on a spring from the origin, and return the deepest overlap on the way."""
    deepest = 0.0
    for _ in range(steps):
        if spring:
            add_wrench(dynamics, 0, dynamics.world.bodies[0].pose.position * -spring, ZERO)
        step_dynamics(dynamics, dt)
        for constraint in dynamics.constraints:
            deepest = max(deepest, -constraint.gap)
    return deepest
