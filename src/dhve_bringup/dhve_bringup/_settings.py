"""Lay parameter files under a topology's parameters, and `node.parameter:=value` over them."""

import dataclasses
import re
import typing
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ament_index_python import get_package_share_path

from dhve_core.errors import InputError, unknown_name
from dhve_core.yaml_files import read_yaml
from dhve_runtime.graph import ExecutorParameters, ProcessSpec
from dhve_runtime.parameters import Parameters

_KEY = "ros__parameters"


@dataclasses.dataclass(frozen=True)
class _Section:
    place: str
    pattern: str
    values: Mapping[str, Any]

    def applies_to(self, full_name: str) -> bool:
        wildcards = {"**": "(/[^/]+)*", "*": "/[^/]+"}
        parts = self.pattern.strip("/").split("/")
        regex = "".join(wildcards.get(part, "/" + re.escape(part)) for part in parts)
        return bool(re.fullmatch(regex, full_name))


def _sections(path: Path, tree: Any, pattern: str = "") -> list[_Section]:
    if not isinstance(tree, dict) or not isinstance(tree.get(_KEY, {}), dict):
        raise InputError(
            f"{path}: {pattern or 'top'}: expected 'NODE: {{{_KEY}: {{name: value}}}}'"
        )
    found = [_Section(f"{path}: {pattern}", pattern, tree[_KEY])] if _KEY in tree else []
    for name, branch in tree.items():
        if name != _KEY:
            found += _sections(path, branch, f"{pattern}/{str(name).strip('/')}")
    return found


def _typed(parameter_class: type[Parameters], name: str, value: Any) -> Any:
    field = parameter_class.model_fields.get(name)
    if field and typing.get_origin(field.annotation) in (list, tuple) and isinstance(value, str):
        return [item.strip() for item in value.strip("[]").split(",") if item.strip()]
    return value


class Settings:
    """The shipped parameter file, the user's, and the dotted arguments."""

    def __init__(self, config: str, dotted: Mapping[str, Any]) -> None:
        files = [get_package_share_path("dhve_bringup") / "config" / "dhve.yaml"]
        files += [Path(config).expanduser()] if config else []
        self._under = [
            section for path in files for section in _sections(path, read_yaml(path).data)
        ]
        self._over = []
        for key, value in dotted.items():
            node, _, name = key.rpartition(".")
            self._over.append(
                _Section(key, f"/**/{node.replace('.', '/').strip('/')}", {name: value})
            )

    def check_names(self, processes: Sequence[ProcessSpec]) -> None:
        """Refuse a dotted argument that names no node."""
        names = [node.full_name for process in processes for node in process.nodes]
        names += [process.executor_name for process in processes]
        for section in self._over:
            if not any(map(section.applies_to, names)):
                short = {name.rpartition("/")[2] for name in names}
                wanted = section.pattern.removeprefix("/**/")
                raise InputError(f"{section.place}: {unknown_name('node', wanted, short)}")

    def applied(self, processes: Sequence[ProcessSpec]) -> list[ProcessSpec]:
        """Return the processes with every parameter settled and checked."""
        return [self._applied_to(process) for process in processes]

    def _applied_to(self, process: ProcessSpec) -> ProcessSpec:
        nodes = [
            dataclasses.replace(
                node,
                parameters=self._settle(
                    node.node_class.parameter_class, node.full_name, node.parameters
                ),
            )
            for node in process.nodes
        ]
        executor = self._settle(ExecutorParameters, process.executor_name, process.executor)
        return dataclasses.replace(process, nodes=nodes, executor=executor)

    def _settle(
        self, parameter_class: type[Parameters], full_name: str, own: Mapping[str, Any]
    ) -> dict[str, Any]:
        values: dict[str, Any] = {}
        places: dict[str, str] = {}
        for section in [*self._under, _Section(full_name, full_name, own), *self._over]:
            if section.applies_to(full_name):
                # As in ROS, a section for every node sets a parameter only where it exists.
                for name, value in section.values.items():
                    if section.pattern != "/**" or name in parameter_class.model_fields:
                        values[name], places[name] = (
                            _typed(parameter_class, name, value),
                            section.place,
                        )
        checked = parameter_class.checked(values, full_name, places)
        return checked.model_dump(mode="json", include=set(values))
