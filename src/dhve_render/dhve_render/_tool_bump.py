"""Bump at each of a tool's contact points."""

from dhve_core.jit import jit
from dhve_core.tick import Tick
from dhve_core.vectors import cross
from dhve_physics.tool import Tool
from dhve_render.bump import bump_force
from dhve_render.site import Site


@jit
def add_tool_bump(tool: Tool, site: Site, _tick: Tick) -> bool:
    report, world, total = site.report, site.world, 0.0
    for contact in tool.contacts:
        total += contact.push
    for contact in tool.contacts:
        body, k = world.bodies[contact.body], report.stiffness
        bump, load, share = (
            world.materials[body.material].bump,
            k * contact.push,
            contact.push / total,
        )
        force = bump_force(bump, body.pose, contact.point, contact.normal, load, k * share)
        report.force += force
        report.torque += cross(contact.point - tool.grip.position, force)
    return True
