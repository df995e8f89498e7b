"""The ROS message objects of the driver's slow topics."""

import importlib
from typing import Any

from dhve_core.errors import InputError

STRING = "std_msgs/msg/String"


def message(ros_type: str, **fields: Any) -> Any:
    package, _, name = ros_type.split("/")
    try:
        return getattr(importlib.import_module(f"{package}.msg"), name)(**fields)
    except (ImportError, AttributeError):
        raise InputError(f"no ROS type '{ros_type}'; source the workspace that has it") from None


def string(text: str) -> Any:
    return message(STRING, data=text)
