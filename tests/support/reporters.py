"""A site reduced to its reports: a device that moves in a straight line."""

from dhve_core.jit import jit
from dhve_core.messages.streams import StreamHeader, write_header
from dhve_core.messages.world import UserReport
from dhve_core.records import Record, Table
from dhve_core.rotations import Pose
from dhve_runtime.node import Node
from dhve_runtime.parameters import Parameters


class ReporterState(Record):
    reports: Table[UserReport]
    writer: StreamHeader
    report: UserReport
    every: int
    """Ticks between reports; 0 for silence."""
    ticks: int
    proxy_follows: bool = True


@jit
def report_device(state, tick):
    report = state.report
    if state.every and state.ticks % state.every == 0:
        if state.proxy_follows:
            report.proxy = report.device
        write_header(state.writer, report.header, tick)
        state.reports.append(report)
    moved = report.device.position + report.linear_velocity * tick.dt
    report.device = Pose(moved, report.device.orientation)
    state.ticks += 1


class Reporter(Node[Parameters]):
    def build(self):
        stage = self.stage()
        self.state = ReporterState(
            reports=stage.publish("link/up", UserReport), writer=self.stream_writer(1)
        )
        stage.run(report_device, self.state)

    def go(self, position=None, velocity=(0, 0, 0), stiffness=500.0, every=1):
        report = self.state.report
        if position is not None:
            report.device = (*position, 0, 0, 0, 1)
        report.linear_velocity, report.stiffness = velocity, stiffness
        self.state.every, self.state.ticks = every, 0
