"""The two networks of the coupling paper: one replayed, and one emulated from it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from dhve_core.errors import InputError
from dhve_core.writing import Outputs
from dhve_lab._papers.paper import Setting
from dhve_netem.profiles import PRESETS, load_conditions
from dhve_netem.trials import send_stream

RATES_HZ = (1000, 500, 100)
TABLE_II: dict[str, Any] = {"delay_ms": 197.0, "jitter_ms": 2.4, "distribution": "lognormal"}
INTERNET_LOSS = {1000: 0.029, 500: 0.0405, 100: 0.028}

_SYNTHETIC_MS = 20_000
_LONGEST_MEAN_MS = 1000.0


@dataclass(frozen=True)
class Networks:
    """Where the two profiles are, and what the replayed one is."""

    folder: Path
    synthetic: bool

    def parameters(self, network: str, rate_hz: int) -> dict[str, Any]:
        """Return the emulator's parameters for `replayed`, `emulated`, or Table II's settings."""
        if network.startswith("table II"):
            return {**TABLE_II, "order": "reorder" if "no FIFO" in network else "fifo"}
        lossy = self.synthetic and network == "replayed"
        loss = {"loss": INTERNET_LOSS[rate_hz]} if lossy else {}
        return {"network": str(self.folder / f"{network}.yaml"), **loss}


def networks_of(setting: Setting) -> Networks:
    """Name the networks; `write_networks` makes their files."""
    return Networks(setting.folder / "networks", setting.delays is None)


def _write_synthetic(outputs: Outputs, path: Path) -> None:
    """Write a delay for each millisecond, by the law of the `italy` preset."""
    italy = PRESETS["italy"]
    memory = italy.correlation ** (1 / italy.spacing_ms)
    noise = np.random.default_rng(0).normal(size=_SYNTHETIC_MS)
    # Filtered round a circle, so that the replay has no jump where it starts again.
    response = np.fft.rfft(memory ** np.arange(_SYNTHETIC_MS))
    hidden = np.fft.irfft(np.fft.rfft(noise) * response)
    shape = np.exp(0.5 * hidden / hidden.std())
    delays = italy.delay_ms + italy.jitter_ms * (shape - shape.mean()) / shape.std()
    with outputs.open(path) as file:
        np.savetxt(file, delays, "%.3f", header="delay_ms", comments="")


def _replayed(setting: Setting, folder: Path) -> dict[str, dict[str, Any]]:
    """Return the stated keys of each direction."""
    source, keys = setting.delays, dict[str, Any](sampling="replay")
    if source is None:
        _write_synthetic(setting.outputs, source := folder / "synthetic_delays_ms.txt")
        keys["spacing_ms"] = 1.0
    ways = {}
    for way in ("up", "down"):
        stated = load_conditions(str(source.absolute()), way)
        if not Path(stated.distribution).is_absolute():
            raise InputError(f"{source}: names no file of delays to replay; use one of dhve probe")
        if stated.delay_ms > _LONGEST_MEAN_MS:
            raise InputError(
                f"{source}: the mean delay is {stated.delay_ms:.0f} ms, and the task needs under "
                f"{_LONGEST_MEAN_MS:.0f}; check that the file is in ms"
            )
        ways[way] = stated.model_dump(exclude_unset=True) | keys
    return ways


def write_networks(setting: Setting) -> None:
    """Write both profiles, or raise `InputError`.

    As in the paper, the emulator draws independent delays of the measured shape, keeps them in
    order, and has its mean lowered by what that ordering adds at 1000 Hz.
    """
    folder = networks_of(setting).folder
    replayed, emulated = _replayed(setting, folder), {}
    for way, keys in replayed.items():
        drawn = {name: keys[name] for name in ("distribution", "delay_ms", "jitter_ms")}
        drawn |= {"correlation": 0.0, "order": "fifo"}
        added_ms = send_stream(10_000, **drawn).counts["delay_mean_ms"] - keys["delay_ms"]
        emulated[way] = drawn | {"delay_ms": round(max(keys["delay_ms"] - added_ms, 0.0), 2)}
    for name, profile in {"replayed": replayed, "emulated": emulated}.items():
        with setting.outputs.open(folder / f"{name}.yaml") as file:
            yaml.safe_dump({"version": 1, **profile}, file, sort_keys=False)


def stream(networks: Networks, packets: int, case: tuple[str, int], seed: int) -> dict[str, Any]:
    """Send packets over a network at a rate, and return what became of them."""
    arrivals = send_stream(packets, case[1], seed, **networks.parameters(*case))
    return {
        "mean_ms": arrivals.delay_ms.mean(),
        "sd_ms": arrivals.delay_ms.std(),
        "out_of_sequence_percent": 100 * arrivals.out_of_sequence,
        "lost_percent": 100 * (1 - len(np.unique(arrivals.sequence)) / packets),
        "delay_ms": None if seed else arrivals.delay_ms,
    }
