"""Wait for a `dhve run` that has been started."""

from geometry_msgs.msg import WrenchStamped

from support.cli import members_of


def running(ros, command):
    """Wait until the site renders a force, and return the processes by name."""
    commands = ros.collect("/user1/servo_cf", WrenchStamped)
    ros.until(lambda: commands or command.poll() is not None, timeout_s=500)
    assert command.poll() is None, command.communicate()[1]
    return {name.removeprefix("dhve "): pid for pid, name in members_of(command.pid).items()}
