"""Run nodes in real time, with their ports carried over DDS."""

from dhve_runtime.live._executor import Executor
from dhve_runtime.live._leaving import stop_discovering
from dhve_runtime.live._link import LinkNode
from dhve_runtime.live._qos import LATCHED, stream_qos

__all__ = ["LATCHED", "Executor", "LinkNode", "stop_discovering", "stream_qos"]
