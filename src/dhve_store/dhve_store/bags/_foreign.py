"""Read what rosbag2 or anything else wrote, MCAP or SQLite, through `rosbags`."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from dhve_core.errors import InputError
from dhve_store.bags.blocks import Block, Topic

_BLOCK_MESSAGES, _BLOCK_BYTES = 8192, 2**22


def _topic(connection: Any) -> Topic:
    offers = connection.ext.offered_qos_profiles
    return Topic(
        connection.topic,
        connection.msgtype,
        reliable=all(offer.reliability.name != "BEST_EFFORT" for offer in offers),
        latched=bool(offers) and all(each.durability.name == "TRANSIENT_LOCAL" for each in offers),
        depth=max([10, *(offer.depth for offer in offers)]),
    )


class ForeignBag:
    """A folder with `metadata.yaml`, or one storage file."""

    whole = True

    def __init__(self, path: Path) -> None:
        self.path = path
        self.topics: dict[str, Topic] = {}
        self.definitions: dict[str, str] = {}
        self.counts: dict[str, int] = {}
        with self._opened() as reader:
            for connection in reader.connections:
                name = connection.topic
                self.topics.setdefault(name, _topic(connection))
                self.counts[name] = self.counts.get(name, 0) + connection.msgcount
                if connection.msgdef.format.name == "MSG":
                    self.definitions[connection.msgtype] = connection.msgdef.data
            filled = any(self.counts.values())
            self.start_ns = int(reader.start_time) if filled else 0
            self.end_ns = int(reader.end_time) - 1 if filled else 0

    @contextlib.contextmanager
    def _opened(self) -> Iterator[Any]:
        from rosbags.rosbag2 import Reader

        try:
            with Reader(self.path) as reader:
                yield reader
        # A damaged file fails in whichever of the library's parsers meets it.
        except Exception as error:
            cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
            raise InputError(
                f"{self.path}: not a readable bag ({cause[:200]}); "
                "copy it again, or mend it with 'ros2 bag reindex'"
            ) from None

    def blocks(self, wanted: Mapping[str, int], start_ns: int) -> Iterator[Block]:
        if not wanted.keys() & self.topics.keys():
            return
        with self._opened() as reader:
            chosen = [each for each in reader.connections if each.topic in wanted]
            messages = reader.messages(chosen, start=start_ns or None)
            while True:
                batch, size = [], 0
                for connection, time_ns, cdr in itertools.islice(messages, _BLOCK_MESSAGES):
                    batch.append((wanted[connection.topic], time_ns, bytes(cdr)))
                    if (size := size + len(cdr)) > _BLOCK_BYTES:
                        break
                if not batch:
                    return
                yield Block.of(batch)
