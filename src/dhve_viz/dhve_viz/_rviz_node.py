"""The `rviz` node: it starts RViz 2 with a configuration, and ends it with the run."""

import shutil
import subprocess

from dhve_runtime.node import Node
from dhve_runtime.parameters import Parameters, parameter
from dhve_viz.topics import MARKERS

_GRACE_S = 2.0


class RvizParameters(Parameters):
    config: str = parameter("", "The .rviz file to open")
    program: str = parameter("rviz2", "RViz's executable")


class RvizNode(Node[RvizParameters]):
    """Without RViz the run goes on: the markers are there for one that is started elsewhere."""

    def build(self) -> None:
        self._rviz: subprocess.Popen[bytes] | None = None
        self._problem = ""

    def start(self) -> None:
        given = self.parameters
        if not self.place.live:
            self._problem = "RViz hears nothing in simulated time; use 'dhve run', or viewer:=web"
        elif program := shutil.which(given.program):
            command = [program, *(["-d", given.config] if given.config else [])]
            self._rviz = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        else:
            self._problem = (
                f"{given.program} is not installed, so {MARKERS} is only published; "
                "source a ROS 2 desktop install, or use viewer:=web"
            )

    def close(self) -> None:
        if self._rviz:
            self._rviz.terminate()
            try:
                self._rviz.wait(_GRACE_S)
            except subprocess.TimeoutExpired:
                self._rviz.kill()
                self._rviz.wait()

    def warnings(self) -> list[str]:
        if self._rviz and (status := self._rviz.poll()):
            return [f"RViz ended with status {status}; check DISPLAY, or use viewer:=web"]
        return [self._problem] if self._problem else []
