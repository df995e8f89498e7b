"""The `sound` argument: a process that plays the contact events."""

from collections.abc import Sequence
from dataclasses import replace

from dhve_bringup._topologies.parts import side_process
from dhve_bringup.arguments import Arguments
from dhve_core.errors import InputError
from dhve_runtime.graph import NodeSpec, ProcessSpec

SOUND_RATE_HZ = 200.0
"""How often the sound's process takes in events."""


def sound_process(
    arguments: Arguments, topics: Sequence[str], beside: Sequence[ProcessSpec]
) -> ProcessSpec:
    """Return the process that plays the events on these topics."""
    given = {"output": arguments.sound, "samples": arguments.sound_samples, "topics": list(topics)}
    return side_process(
        "sound", [NodeSpec("sound", "sound", "/dhve", given)], SOUND_RATE_HZ, beside
    )


def _touch_nodes(process: ProcessSpec) -> list[NodeSpec]:
    return [
        NodeSpec("touch_events", "touch_events", node.namespace, {"user": node.parameters["user"]})
        for node in process.nodes
        if node.kind == "renderer"
    ]


def with_sound(
    topology: str, arguments: Arguments, processes: Sequence[ProcessSpec]
) -> Sequence[ProcessSpec]:
    """Play the server's contacts or, on a host without one, its users' own touches."""
    if arguments.sound == "none":
        if arguments.sound_samples:
            raise InputError("sound_samples is given without sound; add sound:=speaker")
        return processes
    if any(node.kind == "physics" for process in processes for node in process.nodes):
        return [*processes, sound_process(arguments, ["/dhve/contacts"], processes)]
    topics = [f"{node.namespace}/contacts" for each in processes for node in _touch_nodes(each)]
    if not topics:
        raise InputError(f"{topology} has no contacts to hear; remove sound:={arguments.sound}")
    loops = [replace(each, nodes=[*each.nodes, *_touch_nodes(each)]) for each in processes]
    return [*loops, sound_process(arguments, topics, processes)]
