"""Lead a person through the calibration of a glove that is running."""

import os
from collections.abc import Callable

from dhve_core.errors import InputError, RunError

_POSES = 2


def calibrate_glove(user: int, is_held: Callable[[str], bool], wait_s: float = 10.0) -> str:
    """Ask `is_held(pose)` for each pose, and return the glove's last word.

    If it ends early, the old calibration stays in force.
    """
    os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    import rclpy
    from rclpy.signals import SignalHandlerOptions
    from std_srvs.srv import Trigger

    from dhve_runtime.live import stop_discovering

    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("calibration", namespace=f"/user{user}")
    clients = {n: node.create_client(Trigger, n) for n in ("calibrate", "cancel_calibration")}

    def call(service: str) -> str:
        answer = clients[service].call_async(Trigger.Request())
        rclpy.spin_until_future_complete(node, answer, timeout_sec=wait_s)
        if not answer.done():
            raise RunError(f"user {user}'s glove stopped answering; check that it still runs")
        if not answer.result().success:
            raise InputError(f"user {user}'s glove: {answer.result().message}")
        return str(answer.result().message)

    try:
        if not all(client.wait_for_service(wait_s) for client in clients.values()):
            raise InputError(
                f"user {user} has no glove running; start 'dhve run grasp' in this ROS_DOMAIN_ID"
            )
        call("cancel_calibration")
        try:
            said = call("calibrate")
            for _ in range(_POSES):
                if not is_held(said):
                    raise InputError(
                        "the input ended, so nothing changed; press Enter for each pose"
                    )
                said = call("calibrate")
        except (InputError, KeyboardInterrupt):
            call("cancel_calibration")
            raise
        return said
    finally:
        stop_discovering(node)
        node.destroy_node()
        rclpy.try_shutdown()
