"""A scene of any size: cubes on a grid, each user pushing one of them to and fro."""

import math
from pathlib import Path
from typing import Any

import yaml

_SPACING, _SIDE, _STROKE = 0.15, 0.04, 0.03


def _user(x: float, y: float, period_s: float) -> dict[str, Any]:
    """Push the cube along x, go over it, and push it back."""
    low, high, clear = _SIDE / 2, 0.06, _SIDE / 2 + 0.008
    stops = [(-clear, low), (_STROKE - _SIDE / 2, low), (-clear, high), (clear + _STROKE, high)]
    stops += [(clear + _STROKE, low), (_SIDE / 2, low), (clear + _STROKE, high), (-clear, high)]
    shares = [0, 0.3, 0.37, 0.44, 0.5, 0.8, 0.87, 0.94, 1]
    waypoints = [
        {"time": share * period_s, "position": [x + along, y, z]}
        for share, (along, z) in zip(shares, [*stops, stops[0]], strict=True)
    ]
    return {"device_pose": [x, y, 0.04], "hand": {"path": {"waypoints": waypoints, "loop": True}}}


def write_crowd(folder: Path, users: int, bodies: int, *, pushing: bool = True) -> str:
    """Write the scene and return its path. Users who are not `pushing` hover over their cubes."""
    across = math.ceil(math.sqrt(max(bodies, users)))
    places = [(_SPACING * (n % across), _SPACING * (n // across)) for n in range(across**2)]
    cube = {
        "shape": {"type": "box", "size": [_SIDE] * 3},
        "mass": 0.25,
        "damping": 2,
        "lock_rotation": "xyz",
    }
    scene = {
        "materials": {"default": {"stiffness": 300, "friction": 0.2}},
        "bodies": [
            {"name": "table", "shape": {"type": "plane"}},
            *(
                {"name": f"cube{n}", "position": [x, y, _SIDE / 2], **cube}
                for n, (x, y) in enumerate(places[:bodies])
            ),
        ],
        "users": [
            _user(x, y, 4 + 0.1 * (n % 10)) if pushing else {"device_pose": [x, y, 0.08]}
            for n, (x, y) in enumerate(places[:users])
        ],
    }
    path = folder / f"crowd_{users}_{bodies}.yaml"
    path.write_text(yaml.dump(scene, Dumper=_WithoutAliases))
    return str(path)


class _WithoutAliases(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True
