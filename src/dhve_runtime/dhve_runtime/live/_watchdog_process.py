"""The watchdog's own process: it sends a port's message of rest when the port falls silent."""

import json
import mmap
import os
import select
import signal
import sys
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import rclpy
from rclpy.signals import SignalHandlerOptions

from dhve_runtime._definitions import interface_class
from dhve_runtime.live._discovery import staying_local
from dhve_runtime.live._leaving import stop_discovering
from dhve_runtime.live._qos import stream_qos
from dhve_runtime.system import favour_thread, name_thread

# Longer than a force command lasts, so that a loop that then continues starts from zero too.
_SILENCE_S = 0.055
_POLL_S = 0.005
# One zero is not enough: Geomagic's driver adds damping to each command, and then keeps the sum.
_RESTING_S = 1.0
_DISCOVERY_S = 5.0
_QUIET = ["--ros-args", "--disable-stdout-logs", "--disable-external-lib-logs"]


@dataclass
class _Port:
    publisher: Any
    at_rest: bytes
    messages: int = 0
    heard_at: float = 0.0
    owed: int = 0

    def attend(self, messages: int, now: float, orphaned: bool) -> None:
        if messages != self.messages:
            self.messages, self.heard_at, self.owed = messages, now, round(_RESTING_S / _POLL_S)
        if self.owed and (orphaned or now - self.heard_at > _SILENCE_S):
            self.owed -= 1
            self.publisher.publish(self.at_rest)


def _orphaned_within(seconds: float) -> bool:
    """The executor holds the other end of standard input, and never writes to it."""
    return bool(select.select([sys.stdin], [], [], seconds)[0])


def _discover(node: Any, ports: list[_Port], began: float) -> None:
    """Wait to see the executor, and out the time in which an earlier watchdog may still send."""
    give_up = time.monotonic() + _DISCOVERY_S
    while not _orphaned_within(_POLL_S) and time.monotonic() < give_up:
        seen = all(node.count_publishers(port.publisher.topic_name) > 1 for port in ports)
        if seen and time.monotonic() > began + _RESTING_S:
            return


def _watch(ports: list[_Port], heartbeats: np.ndarray) -> None:
    orphaned = False
    while not orphaned or any(port.owed for port in ports):
        time.sleep(_POLL_S)
        orphaned, now = _orphaned_within(0), time.monotonic()
        for port, messages in zip(ports, heartbeats.tolist(), strict=True):
            port.attend(messages, now, orphaned)


def main(descriptor: int, ports: list[tuple[str, str, str]], priority: int, began: float) -> None:
    # Whoever stops everything at once must not stop this before it has done its work.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    name_thread("dhve watchdog")
    with staying_local():
        rclpy.init(args=_QUIET, signal_handler_options=SignalHandlerOptions.NO)
        node = rclpy.create_node(
            f"watchdog_{os.getppid()}",
            namespace="/dhve",
            start_parameter_services=False,
            enable_rosout=False,
        )
    qos = stream_qos(reliable=True)
    watched = [
        _Port(node.create_publisher(interface_class(ros_type), topic, qos), bytes.fromhex(at_rest))
        for topic, ros_type, at_rest in ports
    ]
    _discover(node, watched, began)
    # Above the tick, which may be what keeps the machine busy.
    favour_thread(min(priority + 1, 99) if priority else 0)
    if not _orphaned_within(0):
        print("ready", flush=True)
    _watch(watched, np.frombuffer(mmap.mmap(descriptor, 0), np.int64))
    stop_discovering(node)
    rclpy.shutdown()


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
