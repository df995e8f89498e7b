"""The executables that `ros2 run` and `ros2 launch` start."""

import os
import signal
import sys
from pathlib import Path

from dhve_core.errors import InputError, RunError
from dhve_runtime.graph import NodeSpec, ProcessSpec
from dhve_runtime.live import Executor
from dhve_runtime.system import end_with_parent, stop_on

PROCESS_VARIABLE = "DHVE_PROCESS"
SEED_VARIABLE = "DHVE_SEED"
REFUSED = 2
"""The exit status for bad input."""
_SIGNAL_POLL_S = 0.05
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _serve(process: ProcessSpec) -> int:
    stop = stop_on(*_STOP_SIGNALS)
    try:
        with Executor(process, int(os.environ.get(SEED_VARIABLE, "0")), sys.argv) as executor:
            executor.open()
            executor.start()
            while executor.ticking and not stop.is_set():
                executor.spin(_SIGNAL_POLL_S)
            executor.spin(0)
    except (InputError, RunError) as error:
        print(f"{process.name}: {error}", file=sys.stderr)
        return REFUSED if isinstance(error, InputError) else 1
    finally:
        # Python drops its handlers while it exits, and a launcher may signal again just then.
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
    return 0


def main() -> int:
    """`dhve_executor KIND...` runs nodes in one loop; launch files pass them in a variable."""
    if description := os.environ.get(PROCESS_VARIABLE):
        end_with_parent(os.getppid())
        return _serve(ProcessSpec.from_json(description))
    kinds = sys.argv[1 : [*sys.argv, "--ros-args"].index("--ros-args")]
    if not kinds or kinds[0].startswith("-"):
        print("usage: dhve_executor KIND... [--ros-args ...]", file=sys.stderr)
        return REFUSED
    nodes = [NodeSpec(kind, kind.rpartition(":")[2].lower()) for kind in kinds]
    return _serve(ProcessSpec(f"{nodes[0].name}_{os.getpid()}", nodes))


def node_main() -> int:
    """`dhve_KIND` runs that one node."""
    kind = Path(sys.argv[0]).name.removeprefix("dhve_")
    return _serve(ProcessSpec(f"{kind}_{os.getpid()}", [NodeSpec(kind, kind)]))
