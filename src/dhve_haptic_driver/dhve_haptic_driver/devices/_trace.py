"""`trace`: replays a recorded motion, whatever the force. It rests at the last sample."""

import os

from dhve_core.errors import InputError
from dhve_core.jit import jit
from dhve_core.paths import Path, sample_path
from dhve_core.plugins import load_plugin
from dhve_core.records import Record
from dhve_core.tick import Tick
from dhve_haptic_driver import channels
from dhve_haptic_driver.channels import Command, Read, Reading, Write
from dhve_haptic_driver.device import Capabilities, Device, Setup
from dhve_haptic_driver.devices.sim import simulated_limits
from dhve_haptic_driver.traces import TraceOptions, read_trace


class _Replay(Record):
    path: Path
    time: float


@jit
def _read(replay: _Replay, _tick: Tick, reading: Reading) -> None:
    sample = sample_path(replay.path, replay.time)
    reading.pose = sample.pose
    for index in range(len(reading.buttons)):
        reading.buttons[index] = sample.buttons >> index & 1


@jit
def _advance(replay: _Replay, tick: Tick, _command: Command) -> None:
    replay.time += tick.dt


class Trace(Device):
    """Plays the driver's `trace` parameter."""

    def build(self, setup: Setup) -> None:
        given = setup.parameters
        if not given.trace:
            raise InputError("the device 'trace' has nothing to play; give trace:=FILE")
        file = os.path.expanduser(given.trace)
        if os.path.isdir(file) or file.endswith((".mcap", ".db3")):
            vars(self).update(vars(load_plugin("devices", "bag")(setup)))
            return
        trace = read_trace(given.trace, TraceOptions.of(given))
        self.state = _Replay(path=trace.path)
        self.capabilities = Capabilities(
            "recorded motion",
            inputs=channels.POSITION | (channels.ORIENTATION if trace.how["orientation"] else 0),
            outputs=channels.FORCE | channels.TORQUE,
            buttons=max(2, int(trace.samples["buttons"].max()).bit_length()),
            limits=simulated_limits(setup),
            simulated=True,
        )
        self.read, self.write = Read(_read, self.state), Write(_advance, self.state)
