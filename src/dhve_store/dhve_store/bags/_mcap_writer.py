"""Write an MCAP file that is complete after every chunk, in constant memory."""

import collections
import contextlib
import os
import struct
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import zstandard
from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode

from dhve_store.bags._blocks import Block, Topic
from dhve_store.bags._framing import HEAD_BYTES, gather
from dhve_store.bags._metadata import FileFacts, offered_qos
from dhve_store.bags._schemas import definition, type_hash

MAGIC = b"\x89MCAP0\r\n"
LIBRARY = "dhve 1"
"""Promises that definitions stand outside the chunks, and that every chunk is indexed."""
_COPY_BYTES = 2**20


def _packed(*parts: Any) -> bytes:
    builder = RecordBuilder()
    for part in parts:
        part.write(builder)
    return bytes(builder.end())


def _ending(summary_start: int = 0, offsets_start: int = 0) -> bytes:
    return _packed(records.Footer(summary_start, offsets_start, 0)) + MAGIC


_DATA_END = _packed(records.DataEnd(0))
BARE_ENDING = _DATA_END + _ending()


class McapWriter:
    """Each append overwrites the file's ending and writes a new one. Raises `OSError`."""

    def __init__(self, path: Path) -> None:
        self.facts = FileFacts(path.name)
        # Unnamed, and beside the bag: the index grows with the recording.
        self._index = tempfile.TemporaryFile(dir=path.parent, buffering=0)  # noqa: SIM115
        self._file = path.open("xb", buffering=0)
        self._end = self._chunks = self._index_bytes = 0
        self._schemas: dict[str, Any] = {}
        self._channels: list[Any] = []
        self._counts: collections.Counter[int] = collections.Counter()
        self._compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
        self._append(MAGIC + _packed(records.Header("ros2", LIBRARY)))

    @staticmethod
    def _write(file: Any, data: bytes, at: int) -> int:
        rest = memoryview(data)
        while rest:
            written = os.pwrite(file.fileno(), rest, at)
            rest, at = rest[written:], at + written
        return at

    def _fall_back(self) -> None:
        """End the file where it was last whole. That space is already the file's."""
        with contextlib.suppress(OSError):
            self._file.truncate(self._write(self._file, BARE_ENDING, self._end))

    def _append(self, data: bytes) -> None:
        try:
            self._write(self._file, data + BARE_ENDING, self._end)
        except OSError:
            self._fall_back()
            raise
        self._end += len(data)

    def add_channel(self, channel: int, topic: Topic) -> None:
        schema = self._schemas.get(topic.ros_type)
        new = []
        if schema is None:
            text = definition(topic.ros_type).encode()
            number, encoding = len(self._schemas) + 1, "ros2msg" if text else "unknown"
            schema = records.Schema(id=number, data=text, encoding=encoding, name=topic.ros_type)
            new.append(schema)
        facts = {
            "offered_qos_profiles": offered_qos(topic),
            "topic_type_hash": type_hash(topic.ros_type),
        }
        record = records.Channel(channel, topic.name, "cdr", facts, schema.id)
        self._append(_packed(*new, record))
        self._schemas[topic.ros_type] = schema
        self._channels.append(record)

    def add_chunk(self, block: Block) -> None:
        """Append messages that are in the order of time."""
        sizes = block.lengths + HEAD_BYTES
        framed = np.empty(sizes.sum(), np.uint8)
        gather(block.data.ctypes.data, block.rows, framed.ctypes.data)
        packed = self._compressor.compress(framed.data)
        first_ns, last_ns = int(block.times_ns[0]), int(block.times_ns[-1])
        common = {"compression": "zstd", "uncompressed_size": len(framed)}
        common |= {"message_start_time": first_ns, "message_end_time": last_ns}
        chunk = _packed(records.Chunk(data=packed, uncompressed_crc=0, **common))

        order = np.argsort(block.channels, kind="stable")
        entries = np.column_stack([block.times_ns, np.cumsum(sizes) - sizes])[order].astype("<i8")
        counts = {channel: n for channel, n in enumerate(np.bincount(block.channels).tolist()) if n}
        indexes, offsets, done = bytearray(), {}, 0
        for channel, count in counts.items():
            offsets[channel] = self._end + len(chunk) + len(indexes)
            size = 16 * count
            indexes += struct.pack("<BQHI", Opcode.MESSAGE_INDEX, 6 + size, channel, size)
            indexes += entries[done : done + count].tobytes()
            done += count
        entry = records.ChunkIndex(
            chunk_length=len(chunk),
            chunk_start_offset=self._end,
            compressed_size=len(packed),
            message_index_length=len(indexes),
            message_index_offsets=offsets,
            **common,
        )
        index_bytes = self._write(self._index, _packed(entry), self._index_bytes)
        self._append(chunk + indexes)

        facts = self.facts
        facts.start_ns = min(facts.start_ns, first_ns) if facts.messages else first_ns
        facts.end_ns, facts.messages = max(facts.end_ns, last_ns), facts.messages + len(block)
        self._index_bytes, self._chunks = index_bytes, self._chunks + 1
        self._counts.update(counts)

    def finish(self, metadata: str) -> None:
        """Add the summary, which lets readers seek. `metadata` is rosbag2's own record."""
        try:
            self._write_summary(metadata)
        except OSError:
            self._fall_back()
            raise
        finally:
            self._index.close()
            self._file.close()

    def _write_summary(self, metadata: str) -> None:
        start = self._end
        self._append(_packed(records.Metadata("rosbag2", {"serialized_metadata": metadata})))
        metadata_index = records.MetadataIndex(start, self._end - start, "rosbag2")
        statistics = records.Statistics(
            attachment_count=0,
            channel_count=len(self._channels),
            channel_message_counts={each.id: self._counts[each.id] for each in self._channels},
            chunk_count=self._chunks,
            message_count=self.facts.messages,
            message_start_time=self.facts.start_ns,
            message_end_time=self.facts.end_ns,
            metadata_count=1,
            schema_count=len(self._schemas),
        )
        pieces = range(0, self._index_bytes, _COPY_BYTES)
        groups = {
            Opcode.SCHEMA: [_packed(*self._schemas.values())],
            Opcode.CHANNEL: [_packed(*self._channels)],
            Opcode.STATISTICS: [_packed(statistics)],
            Opcode.CHUNK_INDEX: (
                os.pread(self._index.fileno(), min(_COPY_BYTES, self._index_bytes - at), at)
                for at in pieces
            ),
            Opcode.METADATA_INDEX: [_packed(metadata_index)],
        }
        at = summary_start = self._end + len(_DATA_END)
        offsets = []
        for opcode, group in groups.items():
            start = at
            for piece in group:
                at = self._write(self._file, piece, at)
            offsets += [records.SummaryOffset(opcode, start, at - start)] if at > start else []
        self._write(self._file, _packed(*offsets) + _ending(summary_start, at), at)
