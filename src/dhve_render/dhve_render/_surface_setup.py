"""Decide whether a scene needs bump and effects, so that a plain one compiles none of them."""

from dhve_core.records import Table
from dhve_physics.building import build_effects, build_primitive
from dhve_physics.proxy.motion import Proxy
from dhve_physics.proxy.nearby import Nearby
from dhve_physics.scene import Scene
from dhve_physics.world import NO_BUMP, World
from dhve_render._surfaces import Anchor, Field, Surfaces, add_surface_forces
from dhve_render.site import Mode


def surface_mode(scene: Scene, world: World, proxy: Proxy) -> Mode | None:
    materials = [world.materials[body.material] for body in world.bodies]
    if not scene.fields and not any(m.has_effects or m.bump.method != NO_BUMP for m in materials):
        return None
    fields = [
        Field(
            shape=build_primitive(field.shape),
            centre=field.position,
            effects=build_effects(field.effects),
        )
        for field in scene.fields
    ]
    surfaces = Surfaces(
        proxy=proxy,
        anchors=Table.filled(Anchor, len(materials)),
        magnets=Table.of(int, [at for at, m in enumerate(materials) if m.effects.magnet_force]),
        fields=Table.of(Field, fields),
        search=Nearby(),
    )
    return Mode(add_surface_forces, surfaces)
