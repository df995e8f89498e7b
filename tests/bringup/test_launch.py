"""The launch files under upstream `ros2 launch`, wherever that is installed."""

import os
import re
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


def test_a_killed_site_comes_back_and_a_killed_server_fails_the_launch(ros2, ros):
    poses = ros.collect("/user1/measured_cp", PoseStamped)
    words = ["launch", "dhve_bringup", "client_server.launch.py", "users:=1", "dealy_ms:=5"]
    with started(*words, command=[ros2], env={**os.environ, "PYTHONUNBUFFERED": "1"}) as launch:
        lines = []

        def next_start_of(name):
            for line in launch.stdout:
                lines.append(line)
                if found := re.search(rf"{name}-\d+\]: process started with pid \[(\d+)", line):
                    return int(found[1])
            pytest.fail("".join(lines))

        site, server = next_start_of("site1"), next_start_of("server")
        ros.until(lambda: poses, timeout_s=500)
        os.kill(site, signal.SIGKILL)
        assert next_start_of("site1") != site
        os.kill(server, signal.SIGKILL)
        output = "".join([*lines, launch.stdout.read()])
        assert launch.wait(60) == 1
        assert "'dealy_ms' is ignored; did you mean 'delay_ms'?" in output
        assert "server ended with status -9" in output
        assert members_of(launch.pid) == {}


def test_defaults_do_not_count_as_given(ros2, monkeypatch):
    from launch import LaunchService

    from dhve_bringup import launching

    given = []
    monkeypatch.setattr(launching, "make_plan", lambda _, arguments: given.append(arguments))
    monkeypatch.setattr(launching, "prepare", lambda plan, live: None)
    monkeypatch.setattr(launching, "launch_actions", lambda plan: [])
    service = LaunchService()
    service.context.launch_configurations.update(seed="3", use_sim_time="false")
    service.include_launch_description(launching.launch_description("single"))
    assert service.run() == 0
    assert given == [{"seed": "3"}]
