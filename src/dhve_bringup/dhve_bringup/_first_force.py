"""The node behind `dhve doctor --first-force`: one slow, gentle swell of force upward."""

import math

from dhve_core.jit import jit
from dhve_core.messages.standard import WrenchStamped
from dhve_core.records import Record, Table
from dhve_core.tick import Tick
from dhve_core.vectors import UNIT_Z
from dhve_runtime.node import Node
from dhve_runtime.parameters import Parameters
from dhve_runtime.stages import Phase

PEAK_N, SWELL_S = 0.4, 2.0


class _Swell(Record):
    commands: Table[WrenchStamped]
    time: float


@jit
def _command(swell: _Swell, tick: Tick) -> None:
    swell.time = min(swell.time + tick.dt, SWELL_S)
    size = PEAK_N * math.sin(math.pi * swell.time / SWELL_S) ** 2
    swell.commands.add().wrench.force = UNIT_Z * size


class FirstForce(Node[Parameters]):
    def build(self) -> None:
        stage = self.stage(Phase.RENDER)
        self.state = _Swell(commands=stage.publish("servo_cf", WrenchStamped))
        stage.run(_command, self.state)
