"""Draw shapes in viser. Geometry is sent once; after that only what changed."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from dhve_physics.geometry import Geometry
from dhve_viz._web.solids import bump_glb, unit_solid
from dhve_viz.page import Page
from dhve_viz.scenery import BODIES, Scenery
from dhve_viz.shapes import Colour, Key, Kind, Quaternion, Shape, Vector

_SOLIDS = (Kind.BOX, Kind.SPHERE, Kind.CYLINDER, Kind.ARROW, Kind.MESH)
_EYE = np.array([0.75, -2.9, 1.75])
_FIELD_OF_VIEW = 0.8
_SHADOWS_UP_TO_FACES = 200_000


def wxyz(orientation: Quaternion) -> Quaternion:
    return orientation[3], *orientation[:3]


def rgb(colour: Colour) -> tuple[int, int, int]:
    red, green, blue = (min(max(round(255 * part), 0), 255) for part in colour[:3])
    return red, green, blue


def _opacity(colour: Colour) -> float | None:
    return None if colour[3] > 0.995 else colour[3]


def _substance(shape: Shape) -> tuple[Any, ...]:
    """Return what cannot be changed in a node that is drawn."""
    if shape.kind in _SOLIDS:
        return shape.kind, shape.mesh
    return shape.kind, shape.text, shape.size, shape.colour


class Canvas:
    """The page's unit is the scene's radius, which suits viser's lights, shadows and camera."""

    def __init__(self, page: Page, on_body: Callable[[int, Any], None]) -> None:
        """`on_body` gets the index and node of each body that is made."""
        self._page, self._on_body = page, on_body
        self.scenery, self.zoom = Scenery(), 1.0
        self._drawn: dict[Key, tuple[Shape, Any]] = {}
        self._hidden: dict[Key, tuple[Shape, Any]] = {}
        self._names = itertools.count()
        page.scene.configure_environment_map(None)
        page.scene.configure_default_lights(True, cast_shadow=True)
        page.scene.add_light_hemisphere("/sky", ground_color=(150, 150, 160), intensity=1.3)
        page.scene.add_light_directional("/fill", intensity=0.5, position=(3.0, -4.0, 1.0))
        self.change_scene(self.scenery)

    def change_scene(self, scenery: Scenery, *, aim: bool = True) -> None:
        """Remove everything. With `aim`, also fit the camera to the scene."""
        for _, node in (*self._drawn.values(), *self._hidden.values()):
            node.remove()
        self._drawn, self._hidden, self.scenery = {}, {}, scenery
        if not aim:
            return
        self.zoom = 1 / scenery.radius
        centre, server = np.array(self.on_page(scenery.centre)), self._page.server
        cameras: list[Any] = [client.camera for client in server.get_clients().values()]
        for camera in (server.initial_camera, *cameras):
            camera.position, camera.look_at = centre + 1.25 * _EYE, centre
            camera.fov = _FIELD_OF_VIEW

    def on_page(self, point: Vector) -> Vector:
        return point[0] * self.zoom, point[1] * self.zoom, point[2] * self.zoom

    def in_world(self, point: Any) -> Vector:
        x, y, z = (float(part) / self.zoom for part in point)
        return x, y, z

    def show(self, key: Key, shape: Shape | None) -> None:
        """Draw a shape, or with None take it away."""
        node: Any
        old, node = self._drawn.pop(key, None) or self._hidden.pop(key, None) or (None, None)
        if old and not shape and old.kind in _SOLIDS:
            # Ghosts and arrows come and go, and a ghost may have a million triangles.
            node.visible, self._hidden[key] = False, (old, node)
            return
        if old and (not shape or _substance(old) != _substance(shape)):
            node.remove()
            old = None
        if shape and not old:
            node = self._make(shape)
        elif shape and old:
            self._change(node, old, shape)
        if shape and node:
            self._drawn[key] = shape, node

    def _change(self, node: Any, old: Shape, new: Shape) -> None:
        node.visible = True
        if new.position != old.position:
            node.position = self.on_page(new.position)
        if new.orientation != old.orientation:
            node.wxyz = wxyz(new.orientation)
        if new.points != old.points:
            self._change_points(node, new)
        if new.kind in _SOLIDS and not hasattr(node, "glb_data"):
            if new.size != old.size:
                node.scale = self.on_page(new.size)
            if new.colour != old.colour:
                node.color, node.opacity = rgb(new.colour), _opacity(new.colour)

    def _change_points(self, node: Any, shape: Shape) -> None:
        points = self._points(shape)
        if shape.kind == Kind.TRIANGLES:
            node.vertices, node.faces = points, _soup(points)
        elif shape.kind not in _SOLIDS:
            node.points = points

    def _points(self, shape: Shape) -> np.ndarray:
        points = np.array(shape.points, np.float32).reshape(-1, 3) * np.float32(self.zoom)
        if shape.kind == Kind.LINE_STRIP:
            return np.stack([points[:-1], points[1:]], axis=1)
        return points.reshape(-1, 2, 3) if shape.kind == Kind.LINE_LIST else points

    def _make(self, shape: Shape) -> Any:
        scene, name = self._page.scene, f"/shapes/{next(self._names)}"
        pose: Any = {"position": self.on_page(shape.position), "wxyz": wxyz(shape.orientation)}
        colour, width = rgb(shape.colour), shape.size[0] * self.zoom
        if shape.kind in _SOLIDS:
            node = self._solid(name, shape, pose)
            if node and shape.group == BODIES:
                self._on_body(shape.id, node)
            return node
        if shape.kind == Kind.TEXT:
            return scene.add_label(name, shape.text, anchor="bottom-center", **pose)
        points = self._points(shape)
        if shape.kind == Kind.DOTS:
            style: Any = {"point_shape": "circle", "precision": "float32"}
            return scene.add_point_cloud(name, points, colour, point_size=width, **style, **pose)
        if shape.kind == Kind.TRIANGLES:
            look: Any = {"color": colour, "opacity": _opacity(shape.colour), "scale": shape.size}
            return scene.add_mesh_simple(name, points, _soup(points), side="double", **look, **pose)
        return scene.add_line_segments(name, points, colour, thickness=width, **pose)

    def _solid(self, name: str, shape: Shape, pose: Any) -> Any:
        is_mesh = shape.kind == Kind.MESH
        geometry = self.scenery.meshes.get(shape.mesh) if is_mesh else unit_solid(shape.kind)
        if not geometry:
            return None
        if glb := self._bumped(shape, geometry):
            return self._page.scene.add_glb(name, glb, scale=self.zoom, **pose)
        faces = len(geometry.faces)
        return self._page.scene.add_mesh_simple(
            name,
            geometry.vertices,
            geometry.faces,
            scale=self.on_page(shape.size),
            color=rgb(shape.colour),
            opacity=_opacity(shape.colour),
            flat_shading=shape.kind not in (Kind.SPHERE, Kind.CYLINDER),
            side="double" if is_mesh else "front",
            cast_shadow=shape.colour[3] > 0.5 and faces <= _SHADOWS_UP_TO_FACES,
            **pose,
        )

    def _bumped(self, shape: Shape, geometry: Geometry) -> bytes | None:
        scene = self.scenery.scene
        if shape.group != BODIES or not 0 <= shape.id < len(scene.bodies):
            return None
        material = scene.bodies[shape.id].material
        if not (bump := scene.all_materials[material].bump):
            return None
        sized = Geometry(geometry.vertices * shape.size, geometry.faces)
        return bump_glb(sized, bump, self.scenery.document.height_maps[material], shape.colour)


def _soup(points: np.ndarray) -> np.ndarray:
    return np.arange(len(points), dtype=np.uint32).reshape(-1, 3)
