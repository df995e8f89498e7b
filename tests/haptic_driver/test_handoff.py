"""A device with a gripper, whose thread the test plays."""

import math

import numpy as np
import pytest

from dhve_core.jit import jit
from dhve_core.messages.standard import JointState
from dhve_core.records import Record, Table
from dhve_haptic_driver.channels import FORCE, GRIPPER, POSITION, Command, Read, Reading, Write
from dhve_haptic_driver.device import Capabilities, Device, Limits
from dhve_haptic_driver.handoff import (
    Handoff,
    give_reading,
    read_handoff,
    take_command,
    write_handoff,
)
from dhve_runtime.graph import NodeSpec
from dhve_runtime.node import Node
from dhve_runtime.parameters import Parameters
from support.driving import Bench


class Threaded(Device):
    def build(self, setup):
        self.handoff, self.sensed, self.motors = Handoff(), Reading(), Command()
        limits = Limits(max_force=4, continuous_force=4, max_gripper_force=2)
        self.capabilities = Capabilities(
            "threaded", POSITION | GRIPPER, FORCE | GRIPPER, limits=limits
        )
        self.read, self.write = Read(read_handoff, self.handoff), Write(write_handoff, self.handoff)

    def frame(self):
        give_reading(self.handoff, self.sensed)
        take_command(self.handoff, self.motors)


class Grip(Record):
    commands: Table[JointState]
    message: JointState


@jit
def squeeze(grip, _tick):
    if len(grip.message.effort):
        grip.commands.append(grip.message)


class Squeezer(Node[Parameters]):
    def build(self):
        stage = self.stage()
        self.state = Grip(commands=stage.publish("gripper/servo_jf", JointState))
        stage.run(squeeze, self.state)


class Rig(Bench):
    def __init__(self):
        squeezer = NodeSpec(f"{__name__}:Squeezer", "squeezer", "/user1")
        super().__init__([squeezer], device=f"{__name__}:Threaded", ramp_time=0.05)
        self.device, self.grip = self.driver.device, self.nodes["/user1/squeezer"].state.message
        self.commander.push((0.3, 0, 0))
        self.grip.effort = [0.0]
        self.frames(80)

    def frames(self, count):
        """Return the gripper's force in each."""
        forces = []
        for _ in range(count):
            self.run(0.001)
            self.device.frame()
            forces.append(self.device.motors.gripper_force)
        return np.array(forces)


def test_each_side_of_a_handoff_notices_when_the_other_stops():
    with Rig() as rig:
        device = rig.device
        device.sensed.pose = (0, 0.001, 0, 0, 0, 0, 1)
        rig.frames(2)
        assert (rig.driver.state.world.pose.position.y, device.motors.force.x) == (0.001, 0.3)
        held = [device.frame() or device.motors.force.x for _ in range(12)]
        assert held == [0.3] * 10 + [0] * 2
        assert device.motors.pose.position.y == 0.001
        rig.run(0.045)
        assert rig.driver.operating_state == "ENABLED"
        rig.run(0.01)
        assert rig.driver.operating_state == "FAULT"


def test_a_side_that_finds_the_handoff_busy_keeps_what_it_had():
    with Rig() as rig:
        rig.device.handoff.busy, rig.device.sensed.pose = 1, (0.01, 0, 0, 0, 0, 0, 1)
        rig.commander.push((0.4, 0, 0))
        rig.frames(3)
        assert (rig.driver.state.world.pose.position.x, rig.device.motors.force.x) == (0, 0.3)


def test_a_grippers_force_is_limited_either_way_and_reported_with_its_opening():
    with Rig() as rig:
        states = rig.tap("/user1/gripper/measured_js", JointState, capacity=100)
        rig.device.sensed.gripper_opening, rig.grip.effort = 0.02, [-50.0]
        assert rig.frames(6) == pytest.approx([-0.5, -1, -1.5, -2, -2, -2])
        last = states.drain()[1].pop()
        assert (list(last.position), list(last.effort)) == ([0.02], [-2])
        rig.tune("/user1/driver", {"max_force": 1})
        rig.grip.effort = [50.0]
        assert rig.frames(6)[-1] == pytest.approx(0.5)
        assert rig.commander.info["max_gripper_force_n"] == 0.5


@pytest.mark.parametrize(
    ("fault", "within_ms"),
    [
        (lambda rig: rig.call("/user1/emergency_stop"), 1),
        (lambda rig: setattr(rig.grip, "effort", [math.nan]), 1),
        (lambda rig: setattr(rig.grip, "effort", []), 50),
        (lambda rig: setattr(rig.grip, "effort", [1.0, 1.0]), 50),
    ],
    ids=["emergency stop", "not finite", "silence", "two efforts"],
)
def test_every_fault_frees_the_gripper(fault, within_ms):
    with Rig() as rig:
        rig.grip.effort = [1.0]
        assert rig.frames(5)[-1] == 1
        fault(rig)
        assert not rig.frames(60)[within_ms - 1 :].any()
