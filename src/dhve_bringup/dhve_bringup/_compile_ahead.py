"""Fill the kernel cache from the last node to the first, beside a process that goes forwards."""

import dataclasses
import json
import os
import sys

from dhve_runtime.graph import ProcessSpec
from dhve_runtime.realtime import load_kernels
from dhve_runtime.simulator import Simulator
from dhve_runtime.system import end_with_parent


def _main() -> None:
    end_with_parent(os.getppid())
    work = json.load(sys.stdin)
    for process in map(ProcessSpec.from_json, reversed(work["processes"])):
        for node in reversed(process.nodes):
            Simulator([dataclasses.replace(process, nodes=[node])], start=False).run(0.001)
    if work["live"]:
        load_kernels()


if __name__ == "__main__":
    _main()
