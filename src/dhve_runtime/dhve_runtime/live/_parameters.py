"""Show a node's parameters to ROS, with their descriptions and ranges."""

import sys
import typing
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)

from dhve_core.errors import InputError
from dhve_runtime.parameters import Parameters

_Parameters = TypeVar("_Parameters", bound=Parameters)
_OF_EVERY_NODE = {"use_sim_time", "start_type_description_service"}


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _descriptor(parameters: Parameters, name: str) -> ParameterDescriptor:
    field = type(parameters).model_fields[name]
    descriptor = ParameterDescriptor(
        description=field.description or "",
        read_only=not parameters.is_tunable(name),
        # So that `50` is as good as `50.0`; the model checks the type.
        dynamic_typing=True,
    )
    if typing.get_origin(field.annotation) is typing.Literal:
        choices = ", ".join(map(str, typing.get_args(field.annotation)))
        descriptor.additional_constraints = f"one of {choices}"
    limits = {
        key: getattr(limit, key)
        for limit in field.metadata
        for key in ("ge", "gt", "le", "lt")
        if hasattr(limit, key)
    }
    number = type(getattr(parameters, name))
    if limits and number in (int, float):
        widest = sys.maxsize if number is int else sys.float_info.max
        low = number(limits.get("ge", limits.get("gt", -widest)))
        high = number(limits.get("le", limits.get("lt", widest)))
        if number is int:
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor


def declare_parameters(
    ros_node: Any,
    parameter_class: type[_Parameters],
    given: Mapping[str, Any],
    in_process: Collection[str] = (),
) -> _Parameters:
    """Validate `given` under whatever ROS arguments set, and declare the outcome.

    A bare `-p name:=value` reaches every node of a process, so names `in_process` are no mistake.
    """
    overrides = {
        name: _plain(parameter.value)
        for name, parameter in ros_node.get_parameters_by_prefix("").items()
        if name not in _OF_EVERY_NODE
    }
    for name in overrides:
        ros_node.undeclare_parameter(name)
    for name in set(in_process) - parameter_class.model_fields.keys():
        overrides.pop(name, None)
    place = ros_node.get_fully_qualified_name()
    parameters = parameter_class.checked({**given, **overrides}, place)
    for name, value in parameters.model_dump(mode="json").items():
        ros_node.declare_parameter(name, value, _descriptor(parameters, name), ignore_override=True)
    return parameters


def forward_changes(ros_node: Any, change: Callable[[Mapping[str, Any]], None]) -> None:
    """Let `ros2 param set` reach a node, and tell the caller why if it refuses."""

    def on_set(requested: list[Any]) -> SetParametersResult:
        try:
            change({p.name: _plain(p.value) for p in requested if p.name not in _OF_EVERY_NODE})
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    ros_node.add_on_set_parameters_callback(on_set)
