"""Run a scene under the replica, and keep what each user is given."""

from contextlib import contextmanager

import numpy as np

from dhve_bringup.simulating import start_simulator
from dhve_core.messages.standard import WrenchStamped
from dhve_lab._simulation import planned
from support.peers import path_hand

TOPOLOGIES = ["client_server", "peer_to_peer"]


@contextmanager
def running(topology, scene, **arguments):
    with planned(topology, {"scene": scene, **arguments}) as plan, start_simulator(plan) as run:
        yield run


def box(name="box", x=0.0, mass=0.1, **more):
    shape = {"type": "box", "size": [0.05, 0.05, 0.03]}
    return {"name": name, "shape": shape, "position": [x, 0, 0.015], "mass": mass, **more}


def on_a_table(bodies, *users, friction=0.3):
    return {
        "materials": {"default": {"friction": friction}},
        "bodies": [{"name": "table", "shape": {"type": "plane"}}, *bodies],
        "users": list(users),
    }


def along_x(*stops, **hand):
    """A hand at the box's height that goes through (time, x) or (time, x, buttons)."""
    return path_hand(*((time, [x, 0, 0.015], *rest) for time, x, *rest in stops), **hand)


def lifting(x=0.028):
    """Grab the box by 1.3 s, and hold it 40 mm up from 2.2 s on."""
    low, high = [x, 0, 0.015], [x, 0, 0.055]
    return path_hand((0.5, [1.3 * x, 0, 0.015]), (1, low), (1.2, low, [0]), (1.4, low), (2.2, high))


def motor_forces(simulator, seconds, user=1):
    tap = simulator.tap(f"/user{user}/measured_cf", WrenchStamped, round(1000 * seconds) + 10)
    simulator.run(seconds)
    return tap.drain()[1].array["wrench"]["force"].copy()


def rise(forces):
    """The most that the force grows within 10 ms."""
    size = np.linalg.norm(forces, axis=1)
    return (size[10:] - size[:-10]).max()


def replica_of(simulator, user):
    if node := simulator.nodes.get(f"/user{user}/replica"):
        return node.state.scene.replica
    return simulator.nodes[f"/user{user}/peer"].state.before_step.state.replica


def copy_at(simulator, user, body=1):
    return np.array(replica_of(simulator, user).dynamics.world.bodies.array["pose"][body, :3])


def record_at(simulator, body=1):
    world = simulator.nodes["/dhve/physics"].state.dynamics.world
    return np.array(world.bodies.array["pose"][body, :3])


def cut_links(simulator, is_cut=True):
    for name, node in simulator.nodes.items():
        if hasattr(node.parameters, "cut"):
            simulator.tune(name, {"cut": is_cut})
