"""The start-up file that keeps an install apart from another sourced ROS."""

import os
import sys

import pytest

from dhve_build import environment

READY = "_ROS_WHEELS_BOOTSTRAP_COMPLETE"


def ament_prefix(path, *packages):
    index = path / "share/ament_index/resource_index/packages"
    index.mkdir(parents=True)
    for package in packages:
        (index / package).touch()
    return str(path)


@pytest.fixture
def own(tmp_path, monkeypatch):
    prefix = ament_prefix(tmp_path / "venv", "rcl", "rmw_fastrtps_cpp")
    monkeypatch.setattr(sys, "prefix", prefix)
    monkeypatch.setattr(os, "environ", {})
    return prefix


def test_another_distribution_and_its_workspaces_are_hidden(own, tmp_path):
    ros = ament_prefix(tmp_path / "humble", "rcl")
    workspace = ament_prefix(tmp_path / "workspace", "my_robot")
    os.environ.update(
        AMENT_PREFIX_PATH=f"{workspace}:{ros}",
        LD_LIBRARY_PATH=f"{workspace}/lib:{ros}/lib:{ros}-not/lib",
        PYTHONPATH=f"/my/plugins:{ros}/lib/python3.10/site-packages",
        RMW_IMPLEMENTATION="rmw_cyclonedds_cpp",
    )
    environment.activate()
    assert os.environ["AMENT_PREFIX_PATH"] == own
    assert os.environ["LD_LIBRARY_PATH"] == f"{ros}-not/lib"
    assert os.environ["PYTHONPATH"] == "/my/plugins"
    assert "RMW_IMPLEMENTATION" not in os.environ


def test_ros_1_is_hidden(own, tmp_path):
    noetic = tmp_path / "noetic"
    noetic.mkdir()
    (noetic / ".catkin").touch()
    os.environ.update(CMAKE_PREFIX_PATH=str(noetic), PYTHONPATH=f"{noetic}/lib/python3")
    environment.activate()
    assert os.environ["PYTHONPATH"] == ""


def test_a_workspace_built_on_the_wheels_stays_in_front(own, tmp_path):
    workspace = ament_prefix(tmp_path / "workspace", "my_device")
    os.environ.update(AMENT_PREFIX_PATH=workspace, PYTHONPATH=f"{workspace}/lib")
    environment.activate()
    assert os.environ["AMENT_PREFIX_PATH"] == f"{workspace}:{own}"
    assert os.environ["PYTHONPATH"] == f"{workspace}/lib"


def test_a_system_python_keeps_its_ros(own, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "base_prefix", own)
    ros = ament_prefix(tmp_path / "jazzy", "rcl")
    os.environ.update(AMENT_PREFIX_PATH=ros, PYTHONPATH=f"{ros}/lib")
    environment.activate()
    assert os.environ["PYTHONPATH"] == f"{ros}/lib"


def test_the_wheels_restart_python_once_and_only_once(own):
    os.environ[READY] = "1"  # from a parent in another environment
    environment.activate()
    assert READY not in os.environ
    os.environ[READY] = "1"  # from the restart
    environment.activate()
    assert os.environ[READY] == "1"
