"""Read what rosbag2 or anything else wrote, MCAP or SQLite, through `rosbags`."""

import contextlib
import itertools
import sqlite3
import tempfile
from collections.abc import Iterator, Mapping
from functools import cache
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


@cache
def _reader_class() -> Any:
    from rosbags.rosbag2 import Reader
    from rosbags.rosbag2.storage_mcap import McapReader, Schema

    # Jazzy gives the definition of a service without nested types the encoding "unknown", for
    # which rosbags would refuse the whole file.
    class Schemas(dict[int, Schema]):
        def __setitem__(self, key: int, schema: Schema) -> None:
            unknown = schema.encoding == "unknown"
            super().__setitem__(key, schema._replace(encoding="ros2msg") if unknown else schema)

    class Mcap(McapReader):  # type: ignore[misc]
        def open(self) -> None:
            self.schemas = Schemas()
            super().open()

    return type("Reader", (Reader,), {"STORAGE_PLUGINS": {**Reader.STORAGE_PLUGINS, ".mcap": Mcap}})


def _service_definitions(path: Path) -> dict[str, str]:
    """SQLite files keep these under the service's name, where rosbags does not look."""
    query = """SELECT topic_type || '_Event', encoded_message_definition FROM message_definitions
        WHERE topic_type LIKE '%/srv/%'"""
    address = f"{path.resolve().as_uri()}?immutable=1"
    with contextlib.closing(sqlite3.connect(address, uri=True)) as database:
        with contextlib.suppress(sqlite3.OperationalError):  # Before Iron there is no such table.
            return dict(database.execute(query))
        return {}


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
            if self._unpacked.suffix == ".db3":
                self.definitions |= _service_definitions(self._unpacked)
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
        try:
            if self._unpacked.suffix == ".zstd":
                self._unpack()
            with _reader_class()(self._unpacked) as reader:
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
