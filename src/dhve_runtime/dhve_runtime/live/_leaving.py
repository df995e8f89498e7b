"""Let a participant go without the risk that Fast DDS never returns.

Destroying one first waits for its discovery callbacks, with no time limit. In the ROS wheels'
build that wait spins, while holding the lock that the callback needs.
"""

import contextlib
import ctypes
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.utilities import get_rmw_implementation_identifier

_RMW = "rmw_fastrtps_cpp"
_GET_PARTICIPANT = "_ZN16rmw_fastrtps_cpp22get_domain_participantEP10rmw_node_s"
_SET_LISTENER_WITHIN = (
    "_ZN8eprosima7fastdds3dds17DomainParticipant12set_listenerEPNS1_25DomainParticipantListener"
    "ENSt6chrono8durationIlSt5ratioILl1ELl1EEEE"
)
_WAIT_S = 5


def _pointer(library: ctypes.CDLL, function: str, argument: int) -> Any:
    return ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)((function, library))(argument)


def stop_discovering(ros_node: Any) -> None:
    """Call this before destroying a context's last node. Its view of the graph then stays still."""
    if get_rmw_implementation_identifier() != _RMW:
        return
    with contextlib.suppress(AttributeError, OSError):
        rcl, rmw = ctypes.CDLL(rclpy_implementation.__file__), ctypes.CDLL(f"lib{_RMW}.so")
        handle = _pointer(rcl, "rcl_node_get_rmw_handle", ros_node.handle.pointer)
        if participant := _pointer(rmw, _GET_PARTICIPANT, handle):
            # Jazzy's returns a class, which the ABI passes back as it does this number.
            rmw[_SET_LISTENER_WITHIN](ctypes.c_void_p(participant), None, ctypes.c_int64(_WAIT_S))
