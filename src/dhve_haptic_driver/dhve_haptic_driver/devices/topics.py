"""`topics`: any pose-in, wrench-out pair of topics, such as another driver's."""

import math
from typing import Any, ClassVar, Literal

from pydantic import Field

from dhve_core.errors import InputError, unknown_name
from dhve_core.messages.standard import Joy, PoseStamped, WrenchStamped
from dhve_core.paths import Spec
from dhve_core.rotations import Pose, Quat, inverse, normalised, rotate
from dhve_core.vectors import Vec3
from dhve_haptic_driver import channels
from dhve_haptic_driver.channels import Read, Write
from dhve_haptic_driver.device import Capabilities, Device, Limits, Setup
from dhve_haptic_driver.devices import _adapters
from dhve_haptic_driver.devices._adapters import GiveWrench, TakeButtons, TakePose
from dhve_haptic_driver.devices._pair import Pair, read_pair, write_pair


class TopicOptions(Spec):
    """The `device_options` of `topics`. docs/devices.md describes each."""

    pose_topic: str = "device/measured_cp"
    pose_type: str = PoseStamped.ROS_TYPE
    wrench_topic: str = "device/servo_cf"
    wrench_type: str = WrenchStamped.ROS_TYPE
    buttons_topic: str = "device/buttons"
    buttons_type: str = Joy.ROS_TYPE
    buttons: int = Field(default=2, ge=0, le=channels.MOST_BUTTONS)
    frame: Literal["device", "world"] = "device"
    rotation: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 1.0)
    centre: tuple[float, float, float] = (0.0, 0.0, 0.0)
    metres_per_unit: float = Field(default=1.0, gt=0, le=1e3)
    timeout: float = Field(default=0.05, ge=0, le=1e3)
    max_age: float = Field(default=0.05, ge=0, le=1e3)
    smoothing: float | None = Field(default=None, ge=0, le=10)
    glide_speed: float = Field(default=1.0, gt=0, le=100)
    limits: Limits = Field(default_factory=Limits)


class PointerOptions(TopicOptions):
    """Defaults for a source with no motors, which sends world poses only while it is moved."""

    wrench_topic: str = ""
    frame: Literal["device", "world"] = "world"
    timeout: float = Field(default=0.0, ge=0, le=1e3)
    max_age: float = Field(default=0.0, ge=0, le=1e3)


def _adapter(known: _adapters.Adapters, ros_type: str) -> tuple[str, Any, Any]:
    """Find a type by its whole name, or by its last part where that is enough."""
    package, _, name = ros_type.replace("/msg/", "/").rpartition("/")
    for full_name, (record, kernel) in known.items():
        if full_name.endswith(f"/{name}") and full_name.startswith(package):
            return full_name, record, kernel
    raise InputError(f"device_options: {unknown_name('message type', ros_type, known)}")


def _source_frame(setup: Setup, options: TopicOptions) -> tuple[Pose, float]:
    """Return the source's frame in the device's, and the device's metres per unit of it."""
    rotation, centre = normalised(Quat(*options.rotation)), Vec3(*options.centre)
    scale = options.metres_per_unit
    if options.frame == "world":
        rotation, centre = inverse(setup.mount.orientation), setup.mount.position / scale
        scale /= setup.parameters.workspace_scale
    return Pose(-rotate(rotation, centre * scale), rotation), scale


class TopicPair(Device):
    """Follows a pose topic, smoothing a slow one, and sends the limited force to a wrench topic."""

    options_model: ClassVar[type[TopicOptions]] = TopicOptions

    def build(self, setup: Setup) -> None:
        self._options = options = setup.options(self.options_model)
        self._place = setup.node.place
        if options.wrench_topic and not 0 < options.timeout <= 0.5:
            raise InputError("device_options: a device with motors needs a timeout of up to 0.5 s")
        source, scale = _source_frame(setup, options)
        ros_type, record, kernel = _adapter(_adapters.POSES, options.pose_type)
        self.state = Pair(
            take_pose=TakePose(kernel, setup.subscribe(options.pose_topic, record, 1, ros_type)),
            source=source,
            stylus_turns=options.frame == "device",
            metres_per_unit=scale,
            timeout=options.timeout,
            max_age=options.max_age,
            smoothing=-1.0 if options.smoothing is None else options.smoothing,
            # Slowing a device with motors would hide it from the speed cut-out.
            glide_speed=math.inf if options.wrench_topic else options.glide_speed,
        )
        if options.buttons_topic:
            ros_type, record, kernel = _adapter(_adapters.BUTTONS, options.buttons_type)
            inbox = setup.subscribe(options.buttons_topic, record, 1, ros_type)
            self.state.take_buttons = TakeButtons(kernel, inbox)
        self.read = Read(read_pair, self.state)
        outputs = self._add_motors(setup) if options.wrench_topic else 0
        self.capabilities = Capabilities(
            self._place.resolve(options.pose_topic),
            inputs=channels.POSITION | channels.ORIENTATION,
            outputs=outputs,
            buttons=options.buttons,
            limits=options.limits,
        )

    def _add_motors(self, setup: Setup) -> int:
        topic = self._options.wrench_topic
        ros_type, record, kernel = _adapter(_adapters.WRENCHES, self._options.wrench_type)
        no_force = _adapters.Numbers(data=[0.0] * 3) if record is _adapters.Numbers else record()
        outbox = setup.publish(topic, record, ros_type, at_rest=no_force)
        self.state.give_wrench = GiveWrench(kernel, outbox)
        self.write = Write(write_pair, self.state)
        return channels.FORCE | (channels.TORQUE if "Wrench" in ros_type else 0)

    def problem(self) -> str:
        unheard = self.state.heard_at == -math.inf
        if unheard and self.state.dropped:
            return (
                f"the poses on {self.capabilities.name} are old, unstamped or far away; "
                "check the clocks and metres_per_unit, or set the option max_age to 0"
            )
        return ""


class Pointer(TopicPair):
    """`pointer`: a mouse, a tracker or a browser that moves the user without feeling anything."""

    options_model = PointerOptions
