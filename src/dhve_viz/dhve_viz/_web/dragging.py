"""Turn a mouse's drag into a motion in the world: level, or with Shift upright."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dhve_viz._page import Page
from dhve_viz._web.canvas import Canvas
from dhve_viz.shapes import Vector

# Seen from flatter than this, a pixel would be a great way across a level plane.
_FLATTEST = 0.15
_FARTHEST_RADII = 20.0


class Drag:
    """Calls back with the phase and the way come since the start, in metres."""

    def __init__(self, page: Page, canvas: Canvas, moved: Callable[[str, Vector], None]) -> None:
        self._page, self._canvas, self._moved = page, canvas, moved
        self._start = np.zeros(3)
        self._client: int | None = None

    def attach(self, node: Any) -> None:
        for modifier in (None, "shift"):
            node.on_drag("left", modifier=modifier)(self._page.later(self._follow))

    def _follow(self, event: Any) -> None:
        pointer = np.array(event.end_position, float)
        if event.phase == "start" and self._client is None and np.isfinite(pointer).all():
            self._client, self._start = event.client_id, pointer
        if event.client_id != self._client:
            return
        if event.phase == "end":
            self._client = None
        way = self._way(np.array(event.client.camera.position), pointer, bool(event.modifier))
        self._moved(event.phase, self._canvas.in_world(way))

    def _way(self, eye: np.ndarray, pointer: np.ndarray, upright: bool) -> np.ndarray:
        ray, way = pointer - eye, pointer - self._start
        if upright:
            way[:2] = 0
        elif abs(ray[2]) > _FLATTEST * np.linalg.norm(ray):
            reach = (self._start[2] - eye[2]) / ray[2]
            way = eye + ray * reach - self._start if reach > 0 else way
        if not upright:
            way[2] = 0
        return np.asarray(np.clip(np.nan_to_num(way), -_FARTHEST_RADII, _FARTHEST_RADII))
