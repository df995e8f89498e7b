"""`joy`: a gamepad or SpaceMouse, through any `sensor_msgs/Joy` topic. Its axes set speeds."""

import math

from pydantic import Field

from dhve_core.jit import jit
from dhve_core.messages.standard import Joy
from dhve_core.paths import Spec
from dhve_core.records import Record, Table
from dhve_core.tick import Tick
from dhve_core.vectors import ZERO, Vec3, clamp, hadamard
from dhve_haptic_driver import channels
from dhve_haptic_driver.channels import Read, Reading
from dhve_haptic_driver.device import Capabilities, Device, Setup
from dhve_haptic_driver.devices._adapters import take_joy_buttons

_EASING_S = 0.03
_Axes = tuple[int, int, int]
_Speeds = tuple[float, float, float]


class JoyOptions(Spec):
    """The defaults suit a gamepad's two sticks. An axis of -1 is unused."""

    topic: str = "/joy"
    linear_axes: _Axes = (1, 0, 4)
    angular_axes: _Axes = (-1, -1, 3)
    linear_speeds: _Speeds = (0.1, 0.1, 0.1)
    """At full tilt, in m/s; a negative one turns its axis round."""
    angular_speeds: _Speeds = (1.5, 1.5, 1.5)
    deadband: float = Field(default=0.05, ge=0, lt=1)
    timeout: float = Field(default=0.5, gt=0, le=1e6)
    """After this much silence the sticks count as centred and the buttons as released."""


class Sticks(Record):
    """Speeds that a person sets in steps, and that the device eases into."""

    linear: Vec3
    angular: Vec3
    until: float = -math.inf


@jit
def ease_speeds(sticks: Sticks, tick: Tick, reading: Reading) -> None:
    """Bring the reading's velocities towards the sticks' speeds, or to rest once they expire."""
    held, share = tick.time < sticks.until, tick.dt / (_EASING_S + tick.dt)
    reading.linear_velocity += ((sticks.linear if held else ZERO) - reading.linear_velocity) * share
    spin = sticks.angular if held else ZERO
    reading.angular_velocity += (spin - reading.angular_velocity) * share


class _Pad(Record):
    inbox: Table[Joy]
    axes: Table[int]
    linear_speeds: Vec3
    angular_speeds: Vec3
    deadband: float
    timeout: float
    sticks: Sticks


@jit
def _tilt(pad: _Pad, message: Joy, index: int) -> float:
    axis = pad.axes[index]
    tilt = clamp(float(message.axes[axis]), -1.0, 1.0) if 0 <= axis < len(message.axes) else 0.0
    return (tilt - clamp(tilt, -pad.deadband, pad.deadband)) / (1 - pad.deadband)


@jit
def _tilts(pad: _Pad, message: Joy, first: int) -> Vec3:
    x, y = _tilt(pad, message, first), _tilt(pad, message, first + 1)
    return Vec3(x, y, _tilt(pad, message, first + 2))


@jit
def _read(pad: _Pad, tick: Tick, reading: Reading) -> None:
    for message in pad.inbox:
        pad.sticks.linear = hadamard(_tilts(pad, message, 0), pad.linear_speeds)
        pad.sticks.angular = hadamard(_tilts(pad, message, 3), pad.angular_speeds)
        pad.sticks.until = tick.time + pad.timeout
    take_joy_buttons(pad.inbox, reading)
    if tick.time >= pad.sticks.until:
        for index in range(len(reading.buttons)):
            reading.buttons[index] = 0
    ease_speeds(pad.sticks, tick, reading)


class JoyDevice(Device):
    """Passes on as many buttons as the messages have."""

    def build(self, setup: Setup) -> None:
        options = setup.options(JoyOptions)
        self._topic = setup.node.place.resolve(options.topic)
        self.state = _Pad(
            inbox=setup.subscribe(options.topic, Joy),
            axes=Table.of(int, (*options.linear_axes, *options.angular_axes)),
            linear_speeds=options.linear_speeds,
            angular_speeds=options.angular_speeds,
            deadband=options.deadband,
            timeout=options.timeout,
        )
        self.capabilities = Capabilities(
            self._topic, inputs=channels.LINEAR_VELOCITY | channels.ANGULAR_VELOCITY
        )
        self.read = Read(_read, self.state)
        self._polls = 0

    def poll(self) -> None:
        self._polls += 1

    def problem(self) -> str:
        if self._polls > 30 and self.state.sticks.until == -math.inf:
            return f"nothing has come on {self._topic}; start joy_node, or set the option topic"
        return ""
