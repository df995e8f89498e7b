"""Tell what kind of file a user has, and have its own reader say how it reads."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dhve_bringup.arguments import SceneArguments, TraceArguments
from dhve_core.errors import InputError
from dhve_core.tables import read_table
from dhve_core.yaml_files import read_yaml
from dhve_haptic_driver.traces import inspect_trace, is_hand_trace
from dhve_netem.delay_traces import delay_column, describe_delays
from dhve_netem.profiles import PRESETS, Profile, describe_profile
from dhve_physics.mesh_files import MESH_SUFFIXES, describe_mesh
from dhve_physics.scene import Scene
from dhve_physics.scene_document import describe_scene
from dhve_store.bags.reading import Bag, is_bag


class _Arguments(TraceArguments, SceneArguments):
    pass


def _is_profile(path: Path) -> bool:
    data = read_yaml(path).data
    keys = set(data) if isinstance(data, dict) else set()
    return len(keys & {*Profile.model_fields}) > len(keys & {*Scene.model_fields})


def inspect_file(file: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Describe a file, or a shipped scene or network, or raise `InputError`."""
    arguments = _Arguments.checked(given, "inspect")
    path = Path(file).expanduser()
    suffix = path.suffix.lower()
    if is_bag(path):
        return Bag(path).describe()
    if suffix in MESH_SUFFIXES:
        return describe_mesh(file, arguments.mesh_units or "")
    if suffix in (".yaml", ".yml"):
        return describe_profile(file) if _is_profile(path) else describe_scene(file)
    if not path.exists() and file.isidentifier():
        return describe_profile(file) if file in PRESETS else describe_scene(file)
    table = read_table(path, samples=True)
    if not is_hand_trace(table):
        if delay_column(table) is None:
            raise InputError(
                f"{path}: neither a hand trace nor delays; name columns x, y and z, "
                "or one column delay, latency or rtt"
            )
        return describe_delays(path)
    trace = arguments.trace_scale or 0.0, arguments.trace_columns or ""
    return inspect_trace(path, *trace, arguments.trace_time_units or "")
