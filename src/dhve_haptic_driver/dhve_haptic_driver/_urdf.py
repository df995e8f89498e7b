"""Draw the arm of `_arm` for RViz, from boxes, cylinders and spheres."""

import math

from dhve_core.messages.standard import FIXED_FRAME
from dhve_core.rotations import Pose
from dhve_haptic_driver._arm import JOINTS, LINK, roll_pitch_yaw

_ALONG_X = f'rpy="0 {math.pi / 2} 0"'
_COLOURS = {"shell": "0.85 0.85 0.88 1", "arm": "0.2 0.3 0.55 1"}
# Each joint's child link: its name, where it sits in its parent, the joint's axis, and its looks.
_CHAIN = (
    ("turret", f"{LINK} 0 {LINK}", "0 0 -1", "", 'sphere radius="0.05"', "shell"),
    (
        "upper_arm",
        "0 0 0",
        "0 1 0",
        f'xyz="{-LINK / 2} 0 0"',
        f'box size="{LINK} 0.025 0.02"',
        "arm",
    ),
    (
        "forearm",
        f"{-LINK} 0 0",
        "0 1 0",
        f'xyz="0 0 {-LINK / 2}"',
        f'cylinder radius="0.008" length="{LINK}"',
        "arm",
    ),
    ("yoke", f"0 0 {-LINK}", "0 0 1", "", 'cylinder radius="0.011" length="0.012"', "shell"),
    ("gimbal", "0 0 0", "0 1 0", "", 'sphere radius="0.009"', "shell"),
    (
        "stylus",
        "0 0 0",
        "1 0 0",
        f'xyz="-0.06 0 0" {_ALONG_X}',
        'cylinder radius="0.006" length="0.12"',
        "shell",
    ),
)


def _link(name: str, origin: str, shape: str, colour: str) -> str:
    return (
        f'<link name="{name}"><visual><origin {origin}/><geometry><{shape}/></geometry>'
        f'<material name="{colour}"><color rgba="{_COLOURS[colour]}"/></material></visual></link>'
    )


def _joint(name: str, kind: str, parent: str, child: str, more: str) -> str:
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}{more}</joint>'


def robot_description(prefix: str, mount: Pose) -> str:
    """Return the URDF of a device at `mount`, with `prefix` before each link's name."""
    place, angles, parent = mount.position, roll_pitch_yaw(mount.orientation), f"{prefix}base"
    origin = f'<origin xyz="{place.x} {place.y} {place.z}" rpy="{angles.x} {angles.y} {angles.z}"/>'
    stand = f'cylinder radius="0.045" length="{LINK + 0.04}"'
    parts = [
        f'<link name="{FIXED_FRAME}"/>',
        _link(parent, f'xyz="{LINK} 0 {LINK / 2 - 0.04}"', stand, "arm"),
        _joint("mount", "fixed", FIXED_FRAME, parent, origin),
    ]
    for joint, (name, place_in_parent, axis, *looks) in zip(JOINTS, _CHAIN, strict=True):
        hinge = f'<origin xyz="{place_in_parent}"/><axis xyz="{axis}"/>'
        parts.append(_link(prefix + name, *looks))
        parts.append(_joint(joint, "continuous", parent, prefix + name, hinge))
        parent = prefix + name
    return '<robot name="haptic_device">\n  ' + "\n  ".join(parts) + "\n</robot>\n"
