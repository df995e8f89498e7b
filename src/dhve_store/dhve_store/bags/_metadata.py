"""`metadata.yaml` in version 8, the newest that Humble can parse, and QoS in rosbag2's forms."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import yaml

from dhve_store.bags._blocks import Topic
from dhve_store.bags._schemas import type_hash

METADATA_FILE, ROOT_KEY = "metadata.yaml", "rosbag2_bagfile_information"
_INFINITE = {"sec": 9223372036, "nsec": 854775807}
# As rmw numbers them. Humble's rosbag2 takes no names here, and later ones take either.
_CODES = {"keep_last": 1, "reliable": 1, "best_effort": 2, "transient_local": 1, "volatile": 2}
_AUTOMATIC = 1
# A second of a stream, so that a reader that is held up loses nothing.
_RECORDING_DEPTH = 1000


@dataclass
class FileFacts:
    path: str
    start_ns: int = 0
    end_ns: int = 0
    messages: int = 0


def _dump(data: Any) -> str:
    return yaml.dump(data, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper), sort_keys=False)


def _policies(topic: Topic, depth: int) -> dict[str, Any]:
    return {
        "history": "keep_last",
        "depth": depth,
        "reliability": "reliable" if topic.reliable else "best_effort",
        "durability": "transient_local" if topic.latched else "volatile",
    }


def offered_qos(topic: Topic) -> str:
    policies = {name: _CODES.get(v, v) for name, v in _policies(topic, topic.depth).items()}
    unset = {name: dict(_INFINITE) for name in ("deadline", "lifespan")}
    liveliness = {"liveliness": _AUTOMATIC, "liveliness_lease_duration": dict(_INFINITE)}
    return _dump([policies | unset | liveliness | {"avoid_ros_namespace_conventions": False}])


def topic_offering(name: str, ros_type: str, offered: str) -> Topic:
    """Undo `offered_qos`. Bags of metadata version 9 name the policies."""
    qos = {key: _CODES.get(str(v), v) for key, v in yaml.safe_load(offered)[0].items()}
    reliable = qos["reliability"] == _CODES["reliable"]
    latched = qos["durability"] == _CODES["transient_local"]
    return Topic(name, ros_type, reliable, latched, int(qos["depth"]))


def qos_overrides(topics: Iterable[Topic]) -> str:
    """Return a file for `--qos-profile-overrides-path`."""
    return _dump({each.name: _policies(each, max(each.depth, _RECORDING_DEPTH)) for each in topics})


# Cached, since the file is written several times a second and only its counts change.
@cache
def _topic_text(topic: Topic) -> str:
    facts = {"name": topic.name, "type": topic.ros_type, "serialization_format": "cdr"}
    more = {"offered_qos_profiles": offered_qos(topic)}
    entry = {"topic_metadata": facts | more | {"type_description_hash": type_hash(topic.ros_type)}}
    return textwrap.indent(_dump([entry]), "  ")


def _span(start_ns: int, end_ns: int, messages: int) -> dict[str, Any]:
    return {
        "duration": {"nanoseconds": end_ns - start_ns},
        "starting_time": {"nanoseconds_since_epoch": start_ns},
        "message_count": messages,
    }


def metadata_text(
    files: Sequence[FileFacts], counts: Mapping[Topic, int], custom: Mapping[str, str], distro: str
) -> str:
    """Return the mapping under `ROOT_KEY`, indented for its place there."""
    filled = [file for file in files if file.messages]
    start_ns = min((file.start_ns for file in filled), default=0)
    end_ns = max((file.end_ns for file in filled), default=0)
    whole = {
        "version": 8,
        "storage_identifier": "mcap",
        **_span(start_ns, end_ns, sum(counts.values())),
        "compression_format": "",
        "compression_mode": "",
        "relative_file_paths": [file.path for file in files],
        "files": [{"path": f.path, **_span(f.start_ns, f.end_ns, f.messages)} for f in files],
        "custom_data": dict(custom),
        "ros_distro": distro,
    }
    topics = "".join(f"{_topic_text(t)}    message_count: {n}\n" for t, n in counts.items())
    listed = f"\n{topics}" if topics else " []\n"
    return f"{textwrap.indent(_dump(whole), '  ')}  topics_with_message_count:{listed}"
