"""A filter and its sites, between a scripted world and scripted users, over a scripted path."""

from dhve_core.jit import jit
from dhve_core.messages.streams import StreamHeader, write_header
from dhve_core.messages.world import BodyStates, UserReport
from dhve_core.records import Record, Table
from dhve_core.rotations import turned
from dhve_core.vectors import Vec3
from dhve_interp.prediction import AT_REST, Motion, write_motion
from dhve_runtime.graph import NodeSpec, ProcessSpec
from dhve_runtime.node import Node
from dhve_runtime.parameters import Parameters, parameter
from dhve_runtime.simulator import Simulator
from dhve_runtime.stages import Phase

# With true velocities and a report at every tick, packet rates have closed forms.
PLAIN_FILTER, PLAIN_SITE = {"velocity_smoothing_ms": 0}, {"device_weber": 0}


class Mover(Record):
    motion: Motion = AT_REST
    acceleration: Vec3


class WorldState(Record):
    batches: Table[BodyStates]
    writer: StreamHeader
    movers: Table[Mover]


@jit
def move(world, tick):
    for index, mover in enumerate(world.movers):
        if index % 10 == 0:
            write_header(world.writer, world.batches.add().header, tick)
        old, change = mover.motion, mover.acceleration * tick.dt
        mover.motion = Motion(
            old.position + (old.linear_velocity + change / 2) * tick.dt,
            turned(old.orientation, old.angular_velocity * tick.dt),
            old.linear_velocity + change,
            old.angular_velocity,
        )
        write_motion(world.batches[index // 10].bodies.add(), index, mover.motion)


class WorldParameters(Parameters):
    bodies: int = parameter(1, "How many")


class World(Node[WorldParameters]):
    def build(self):
        stage = self.stage()
        self.state = WorldState(
            batches=stage.publish("/dhve/world", BodyStates, 128),
            writer=self.stream_writer(0),
            movers=Table.filled(Mover, self.parameters.bodies),
        )
        stage.run(move, self.state)


class UserState(Record):
    touches: Table[UserReport]
    report: UserReport
    silent: bool


@jit
def touch(user, _tick):
    if not user.silent:
        user.touches.append(user.report)


class User(Node[Parameters]):
    def build(self):
        stage = self.stage(Phase.RENDER)
        self.state = UserState(touches=stage.publish("touch", UserReport))
        stage.run(touch, self.state)


def link(bodies=1, users=1, seed=0, up=None, down=None, site=None, **traffic):
    """Return a simulator; `up` and `down` are the emulators' parameters."""
    server = [NodeSpec("filter", "filter", parameters={"users": users, **PLAIN_FILTER, **traffic})]
    world = [NodeSpec("support.links:World", "world", parameters={"bodies": bodies})]
    network, sites = [], []
    for number in range(1, users + 1):
        space, remappings = f"/user{number}", {}
        for way, given, kind in [("up", up, UserReport), ("down", down, BodyStates)]:
            if given is not None:
                remappings[f"link/{way}"] = f"site/{way}"
                ends = [f"site/{way}", f"link/{way}"][:: 1 if way == "up" else -1]
                path = {"ros_type": kind.ROS_TYPE, "direction": way, **given}
                network.append(
                    NodeSpec(
                        "emulator", way, space, path, dict(zip(["in", "out"], ends, strict=True))
                    )
                )
        nodes = [
            NodeSpec(
                "interpolator",
                "interpolator",
                space,
                {"user": number, **PLAIN_SITE, **(site or {})},
                remappings,
            ),
            NodeSpec("support.links:User", "user", space),
        ]
        sites.append(ProcessSpec(f"site{number}", nodes, host=f"site{number}"))
    processes = [ProcessSpec("world", world), ProcessSpec("server", server)]
    if network:
        processes.append(ProcessSpec("network", network))
    return Simulator(processes + sites, seed)
