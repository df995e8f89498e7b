"""Peers with a copy of the scene each and no server: `coupling` and `peer_to_peer`."""

from dhve_bringup.arguments import (
    Arguments,
    DeviceArguments,
    InterpolationArguments,
    NetworkArguments,
    SceneArguments,
    TraceArguments,
)
from dhve_bringup.plans import Topology
from dhve_bringup.topologies import parts
from dhve_core.errors import InputError
from dhve_coupling.messages import MOST_PEERS, PeerState, peer_topic
from dhve_physics.scene import Scene
from dhve_runtime.graph import NodeSpec, ProcessSpec
from dhve_runtime.parameters import parameter


class CouplingArguments(Arguments):
    """How peers keep their copies together."""

    scheme: str | None = parameter(None, "best, 1, 2, 3, feedforward, passive, or a plug-in")
    gains: str | None = parameter(None, "Changes to the scheme's gains: stiffness=2000,damping=300")
    packet_rate: float | None = parameter(None, "Messages a second from each peer", ge=1.0, le=1e5)


class PeerArguments(
    InterpolationArguments,
    CouplingArguments,
    NetworkArguments,
    TraceArguments,
    DeviceArguments,
    SceneArguments,
):
    """All that the two topologies take."""

    users: int | None = parameter(
        None,
        "Number of peers; as many as the devices or the scene has if unset",
        ge=2,
        le=MOST_PEERS,
    )


def _heard_by(listener: int, speaker: int) -> str:
    return f"/user{listener}/from_user{speaker}"


def _emulator(arguments: PeerArguments, listener: int, speaker: int) -> NodeSpec:
    """A profile's `down` half leads away from the lower number, as it does from a server."""
    parameters = {
        "ros_type": PeerState.ROS_TYPE,
        "direction": "down" if speaker < listener else "up",
        **arguments.given(NetworkArguments),
    }
    remappings = {"in": peer_topic(speaker), "out": _heard_by(listener, speaker)}
    return NodeSpec("emulator", "emulator", _heard_by(listener, speaker), parameters, remappings)


def _site(
    arguments: PeerArguments, scene: Scene, shared: dict[str, object], user: int, users: int
) -> ProcessSpec:
    name = f"/user{user}"
    driver = parts.driver_node(arguments, scene, user, users)
    waits = driver.parameters["device"] == "sim" and "follow" in (scene.user(user).hand or {})
    # On one machine the peers would otherwise all write the one scene topic.
    own_scene = {"/dhve/scene": f"{name}/scene"} if user > 1 else {}
    links = {peer_topic(n): _heard_by(user, n) for n in range(1, users + 1) if n != user}
    peer = {**shared, "user": user, "wait_for_start": waits}
    nodes = [
        driver,
        NodeSpec("peer", "peer", name, peer, links | own_scene),
        NodeSpec("renderer", "renderer", name, {"user": user}, own_scene),
    ]
    # Sites take turns in the first half of the period, and the network follows.
    phase = {"phase": 0.5 * (user - 1) / users}
    return ProcessSpec(
        f"site{user}", nodes, arguments.rate_hz, required=False, host=f"site{user}", executor=phase
    )


def _processes(arguments: PeerArguments, scene_name: str, scheme: str) -> list[ProcessSpec]:
    scene = parts.scene_of(arguments, scene_name)
    users = max(2, parts.count_users(arguments.users, arguments, scene))
    if users > MOST_PEERS:
        raise InputError(f"{users} users, but at most {MOST_PEERS} peers; use client_server")
    common = {**parts.scene_parameters(arguments, scene_name), "users": users}
    shared = {**common, "scheme": scheme, **arguments.given(CouplingArguments)}
    shared |= arguments.given(InterpolationArguments)
    numbers = range(1, users + 1)
    network = [_emulator(arguments, to, by) for to in numbers for by in numbers if to != by]
    network.append(NodeSpec("coherency_meter", "coherency_meter", "/dhve", common))
    return [
        *(_site(arguments, scene, shared, user, users) for user in numbers),
        ProcessSpec("network", network, arguments.rate_hz, executor={"phase": 0.5}),
    ]


COUPLING = Topology(
    "Peers whose copies a coupling scheme keeps together, on this machine",
    PeerArguments,
    lambda arguments: _processes(arguments, "tracking", "best"),
)
PEER_TO_PEER = Topology(
    "Peers that each run all the physics and exchange device states, on this machine",
    PeerArguments,
    lambda arguments: _processes(arguments, parts.DEFAULT_SCENE, "distributed"),
)
