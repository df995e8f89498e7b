"""How faithful the network emulator is: a trace's statistics, and what it does to packet order."""

import os
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from dhve_netem.delay_traces import delay_statistics, read_delay_trace
from dhve_netem.profiles import PRESETS
from dhve_netem.trials import send_stream

_TRACE_VARIABLE = "DHVE_DELAY_TRACE"
_RATES_HZ = (1000, 500, 100)
# Sankaranarayanan and Hannaford: Table II's settings for NIST Net, which drew independent delays.
_TABLE_II: dict[str, Any] = {"delay_ms": 197.0, "jitter_ms": 2.4, "distribution": "lognormal"}
_PAPER_INTERNET_OUT_OF_SEQUENCE = (0.000465, 0.0002, 0.000172)
_PAPER_FIFO_MEAN_MS = (203.27, 202.21, 201.2)


def _synthetic_trace(folder: str) -> str:
    """Write long-tailed, correlated delays, for where no measured ones are given."""
    noise = np.random.default_rng(0).normal(size=20_000)
    slow = np.convolve(noise, 0.6 ** np.arange(30), "valid")
    path = Path(folder) / "synthetic_ms.txt"
    np.savetxt(path, 170 + 12 * np.exp(0.5 * slow), "%.2f")
    return str(path)


def _fidelity(trace: str, draws: int) -> dict[str, Any]:
    began = time.perf_counter()
    arrivals = send_stream(draws, network=trace)
    elapsed_s = time.perf_counter() - began
    measured = delay_statistics(read_delay_trace(trace).delays_ms)
    emulated = delay_statistics(arrivals.delay_ms[np.argsort(arrivals.sequence)])
    return {
        "trace": Path(trace).name,
        "measured": measured,
        "emulated": emulated,
        "mean_error": emulated["mean_ms"] / measured["mean_ms"] - 1,
        "sd_error": emulated["sd_ms"] / measured["sd_ms"] - 1 if measured["sd_ms"] else 0.0,
        "correlation_error": emulated["correlation"] - measured["correlation"],
        "simulated_packets_per_s": draws / elapsed_s,
    }


def _ordering(packets: int) -> dict[str, Any]:
    rows = {}
    paper = zip(_RATES_HZ, _PAPER_INTERNET_OUT_OF_SEQUENCE, _PAPER_FIFO_MEAN_MS, strict=True)
    for rate_hz, internet, fifo_mean_ms in paper:
        free = send_stream(packets, rate_hz, **_TABLE_II)
        fifo = send_stream(packets, rate_hz, order="fifo", **_TABLE_II)
        preset = send_stream(packets, rate_hz, network="italy")
        rows[f"{rate_hz}_hz"] = {
            "independent_out_of_sequence": free.out_of_sequence,
            "fifo_out_of_sequence": fifo.out_of_sequence,
            "fifo_added_delay_ms": float(fifo.delay_ms.mean() - free.delay_ms.mean()),
            "paper_fifo_added_delay_ms": fifo_mean_ms - 197.0,
            "italy_out_of_sequence": preset.out_of_sequence,
            "paper_internet_out_of_sequence": internet,
        }
    return rows


def run(quick: bool) -> dict[str, Any]:
    """Emulate the file of delays named by `DHVE_DELAY_TRACE`, or a synthetic one."""
    packets = 20_000 if quick else 200_000
    presets = {name: send_stream(packets, network=name).counts for name in PRESETS}
    with tempfile.TemporaryDirectory() as folder:
        trace = os.environ.get(_TRACE_VARIABLE) or _synthetic_trace(folder)
        return {
            "fidelity": _fidelity(trace, 5 * packets),
            "ordering": _ordering(packets),
            "presets": {
                name: {key: counts[key] for key in ("delay_mean_ms", "delay_sd_ms")}
                for name, counts in presets.items()
            },
        }
