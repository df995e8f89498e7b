"""What bags are made of: topics, and blocks of serialised messages."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from dhve_store.bags._framing import CHANNEL, HEAD_BYTES, LENGTH, START, TIME, index_messages


@dataclass(frozen=True)
class Topic:
    """A recorded topic, and how it was offered."""

    name: str
    ros_type: str
    reliable: bool = False
    latched: bool = False
    depth: int = 1


@dataclass(frozen=True)
class Block:
    """Messages as MCAP frames them, with an index. A channel is a topic's number."""

    data: np.ndarray
    rows: np.ndarray

    @classmethod
    def parse(cls, framed: bytes) -> Self:
        """Index MCAP message records."""
        data = np.frombuffer(framed, np.uint8)
        return cls(data, index_messages(data.ctypes.data, len(data)))

    @classmethod
    def of(cls, messages: Iterable[tuple[int, int, bytes]]) -> Self:
        """Frame each channel, time and CDR."""
        head = struct.Struct("<BQHIqq")
        return cls.parse(
            b"".join(
                head.pack(5, HEAD_BYTES - 9 + len(cdr), channel, 0, time_ns, time_ns) + cdr
                for channel, time_ns, cdr in messages
            )
        )

    @classmethod
    def joined(cls, blocks: Sequence["Block"]) -> Self:
        """Put blocks end to end."""
        shifts = np.cumsum([0, *(len(block.data) for block in blocks)])
        rows = np.concatenate([block.rows for block in blocks])
        rows[:, START] += np.repeat(shifts[:-1], [len(block) for block in blocks])
        return cls(np.concatenate([block.data for block in blocks]), rows)

    @classmethod
    def merged(cls, blocks: Sequence["Block"]) -> Self:
        """Join blocks, in the order of time."""
        whole = cls.joined(blocks)
        return whole.where(np.argsort(whole.times_ns, kind="stable"))

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[tuple[int, int, bytes]]:
        view = self.data.data
        for channel, time_ns, start, length in self.rows.tolist():
            yield channel, time_ns, bytes(view[start : start + length])

    @property
    def channels(self) -> np.ndarray:
        """Each message's channel, as a view that may be written."""
        return self.rows[:, CHANNEL]

    @property
    def times_ns(self) -> np.ndarray:
        """When each message was recorded."""
        return self.rows[:, TIME]

    @property
    def lengths(self) -> np.ndarray:
        """The size of each message's CDR."""
        return self.rows[:, LENGTH]

    @property
    def framed_bytes(self) -> int:
        """The size of the messages with their frames."""
        return int(self.lengths.sum()) + HEAD_BYTES * len(self)

    def where(self, chosen: np.ndarray) -> Self:
        """Return the messages that a mask or a list of indices picks."""
        indices = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return type(self)(self.data, self.rows.take(indices, axis=0))
