"""Points a Python environment that holds DHVE and the ROS wheels at its own ROS.

Installed as `_dhve_environment` and run by `dhve.pth` whenever that Python starts, so it imports
next to nothing. The wheels' own .pth file sorts later, and restarts Python with what is set here.
"""

import os
import sys

_PACKAGES = "share/ament_index/resource_index/packages"
_WHEELS_READY = "_ROS_WHEELS_BOOTSTRAP_COMPLETE"


def activate() -> None:
    if sys.prefix in _entries("AMENT_PREFIX_PATH"):
        return
    if sys.prefix != sys.base_prefix:  # a system's Python also serves that system's ROS
        _hide_other_ros()
    os.environ["AMENT_PREFIX_PATH"] = os.pathsep.join([*_entries("AMENT_PREFIX_PATH"), sys.prefix])
    # Inherited from a parent in another environment, this would leave our libraries unfound.
    os.environ.pop(_WHEELS_READY, None)


def _hide_other_ros() -> None:
    """Forget a sourced ROS 1 or 2 and the workspaces built on it: libraries do not mix."""
    prefixes = {*_entries("AMENT_PREFIX_PATH"), *_entries("CMAKE_PREFIX_PATH")} - {sys.prefix}
    catkin = _holding(prefixes, ".catkin")
    ament = _holding(prefixes, _PACKAGES) if _holding(prefixes, f"{_PACKAGES}/rcl") else []
    hidden = tuple(os.path.join(prefix, "") for prefix in catkin + ament)
    if not hidden:
        return
    for name in ("AMENT_PREFIX_PATH", "CMAKE_PREFIX_PATH", "LD_LIBRARY_PATH", "PYTHONPATH"):
        kept = [entry for entry in _entries(name) if not f"{entry}/".startswith(hidden)]
        os.environ[name] = os.pathsep.join(kept)
    middleware = os.environ.get("RMW_IMPLEMENTATION")
    if middleware and not _holding({sys.prefix}, f"{_PACKAGES}/{middleware}"):
        del os.environ["RMW_IMPLEMENTATION"]


def _entries(variable: str) -> list[str]:
    return [entry for entry in os.environ.get(variable, "").split(os.pathsep) if entry]


def _holding(prefixes: set[str], marker: str) -> list[str]:
    return [prefix for prefix in prefixes if os.path.exists(os.path.join(prefix, marker))]
