"""An ordinary ROS user, for looking at a running system from outside."""

import time

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions

from dhve_runtime.live import stop_discovering


class Outsider:
    def __init__(self):
        self.context = rclpy.Context()
        rclpy.init(args=[], context=self.context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("outsider", context=self.context)
        self.spinner = SingleThreadedExecutor(context=self.context)
        self.spinner.add_node(self.node)
        self.also_spin = []

    def close(self):
        stop_discovering(self.node)
        self.node.destroy_node()
        self.context.try_shutdown()

    def until(self, condition, timeout_s=120):
        """Spin until the condition is true, and return its value."""
        give_up = time.monotonic() + timeout_s
        while not (result := condition()):
            assert time.monotonic() < give_up, "timed out"
            self.spinner.spin_once(timeout_sec=0.01)
            for executor in self.also_spin:
                executor.spin(0.005)
        return result

    def collect(self, topic, message_type, qos=qos_profile_sensor_data):
        """Return a list that grows with the topic's messages while spinning."""
        messages = []
        self.node.create_subscription(message_type, topic, messages.append, qos)
        return messages

    def diagnostics(self):
        """Return a dictionary, kept up to date, of each status's values by its name."""
        latest = {}

        def keep(report):
            for status in report.status:
                latest[status.name] = {pair.key: pair.value for pair in status.values}

        self.node.create_subscription(DiagnosticArray, "/diagnostics", keep, 10)
        return latest

    def call(self, service, service_type, **request):
        client = self.node.create_client(service_type, service)
        self.until(client.service_is_ready)
        answer = client.call_async(service_type.Request(**request))
        self.until(answer.done)
        return answer.result()

    def set_parameters(self, node, **values):
        parameters = [Parameter(k, value=v).to_parameter_msg() for k, v in values.items()]
        service = f"{node}/set_parameters_atomically"
        return self.call(service, SetParametersAtomically, parameters=parameters).result
