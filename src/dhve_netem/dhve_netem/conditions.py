"""What one direction of a network does to packets."""

from typing import Literal, Self

import pydantic
from pydantic import Field

LONGEST_DELAY_MS = 60_000.0


class _Strict(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True
    )


class Outage(_Strict):
    """A time in which nothing gets through, counted from the emulator's start."""

    start_s: float = Field(ge=0)
    duration_s: float = Field(gt=0)
    every_s: float = Field(default=0.0, ge=0, description="Repeat with this period; 0 is once")

    @pydantic.model_validator(mode="after")
    def _ends(self) -> Self:
        if 0 < self.every_s <= self.duration_s:
            raise ValueError("every_s must be longer than duration_s, or the outage never ends")
        return self


class Conditions(_Strict):
    """The keys of a profile. The defaults are a perfect link."""

    delay_ms: float = Field(
        default=0.0, ge=0, le=LONGEST_DELAY_MS, description="Mean one-way delay"
    )
    jitter_ms: float = Field(
        default=0.0, ge=0, le=LONGEST_DELAY_MS, description="Standard deviation of the delay"
    )
    distribution: str = Field(
        default="normal",
        description="Shape of the delays: normal, uniform, lognormal or a file of delays",
    )
    delay_column: str = Field(
        default="",
        coerce_numbers_to_str=True,
        description="The file's column of delays, by name or by number from 1",
    )
    delay_units: Literal["", "s", "ms", "us", "ns"] = Field(
        default="", description="The unit of the file's delays, over what it says"
    )
    delay_kind: Literal["", "one_way", "round_trip"] = Field(
        default="",
        description="What the file's delays are, over what it says; round trips are halved",
    )
    sampling: Literal["draw", "replay"] = Field(
        default="draw", description="Draw delays at random, or replay the file of delays in order"
    )
    correlation: float = Field(
        default=0.0, ge=-1, le=1, description="Correlation between the delays of successive packets"
    )
    spacing_ms: float = Field(
        default=0.0,
        ge=0,
        description="Time between packets that correlation and replay mean; 0 is any",
    )
    order: Literal["reorder", "fifo"] = Field(
        default="reorder", description="Let packets overtake, or hold each behind the one before"
    )
    loss: float = Field(default=0.0, ge=0, le=1, description="Fraction of packets lost")
    burst_length: float = Field(
        default=1.0, ge=1, description="Mean number of packets lost in a row; 1 is independent loss"
    )
    duplication: float = Field(
        default=0.0, ge=0, le=1, description="Fraction of packets that come twice"
    )
    corruption: float = Field(
        default=0.0, ge=0, le=1, description="Fraction of packets with a bit flipped"
    )
    bandwidth_kbps: float = Field(default=0.0, ge=0, description="Rate in kbit/s; 0 is unlimited")
    queue_ms: float = Field(
        default=100.0, ge=0, description="Longest wait for bandwidth; packets beyond it are lost"
    )
    overhead_bytes: int = Field(
        default=156,
        ge=0,
        le=65_535,
        description="Headers that count against the bandwidth, per packet",
    )
    outages: list[Outage] = Field(default=[], description="Times in which nothing gets through")
