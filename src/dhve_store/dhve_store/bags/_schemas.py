"""Message definitions and type hashes, as rosbag2 stores them."""

import json
import re
from functools import cache
from pathlib import Path

from dhve_core.errors import InputError

_NESTED_FIELD = re.compile(r"^[ \t]*(?:([a-z]\w*)/)?(?:msg/)?([A-Z]\w*)[ \t\[]", re.M)
_SEPARATOR = "=" * 80


def _file(ros_type: str, suffix: str) -> Path:
    from ament_index_python import PackageNotFoundError, get_package_share_path

    package, _, inside = ros_type.partition("/")
    try:
        return Path(get_package_share_path(package), inside + suffix)
    except PackageNotFoundError:
        raise InputError(f"no definition of {ros_type}; source its workspace") from None


@cache
def definition(ros_type: str) -> str:
    """Return a type's `.msg` text followed by that of every type inside it; empty without one."""
    parts, wanted = [], [ros_type]
    for name in wanted:
        if not (file := _file(name, ".msg")).is_file():
            return ""
        text = file.read_text(encoding="utf-8")
        heading = f"{_SEPARATOR}\nMSG: {name.replace('/msg/', '/')}\n"
        parts.append(text if name == ros_type else heading + text)
        for package, nested in _NESTED_FIELD.findall(text):
            if (inner := f"{package or name.partition('/')[0]}/msg/{nested}") not in wanted:
                wanted.append(inner)
    return "\n".join(parts)


@cache
def type_hash(ros_type: str) -> str:
    """Return the hash that rosidl gave a type, or nothing."""
    if not (file := _file(ros_type, ".json")).is_file():
        return ""
    hashes = json.loads(file.read_bytes())["type_hashes"]
    return str(next((each["hash_string"] for each in hashes if each["type_name"] == ros_type), ""))
