"""Run nodes in real time, with their ports carried over DDS."""

from dhve_runtime.live._executor import Executor
from dhve_runtime.live._link import LinkNode
from dhve_runtime.live._qos import LATCHED, stream_qos

__all__ = ["LATCHED", "Executor", "LinkNode", "stream_qos"]
