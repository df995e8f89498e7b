"""The demo with viewer and recorder, a run driven from its own bag, and a long bag's report."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from dhve_bringup.demo import DEMO_ARGUMENTS, DEMO_TOPOLOGY
from dhve_bringup.plans import make_plan
from dhve_bringup.running import run_plan
from dhve_bringup.simulating import simulate_plan, start_simulator
from dhve_core.errors import RunError
from dhve_core.messages.standard import WrenchStamped
from dhve_runtime.system import resident_mb
from dhve_store.bags.reading import Bag

_EVERY_TICK = ("/user1/measured_cp", "/user2/measured_cp", "/user1/measured_cf", "/dhve/world")


def _plan(**more: Any) -> Any:
    return make_plan(DEMO_TOPOLOGY, {**DEMO_ARGUMENTS, **{k: str(v) for k, v in more.items()}})


def _usage(process: int) -> tuple[float, float]:
    """Return a process's resident memory in MB, and its threads' CPU seconds."""
    threads = Path(f"/proc/{process}/task").glob("*/schedstat")
    return resident_mb(process), sum(int(each.read_text().split()[0]) for each in threads) / 1e9


def _recorder_id() -> int:
    children = " ".join(each.read_text() for each in Path("/proc/self/task").glob("*/children"))
    named = (n for n in children.split() if "recorder" in Path(f"/proc/{n}/comm").read_text())
    return int(next(named))


def _live(folder: Path, seconds: float) -> dict[str, Any]:
    usage: list[tuple[float, float, float]] = []

    def watch(summary: dict[str, Any]) -> None:
        if 0.3 * seconds < summary["wall_s"] < 0.8 * seconds:
            usage.append((summary["wall_s"], *_usage(_recorder_id())))

    without = run_plan(_plan(viewer="web"), seconds / 2)["loops"]
    loops = run_plan(_plan(viewer="web", record=folder), seconds, watch=watch)["loops"]
    bag = Bag(folder)
    missing = bag.summary["recording"]["missing"]
    kept = [count / (count + missing.get(name, 0)) for name, count in (+bag.counts).items()]
    (began_s, first_mb, first_cpu_s), (ended_s, last_mb, last_cpu_s) = usage[0], usage[-1]
    return {
        "slowest_loop_hz": min(loop["rate_hz"] for loop in loops.values()),
        "loops_cpu_share": sum(loop["cpu_share"] for loop in loops.values()),
        "loops_cpu_share_unrecorded": sum(loop["cpu_share"] for loop in without.values()),
        "recorder_cpu_share": (last_cpu_s - first_cpu_s) / (ended_s - began_s),
        "recorder_growth_mb": last_mb - first_mb,
        "messages_per_s": bag.counts.total() / seconds,
        "missing": sum(missing.values()),
        "least_share_of_a_stream": min(kept),
        "least_share_of_ticks": min(bag.counts[name] for name in _EVERY_TICK) / (1000 * seconds),
    }


def _driven_from_its_bag(folder: Path, seconds: float) -> dict[str, Any]:
    first, second = folder / "first", folder / "second"
    simulate_plan(_plan(record=first), seconds)
    simulate_plan(_plan(record=second, device="trace", trace=first), seconds)
    forces = [
        [
            Bag(bag).read(f"/user{n}/measured_cf", WrenchStamped)[1]["wrench"]["force"]
            for n in (1, 2)
        ]
        for bag in (first, second)
    ]
    return {"force_difference_max_n": max(abs(a - b).max() for a, b in zip(*forces, strict=True))}


def _long_bag(folder: Path, seconds: float) -> dict[str, Any]:
    with start_simulator(_plan(record=folder)) as simulator:
        began = time.perf_counter()
        simulator.run(seconds / 10)
        early_mb = _usage(os.getpid())[0]
        simulator.run(seconds * 9 / 10)
        growth_mb, record_s = _usage(os.getpid())[0] - early_mb, time.perf_counter() - began
    facts = Bag(folder).describe()
    command = [sys.executable, "-m", "dhve_cli", "report", str(folder)]
    began = time.perf_counter()
    if (done := subprocess.run(command, capture_output=True, text=True, check=False)).returncode:
        raise RunError(f"the report failed: {done.stderr.strip()}")
    return {
        "report_s": time.perf_counter() - began,
        **{key: facts[key] for key in ("duration_s", "messages", "size_mb")},
        "simulate_and_record_s": record_s,
        "memory_growth_mb": growth_mb,
    }


def run(quick: bool) -> dict[str, Any]:
    """The report's time is that of the whole command, with its start-up."""
    with tempfile.TemporaryDirectory(prefix="dhve-bench-") as scratch:
        return {
            "live": _live(Path(scratch, "live"), 4.0 if quick else 30.0),
            "driven": _driven_from_its_bag(Path(scratch), 3.0 if quick else 15.0),
            "long": _long_bag(Path(scratch, "long"), 10.0 if quick else 600.0),
        }
