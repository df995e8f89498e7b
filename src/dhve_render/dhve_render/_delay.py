"""Apply delay compensation to the movable body that a site's user pushes."""

from dhve_core.jit import jit
from dhve_core.messages.world import NO_BODY
from dhve_core.vectors import ZERO, Vec3, dot, limit_norm, norm, unit
from dhve_interp.compensation import Compensation, relief
from dhve_physics.proxy.motion import Proxy
from dhve_physics.world import velocity_at
from dhve_render._site import Site


@jit
def _pushed(site: Site, proxy: Proxy) -> tuple[int, Vec3]:
    """Return the movable body that bears the most, and the force on it."""
    report, bodies = site.report, site.world.bodies
    if not proxy.placed:  # A tool: only its whole force is known.
        body = report.held_body if report.touched_body == NO_BODY else report.touched_body
        return (body if body != NO_BODY and bodies[body].movable else NO_BODY), -report.force
    body, deepest, push = NO_BODY, 0.0, ZERO
    for contact in proxy.nearby.contacts:
        if bodies[contact.body].movable and contact.depth > deepest:
            body, deepest = contact.body, contact.depth
    for contact in proxy.nearby.contacts:
        if contact.body == body:
            push += contact.force
    return body, push


@jit
def compensate_delay(compensation: Compensation, site: Site, proxy: Proxy, dt: float) -> None:
    """Lighten the report's force and torque. Its stiffness stays, for the server to push with."""
    if compensation.share * compensation.round_trip == 0.0:
        return
    report = site.report
    body, push = _pushed(site, proxy)
    velocity = ZERO
    if body == NO_BODY:
        push = ZERO
    else:
        velocity = velocity_at(site.world.bodies[body], report.proxy.position)
    whole = norm(report.force)
    lift = relief(compensation, push, report.stiffness, velocity, report.linear_velocity, dt)
    # Damping may have taken most of the spring's force already, and a contact must never pull.
    report.force += limit_norm(lift, max(-dot(report.force, unit(lift)), 0.0))
    if norm(report.force) < whole:
        report.torque *= norm(report.force) / whole
