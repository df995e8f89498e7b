"""Other drivers keep their last force for ever, so a second process watches this one's commands.

The tick counts each guarded port's messages into shared memory. `_watchdog_process` reads them.
"""

import json
import mmap
import os
import select
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from rclpy.duration import Duration

from dhve_core.errors import RunError
from dhve_runtime._schedule import Wire
from dhve_runtime.system import memory_file

_START_LIMIT_S = 120.0
_DELIVERY = Duration(seconds=0.05)


class Guarded(NamedTuple):
    """A port to hardware."""

    publisher: Any
    ros_type: str
    at_rest: bytes
    wire: Wire


class Watchdog:
    """The executor's side. With no port to guard, it starts no process."""

    def __init__(self, guarded: Sequence[Guarded], priority: int) -> None:
        self._guarded = guarded
        self._process: Any = None
        if not guarded:
            return
        with open(memory_file("dhve heartbeats"), "r+b") as shared:
            shared.truncate(8 * len(guarded))
            self._heartbeats = np.frombuffer(mmap.mmap(shared.fileno(), 0), np.int64)
            ports = [(g.publisher.topic_name, g.ros_type, g.at_rest.hex()) for g in guarded]
            orders = {
                "descriptor": shared.fileno(),
                "ports": ports,
                "priority": priority,
                "began": time.monotonic(),
            }
            # In a session of its own, so that Ctrl-Z or a signal to the whole group passes it by.
            self._process = subprocess.Popen(
                [sys.executable, "-m", f"{__name__}_process", json.dumps(orders)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[shared.fileno()],
                start_new_session=True,
            )
        for index, each in enumerate(guarded):
            each.wire.heartbeat = self._heartbeats[index:].ctypes.data

    def wait_until_ready(self) -> None:
        """Return once it could take over, or raise `RunError`."""
        said = b""
        while self._process and not said.endswith(b"ready\n"):
            pipe = self._process.stdout
            if not (
                select.select([pipe], [], [], _START_LIMIT_S)[0]
                and (more := os.read(pipe.fileno(), 4096))
            ):
                cause = said.decode(errors="replace").strip().rpartition("\n")[2]
                raise RunError(f"the watchdog does not start ({cause}); run 'dhve doctor'")
            said += more

    def raise_failure(self) -> None:
        if self._process and self._process.poll() is not None:
            raise RunError("its watchdog has ended, and no force is sent without one")

    def send_rest(self) -> None:
        """Have the last word on each port that was used, once the tick has ended."""
        for each in self._guarded:
            if each.wire.counts.messages:
                each.publisher.publish(each.at_rest)
                each.publisher.wait_for_all_acked(_DELIVERY)

    def close(self) -> None:
        """Leave it to end by itself, as it does when this process dies."""
        if self._process:
            self._process.stdin.close()
            self._process.stdout.close()
            threading.Thread(target=self._process.wait, daemon=True).start()
