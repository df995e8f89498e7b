"""Message definitions and type hashes, as rosbag2 stores them."""

import json
import re
from functools import cache
from pathlib import Path

from dhve_core.errors import InputError

_NESTED_FIELD = re.compile(r"^[ \t]*(?:([a-z]\w*)/)?(?:msg/)?([A-Z]\w*)[ \t\[]", re.M)
_SEPARATOR = "=" * 80
_EVENT = re.compile(r"(\w+/srv/\w+)_Event")
_EVENT_FIELDS = """service_msgs/ServiceEventInfo info
{name}_Request[<=1] request
{name}_Response[<=1] response"""
_EVENT_INFO = """uint8 event_type
builtin_interfaces/Time stamp
uint8[16] client_gid
int64 sequence_number"""


def _file(ros_type: str, suffix: str) -> Path:
    from ament_index_python import PackageNotFoundError, get_package_share_path

    package, _, inside = ros_type.partition("/")
    try:
        return Path(get_package_share_path(package), inside + suffix)
    except PackageNotFoundError:
        raise InputError(f"no definition of {ros_type}; source its workspace") from None


def service_of(ros_type: str) -> str:
    """Return the service whose events have this type, or nothing."""
    return event[1] if (event := _EVENT.fullmatch(ros_type)) else ""


def event_definition(service: str, text: str) -> str:
    """Return an event's `.msg` text. rosbag2 stores the service's, with the types inside it."""
    package, _, name = service.split("/")
    own, *inner = re.split(f"^{_SEPARATOR}\\n", text.removeprefix(f"{_SEPARATOR}\n"), flags=re.M)
    request, response = re.split(r"^---.*", own.removeprefix(f"SRV: {service}\n"), flags=re.M)
    parts = [
        _EVENT_FIELDS.format(name=name),
        f"MSG: {package}/{name}_Request\n{request}",
        f"MSG: {package}/{name}_Response\n{response}",
        f"MSG: service_msgs/ServiceEventInfo\n{_EVENT_INFO}",
        "MSG: builtin_interfaces/Time\nint32 sec\nuint32 nanosec",
        *inner,
    ]
    return f"\n{_SEPARATOR}\n".join(parts)


@cache
def definition(ros_type: str) -> str:
    """Return a type's `.msg` or `.srv` text, then that of every type inside it; or nothing."""
    parts, wanted = [], [ros_type]
    for name in wanted:
        if not (file := _file(name, ".srv" if "/srv/" in name else ".msg")).is_file():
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
