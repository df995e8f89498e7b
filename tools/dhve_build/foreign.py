"""Builds the message types of other drivers, which the ROS wheels lack.

Those drivers' own workspaces are built on another ROS, whose libraries cannot be loaded beside the
wheels. DDS matches a type by its name and fields, so a second build of it is as good.
"""

import sys
import tempfile
from pathlib import Path

from dhve_build import layout, messages

_VECTOR = "geometry_msgs/Vector3"
FIELDS = {
    "example_interfaces": {"Int32": ["int32 data"]},
    "omni_msgs": {
        "OmniButtonEvent": ["int32 grey_button", "int32 white_button"],
        "OmniFeedback": [f"{_VECTOR} force", f"{_VECTOR} position"],
        "OmniState": [
            *("std_msgs/Header header", "bool locked", "bool close_gripper"),
            *("geometry_msgs/Pose pose", f"{_VECTOR} current", f"{_VECTOR} velocity"),
        ],
    },
}


def build(prefix: Path) -> None:
    """Install each package into `prefix`. None is kept as a folder, where colcon would find it."""
    for package, types in FIELDS.items():
        with tempfile.TemporaryDirectory(prefix="dhve-msgs-") as scratch:
            source = Path(scratch, package)
            (source / "msg").mkdir(parents=True)
            for name in ("CMakeLists.txt", "package.xml"):
                model = (layout.MESSAGES / name).read_text(encoding="utf-8")
                (source / name).write_text(model.replace("dhve_msgs", package), encoding="utf-8")
            for name, fields in types.items():
                (source / "msg" / f"{name}.msg").write_text("\n".join([*fields, ""]))
            messages.build(source, Path(scratch, "build"), prefix)


if __name__ == "__main__":
    build(Path(sys.argv[1]))
