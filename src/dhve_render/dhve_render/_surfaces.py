"""Add bump, the bodies' effects and the fields to the sphere proxy's force."""

from dhve_core.jit import jit
from dhve_core.records import Record, Ref, Table
from dhve_core.rotations import ORIGIN, Pose, to_local, to_parent
from dhve_core.tick import Tick
from dhve_core.vectors import UNIT_Z, ZERO, Vec3, clamp, dot
from dhve_physics.proxy.motion import Proxy
from dhve_physics.proxy.nearby import Contact, Nearby, begin_search, search_body, signed_distance
from dhve_physics.world import Effects, Shape, velocity_at
from dhve_render.bump import bump_force
from dhve_render.effects import magnet_pull, stick_slip_force, vibration, viscous_force
from dhve_render.site import Site

# Effects fade in over this depth, so that they start without a step.
_FADE = 0.001


class Anchor(Record):
    """Where the device stuck, in a body's or a field's frame."""

    point: Vec3
    last_tick: int = -2


class Field(Record):
    shape: Shape
    centre: Vec3
    effects: Effects
    anchor: Anchor


class Surfaces(Record):
    proxy: Proxy
    anchors: Table[Anchor]
    """By body."""
    magnets: Table[int]
    fields: Table[Field]
    search: Ref[Nearby]
    ticks: int


@jit
def _stuck(
    anchor: Anchor, effects: Effects, frame: Pose, normal: Vec3, site: Site, ticks: int
) -> Vec3:
    device = site.report.device.position
    stretch = device - to_parent(frame, anchor.point)
    force, torn = stick_slip_force(
        effects, stretch - normal * dot(normal, stretch), site.most_stiffness
    )
    if torn or anchor.last_tick < ticks - 1 or site.resumed:
        anchor.point, force = to_local(frame, device), ZERO
    anchor.last_tick = ticks
    return force


@jit
def _contact_force(surfaces: Surfaces, site: Site, contact: Contact, time: float) -> Vec3:
    body, stiffness = site.world.bodies[contact.body], surfaces.proxy.stiffness
    material, normal = site.world.materials[body.material], contact.smooth_normal
    load = stiffness * contact.depth
    force = bump_force(material.bump, body.pose, contact.point, normal, load, stiffness)
    if not material.has_effects:
        return force
    effects, velocity = material.effects, site.report.linear_velocity
    sliding = velocity - velocity_at(body, contact.point)
    added = viscous_force(effects, sliding - normal * dot(normal, sliding), site.most_damping)
    added += _stuck(
        surfaces.anchors[contact.body], effects, body.pose, normal, site, surfaces.ticks
    )
    added += normal * vibration(effects, time)
    return force + added * (contact.share * min(contact.depth / contact.share / _FADE, 1.0))


@jit
def _magnet_force(surfaces: Surfaces, site: Site, index: int) -> Vec3:
    proxy, search = surfaces.proxy, surfaces.search
    effects = site.world.materials[site.world.bodies[index].material].effects
    begin_search(search, 0.0, proxy.radius + effects.magnet_distance)
    search.nearest_normal = ZERO
    search_body(search, site.world, proxy.meshes, index, proxy.position)
    gap = search.horizon - proxy.radius
    return search.nearest_normal * -magnet_pull(effects, gap, site.most_stiffness)


@jit
def _field_force(field: Field, site: Site, time: float, ticks: int) -> Vec3:
    report, effects = site.report, field.effects
    distance, outwards = signed_distance(field.shape, report.device.position - field.centre)
    pull = magnet_pull(effects, abs(distance), site.most_stiffness)
    force = outwards * (-pull if distance > 0 else pull)
    if distance < 0:
        added = viscous_force(effects, report.linear_velocity, site.most_damping)
        added += _stuck(field.anchor, effects, ORIGIN, ZERO, site, ticks)
        force += (added + UNIT_Z * vibration(effects, time)) * clamp(-distance / _FADE, 0.0, 1.0)
    return force


@jit
def add_surface_forces(surfaces: Surfaces, site: Site, tick: Tick) -> bool:
    surfaces.ticks += 1
    report = site.report
    for contact in surfaces.proxy.nearby.contacts:
        if contact.depth > 0:
            report.force += _contact_force(surfaces, site, contact, tick.time)
    for index in surfaces.magnets:
        if not surfaces.proxy.passing[index]:
            report.force += _magnet_force(surfaces, site, index)
    for field in surfaces.fields:
        report.force += _field_force(field, site, tick.time, surfaces.ticks)
    return True
