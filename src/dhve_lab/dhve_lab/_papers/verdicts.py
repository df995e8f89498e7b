"""The rules by which a measurement gets its verdict. Each row carries its rule in words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from dhve_lab._estimates import Estimate

Verdict = Literal["reproduced", "trend", "differs", "needs_people"]
Published = float | tuple[float, float] | str

TOLERANCE = 0.2
"""For every published number, as a share of it."""


@dataclass(frozen=True)
class Finding:
    """A row, but for its paper and claim."""

    published: Published
    measured: float | None
    interval: tuple[float, float] | None
    seeds: int
    verdict: Verdict
    tolerance: str


@dataclass(frozen=True)
class Row:
    """One claim of a paper, beside what the simulation gave."""

    paper: str
    claim: str
    unit: str
    published: Published
    """A number, a range, or the paper's statement in our words."""
    measured: float | None
    """The mean over the seeds; `None` where only people can tell, or nothing could be measured."""
    interval: tuple[float, float] | None
    """Student's 95% interval for that mean; `None` for a single value."""
    seeds: int
    verdict: Verdict
    tolerance: str
    fitted: tuple[str, ...]
    """What was chosen to match the paper, and bears on this row."""

    def cells(self) -> list[str]:
        """Word the claim, the published and measured values, the interval and the verdict."""
        values = (_worded(value, self.unit) for value in (self.published, self.measured))
        verdict = self.verdict + " (fitted)" * bool(self.fitted)
        return [self.claim, *values, _worded(self.interval), verdict]


def _number(value: float) -> str:
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e7 else f"{round(value, 4) + 0.0:.3g}"


def _worded(value: Published | None, unit: str = "") -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return f"{' to '.join(map(_number, np.atleast_1d(value)))} {unit}".strip()


def _estimate(values: ArrayLike) -> Estimate:
    return Estimate(np.atleast_1d(np.asarray(values, float)))


def _finding(published: Published, found: Estimate, verdict: Verdict, rule: str) -> Finding:
    if not found.count or not math.isfinite(found.mean):
        return Finding(published, None, None, found.count, "differs", rule)
    return Finding(published, found.mean, found.interval, found.count, verdict, rule)


def near(published: float | tuple[float, float], values: ArrayLike) -> Finding:
    """Judge a mean against a published number or range."""
    found, ends = _estimate(values), np.atleast_1d(published)
    close = ends[0] * (1 - TOLERANCE) <= found.mean <= ends[-1] * (1 + TOLERANCE)
    rule = f"within {TOLERANCE:.0%}" + " of the range" * (len(ends) > 1)
    return _finding(published, found, "reproduced" if close else "differs", rule)


def series(published: Sequence[float], values: Sequence[ArrayLike]) -> list[Finding]:
    """Judge points of a curve. One that misses is a trend if the curve steps as the paper's does.

    Each step must go the published way by more than the two points' intervals together.
    """
    found = [_estimate(each) for each in values]
    steps = zip(np.sign(np.diff(published)), found, found[1:], strict=False)
    alike = all(way * (b.mean - a.mean) > math.hypot(a.margin, b.margin) for way, a, b in steps)
    rule = f"within {TOLERANCE:.0%}; a trend if the series is in the same order"
    findings = []
    for number, each, estimate in zip(published, values, found, strict=True):
        verdict = near(number, each).verdict
        missed_alike = verdict == "differs" and alike
        findings.append(_finding(number, estimate, "trend" if missed_alike else verdict, rule))
    return findings


def _bounded(statement: str, values: ArrayLike, limit: float, sign: int) -> Finding:
    found = _estimate(values)
    room = sign * (found.mean - limit)
    verdict: Verdict = "reproduced" if room >= found.margin else "trend" if room >= 0 else "differs"
    rule = f"at {'least' if sign > 0 else 'most'} {limit:g}; a trend if only the mean is"
    return _finding(statement, found, verdict, rule)


def at_most(statement: str, values: ArrayLike, limit: float) -> Finding:
    """Judge a statement without a number by a limit of ours, which the whole interval must keep."""
    return _bounded(statement, values, limit, -1)


def at_least(statement: str, values: ArrayLike, limit: float) -> Finding:
    """As `at_most`, from the other side."""
    return _bounded(statement, values, limit, 1)


def exceeds(statement: str, larger: ArrayLike, smaller: ArrayLike) -> Finding:
    """Judge a published order by its ratio, seed by seed. An order alone is at best a trend."""
    found = _estimate(np.asarray(larger, float) / np.asarray(smaller, float))
    verdict: Verdict = "trend" if found.mean - found.margin > 1 else "differs"
    return _finding(statement, found, verdict, "a trend if the whole interval is above 1")


def needs_people(statement: str) -> Finding:
    """Stand for a rating, a preference or a sensation."""
    return Finding(statement, None, None, 0, "needs_people", "never simulated")
