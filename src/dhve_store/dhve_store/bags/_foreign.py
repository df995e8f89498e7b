"""Read what rosbag2 or anything else wrote, MCAP or SQLite, through `rosbags`."""

import contextlib
import itertools
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import zstandard

from dhve_core.errors import InputError
from dhve_store.bags._blocks import Block, Topic

_BLOCK_MESSAGES, _BLOCK_BYTES = 8192, 2**22
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def _topic(connection: Any) -> Topic:
    offers = connection.ext.offered_qos_profiles
    return Topic(
        connection.topic,
        connection.msgtype,
        reliable=all(offer.reliability.name != "BEST_EFFORT" for offer in offers),
        latched=bool(offers) and all(each.durability.name == "TRANSIENT_LOCAL" for each in offers),
        depth=max([10, *(offer.depth for offer in offers)]),
    )


def _plain(message: bytes) -> bytes:
    if message[:4] != _ZSTD_MAGIC:
        return bytes(message)
    return zstandard.ZstdDecompressor().decompressobj().decompress(message)


class ForeignFile:
    """One storage file. Given a folder, `rosbags` skips topics whose QoS the metadata rewords."""

    whole = True

    def __init__(self, path: Path) -> None:
        self.path = self._unpacked = path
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

    def _unpack(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="dhve-bag-")
        self._unpacked = Path(self._scratch.name, self.path.stem)
        with self.path.open("rb") as packed, self._unpacked.open("wb") as plain:
            zstandard.ZstdDecompressor().copy_stream(packed, plain)

    @contextlib.contextmanager
    def _opened(self) -> Iterator[Any]:
        from rosbags.rosbag2 import Reader

        try:
            if self._unpacked.suffix == ".zstd":
                self._unpack()
            with Reader(self._unpacked) as reader:
                yield reader
        # A damaged file fails in whichever of the library's parsers meets it.
        except Exception as error:
            cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
            raise InputError(
                f"{self.path}: not a readable bag ({cause[:200]}); "
                "copy it again, or salvage an MCAP file with 'mcap recover'"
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
                    batch.append((wanted[connection.topic], time_ns, _plain(cdr)))
                    if (size := size + len(cdr)) > _BLOCK_BYTES:
                        break
                if not batch:
                    return
                yield Block.of(batch)
