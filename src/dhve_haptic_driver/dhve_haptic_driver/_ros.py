"""The ROS message objects of the driver's slow topics."""

from typing import Any

STRING = "std_msgs/msg/String"


def string(text: str) -> Any:
    from std_msgs.msg import String

    return String(data=text)
