"""The launch files under upstream `ros2 launch`, wherever that is installed."""

import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from geometry_msgs.msg import PoseStamped

from dhve_core.plugins import plugin_names
from support.cli import members_of, started

FILES = sorted(path.name for path in (Path(__file__).parents[2] / "launch").glob("*.launch.py"))


@pytest.fixture
def ros2():
    pytest.importorskip("launch_ros", reason="launch_ros comes only with a ROS 2 install")
    return shutil.which("ros2") or pytest.skip("the ros2 command is not installed")


def test_every_topology_has_a_launch_file():
    assert [name.removesuffix(".launch.py") for name in FILES] == plugin_names("topologies")


@pytest.mark.parametrize("file", FILES)
def test_a_launch_file_describes_its_arguments(ros2, file):
    shown = subprocess.check_output(
        [ros2, "launch", "dhve_bringup", file, "--show-args"], text=True
    )
    assert "Seed of every random number" in shown


@pytest.mark.parametrize("topology", ["single", "client_server", "driver"])
def test_a_launched_topology_runs_and_stops_cleanly(ros2, ros, topology):
    poses = ros.collect("/user1/measured_cp", PoseStamped)
    with started("launch", "dhve_bringup", f"{topology}.launch.py", command=[ros2]) as launch:
        ros.until(lambda: len(poses) > 100 or launch.poll() is not None, timeout_s=500)
        launch.send_signal(signal.SIGINT)
        output = "".join(launch.communicate(timeout=60))
        assert launch.returncode == 0, output
        assert "Traceback" not in output
        assert "process has died" not in output
        assert members_of(launch.pid) == {}
