"""A site that is killed or suspended, as the driver of the hardware sees it."""

import os
import signal
from pathlib import Path

import pytest
from geometry_msgs.msg import Point, Vector3, Wrench, WrenchStamped

from dhve_core.errors import RunError
from dhve_runtime.graph import NodeSpec, ProcessSpec
from dhve_runtime.live import Executor
from dhve_runtime.live._watchdog_process import _Port
from support import cli

OPTIONS = "{pose_type: Point, wrench_type: Vector3, timeout: 0.5}"


def watchdog_of(group):
    sites = cli.members_of(group)
    children = [Path(f"/proc/{pid}/task/{pid}/children").read_text().split() for pid in sites]
    (watchdog,) = {int(pid) for pids in children for pid in pids} - sites.keys()
    return watchdog


class Motors:
    """Keeps the last force, and meanwhile gives poses and has DHVE push."""

    def __init__(self, ros):
        self.ros, self.forces = ros, ros.collect("/user1/device/servo_cf", Vector3, 1)
        self._poses = ros.node.create_publisher(Point, "/user1/device/measured_cp", 1)
        self._commands = ros.node.create_publisher(WrenchStamped, "/user1/servo_cf", 1)

    def push(self):
        self.forces.clear()

        def pushing():
            self._poses.publish(Point())
            self._commands.publish(WrenchStamped(wrench=Wrench(force=Vector3(z=0.4))))
            return self.forces and self.forces[-1].z == 0.4

        self.ros.until(pushing)

    def rest(self):
        self.ros.until(lambda: self.forces[-1].z == 0, 30)


def test_zero_is_sent_when_the_whole_run_is_suspended_and_when_it_is_killed(ros):
    motors = Motors(ros)
    with cli.started("run", "driver", "device:=topics", f"device_options:={OPTIONS}") as run:
        motors.push()
        watchdog = watchdog_of(run.pid)
        os.killpg(run.pid, signal.SIGSTOP)
        motors.rest()
        os.killpg(run.pid, signal.SIGCONT)
        motors.push()
        os.killpg(run.pid, signal.SIGKILL)
        motors.rest()
    ros.until(lambda: not cli.members_of(watchdog), 30)


def test_a_site_whose_watchdog_dies_ends_at_zero_force(ros):
    motors = Motors(ros)
    driver = NodeSpec("driver", "driver", "/user1", {"device": "topics", "device_options": OPTIONS})
    with Executor(ProcessSpec("site", [driver], executor={"lock_memory": False})) as executor:
        executor.open()
        executor.start()
        motors.push()
        executor._watchdog._process.kill()
        with pytest.raises(RunError, match="watchdog has ended"):
            ros.until(lambda: executor.spin(0))
    motors.rest()


class Publisher(list):
    publish = list.append


@pytest.mark.parametrize(("orphaned", "first_s"), [(False, 0.06), (True, 0)])
def test_it_is_silent_until_a_used_port_is_and_then_sends_for_a_second(orphaned, first_s):
    port, sent_at = _Port(Publisher(), b"rest"), []
    for poll in range(-400, 400):
        port.attend(min(max(poll + 200, 0), 200), poll * 0.005001, orphaned and poll >= 0)
        sent_at += [poll * 0.005 for _ in port.publisher]
        port.publisher.clear()
    assert sent_at[0] == pytest.approx(first_s, abs=0.006)
    assert sent_at[-1] - sent_at[0] == pytest.approx(1, abs=0.01)
