"""A driver in the simulator, with a commander beside it."""

import json

from dhve_core.jit import jit
from dhve_core.messages.standard import Joy, PoseStamped, WrenchStamped, set_stamp
from dhve_core.messages.world import BodyStates
from dhve_core.records import Record, Table
from dhve_core.rotations import Pose
from dhve_core.vectors import Vec3
from dhve_runtime.graph import NodeSpec, ProcessSpec
from dhve_runtime.node import Node
from dhve_runtime.parameters import Parameters
from dhve_runtime.simulator import Simulator
from dhve_runtime.stages import Phase


class CommanderState(Record):
    poses: Table[PoseStamped]
    commands: Table[WrenchStamped]
    shown: Table[BodyStates]
    message: WrenchStamped
    speaking: bool
    age_ns: int
    wall: float
    """The stiffness of a wall that fills x > 0."""
    body: Vec3
    aside: Table[PoseStamped]
    sticks: Table[Joy]
    pose: PoseStamped
    joy: Joy
    source_period: int
    """Play a device's topics once in so many ticks; never if zero."""
    source_velocity: Vec3
    ticks: int


@jit
def command(state, tick):
    for pose in state.poses:
        if state.wall:
            depth = max(pose.pose.position.x, 0.0)
            state.message.wrench.force = Vec3(-state.wall * depth, 0.0, 0.0)
    if state.speaking:
        set_stamp(state.message.header, tick.stamp_ns - state.age_ns)
        state.commands.append(state.message)
    state.ticks += 1
    source = state.pose.pose
    state.pose.pose = Pose(source.position + state.source_velocity * tick.dt, source.orientation)
    if state.source_period and state.ticks % state.source_period == 0:
        set_stamp(state.pose.header, tick.stamp_ns - state.age_ns)
        state.aside.append(state.pose)
        state.sticks.append(state.joy)
    state.shown.add().bodies.add().position = state.body


class Commander(Node[Parameters]):
    def build(self):
        stage = self.stage(Phase.RENDER)
        self.state = CommanderState(
            poses=stage.subscribe("measured_cp", PoseStamped),
            commands=stage.publish("servo_cf", WrenchStamped),
            shown=stage.publish("shown", BodyStates),
            aside=stage.publish("device/measured_cp", PoseStamped),
            sticks=stage.publish("device/buttons", Joy),
        )
        stage.run(command, self.state)
        self.states, self.info, self.urdf = [], {}, ""
        text = "std_msgs/msg/String"
        self.listen("operating_state", text, lambda m: self.states.append(m.data), latched=True)
        self.listen(
            "robot_description", text, lambda m: setattr(self, "urdf", m.data), latched=True
        )
        self.want("device_info", lambda document: self.info.update(json.loads(document)))

    def push(self, force, torque=(0, 0, 0), frame="world"):
        message = self.state.message
        message.wrench.force, message.wrench.torque, message.header.frame_id = force, torque, frame
        self.state.speaking = True


def site(others=(), user="/user1", **parameters):
    parameters = {
        name: json.dumps(value) if isinstance(value, dict) else value
        for name, value in {"hand": {"noise": False}, **parameters}.items()
    }
    driver = NodeSpec("driver", "driver", user, parameters)
    return [driver, NodeSpec("support.driving:Commander", "commander", user), *others]


class Bench(Simulator):
    def __init__(self, others=(), seed=0, **parameters):
        super().__init__([ProcessSpec("site", site(others, **parameters))], seed)
        self.driver, self.commander = self.nodes["/user1/driver"], self.nodes["/user1/commander"]
        self._poses = self.tap("/user1/measured_cp", PoseStamped, capacity=30_000)
        self._forces = self.tap("/user1/measured_cf", WrenchStamped, capacity=30_000)

    def advance(self, seconds):
        """Run, and return the positions and forces of that stretch."""
        self.run(seconds)
        self.poses, self.wrenches = self._poses.drain()[1].array, self._forces.drain()[1].array
        return self.poses["pose"][:, :3], self.wrenches["wrench"]["force"]

    def engage(self, force, **more):
        """Start from no force, wait for the ramp, and return the force that is then given."""
        self.commander.push((0, 0, 0))
        self.advance(0.3)
        self.commander.push(force, **more)
        return self.advance(0.02)[1][-1]
