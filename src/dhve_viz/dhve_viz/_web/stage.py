"""Lights, camera and the ground. The page's unit is the scene's radius."""

import math
from typing import Any

import numpy as np

from dhve_viz._page import Page

_TOWARDS_EYE = np.array([0.07, -0.865, 0.497])
# Narrow, so that a cube does not hide the users at its sides.
_FIELD_OF_VIEW = 0.42
_ROOM_ACROSS, _ROOM_UP = 1.3, 2.1
_GROUND_RADII = 5.0


def light(page: Page) -> None:
    scene = page.scene
    scene.configure_environment_map(None)
    scene.configure_default_lights(False, cast_shadow=False)
    scene.add_light_ambient("/ambient", intensity=1.1)
    scene.add_light_directional(
        "/key", intensity=2.6, position=(-1.0, -1.6, 3.0), cast_shadow=page.shadows
    )
    scene.add_light_directional("/fill", intensity=0.5, position=(3.0, -1.0, 0.5))


def aim_cameras(page: Page, centre: Any, half_extents: Any) -> None:
    wide, deep, high = half_extents
    up = deep * _TOWARDS_EYE[2] - high * _TOWARDS_EYE[1]
    distance = max(_ROOM_ACROSS * wide, _ROOM_UP * up, 1.0) / math.tan(_FIELD_OF_VIEW / 2)
    cameras: list[Any] = [client.camera for client in page.server.get_clients().values()]
    for camera in (page.server.initial_camera, *cameras):
        camera.position, camera.look_at = centre + distance * _TOWARDS_EYE, centre
        camera.fov = _FIELD_OF_VIEW


def add_ground(page: Page, name: str, zoom: float, colour: Any, reach: float, **pose: Any) -> Any:
    """Draw a plane as a grid of a round size, which fades out `reach` or more from its origin."""
    cell = zoom * 10 ** round(math.log10(0.15 / zoom))
    reach = max(reach, _GROUND_RADII)
    return page.scene.add_grid(
        name,
        2 * reach,
        2 * reach,
        cell_size=cell,
        section_size=5 * cell,
        cell_color=(0.92 * np.array(colour)).astype(np.uint8),
        section_color=(0.8 * np.array(colour)).astype(np.uint8),
        cell_thickness=0.7,
        section_thickness=1.0,
        fade_from="origin",
        fade_distance=reach,
        plane_color=colour,
        plane_opacity=0.6,
        shadow_opacity=0.22,
        **pose,
    )
