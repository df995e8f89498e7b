"""The devices that one driver has built, and which of them are open."""

import contextlib
from typing import Any

from dhve_core.errors import InputError
from dhve_core.plugins import load_plugin, plugin_names
from dhve_haptic_driver._links import NoDevice
from dhve_haptic_driver.device import Device, Setup
from dhve_haptic_driver.parameters import DriverParameters, mapping_in
from dhve_runtime.node import Node
from dhve_runtime.stages import Stage

DETACHED = "none"


class Rack:
    def __init__(self, node: Node[DriverParameters], stages: tuple[Stage, Stage]) -> None:
        """Build the first device and those on standby, while topics can still be declared."""
        parameters = node.parameters
        names = [parameters.device, *parameters.standby.replace(",", " ").split()]
        options = mapping_in(parameters.device_options, f"{node.place.full_name}: device_options")
        by_device = options.keys() <= {*names, *plugin_names("devices")} and all(
            isinstance(each, dict) for each in options.values()
        )
        self._options: dict[str, Any] = options if by_device else {parameters.device: options}
        self._node = node
        self._devices: dict[str, Device] = {}
        self._open: list[Device] = []
        for name in names:
            self.device(name, stages)

    def device(self, name: str, stages: tuple[Stage, Stage] | None = None) -> Device:
        if name not in self._devices:
            factory = NoDevice if name == DETACHED else load_plugin("devices", name)
            setup = Setup(name, self._node, self._options.get(name, {}), stages)
            device = factory(setup) if callable(factory) else None
            if not all(hasattr(device, part) for part in ("capabilities", "read", "open")):
                raise InputError(
                    f"plug-in '{name}' is not a device; "
                    "subclass Device, and set capabilities and read in its build"
                )
            self._devices[name] = device  # type: ignore[assignment]
        return self._devices[name]

    def any_has(self, channel: int) -> bool:
        declared = [device.capabilities for device in self._devices.values()]
        return any((each.inputs | each.outputs) & channel for each in declared)

    def open(self, device: Device) -> None:
        if device not in self._open:
            device.open()
            self._open.append(device)

    def close(self, but: Device | None = None) -> None:
        """Close every open device but one, even if some fail to."""
        with contextlib.ExitStack() as closing:
            for device in self._open:
                if device is not but:
                    closing.callback(device.close)
            self._open = [device for device in self._open if device is but]
