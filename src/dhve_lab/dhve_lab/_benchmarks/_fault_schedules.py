"""Seeded schedules of what can go wrong between hosts, for the simulator."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import methodcaller

import numpy as np

from dhve_runtime.graph import ProcessSpec
from dhve_runtime.simulator import Simulator

CALM_S, HEALED_S = 1.5, 4.5
"""Faults begin after the first of these times, and all have ended by the second."""
_MOST_FAULTS = 6
_SHORTEST_S = 0.01
_CLOCK_STEPS_S = (0.003, 0.05, 2.0, 3600.0)
_KEEP_THE_PROFILE = -1.0
_THIRD = "site3"


@dataclass(frozen=True)
class Fault:
    """Something that is done to a simulator at `start_s` and undone at `end_s`."""

    what: str
    start_s: float
    end_s: float
    begin: Callable[[Simulator], None]
    end: Callable[[Simulator], None]

    def __str__(self) -> str:
        return f"{self.start_s:.3f} to {self.end_s:.3f} s: {self.what}"


_Actions = tuple[str, Callable[[Simulator], None], Callable[[Simulator], None]]


def _tune(links: Sequence[str], changes: dict[str, float], simulator: Simulator) -> None:
    for link in links:
        if link in simulator.nodes:
            simulator.tune(link, changes)


def _link_fault(chance: np.random.Generator, processes: Sequence[ProcessSpec]) -> _Actions:
    kinds: list[dict[str, float]] = [
        {"loss": chance.uniform(0.05, 0.9), "burst_length": chance.uniform(10, 30)},
        {"loss": chance.uniform(0.05, 0.9)},
        {"delay_ms": chance.uniform(60, 250), "jitter_ms": chance.uniform(5, 30)},
        {"duplication": chance.uniform(0.1, 1)},
        {"corruption": chance.uniform(0.1, 1)},
        {"cut": True},
        {"cut": True},
    ]
    changes = kinds[chance.integers(len(kinds))]
    undone = {name: False if name == "cut" else _KEEP_THE_PROFILE for name in changes}
    every = [node.full_name for p in processes for node in p.nodes if node.kind == "emulator"]
    links = list(map(str, chance.choice(every, chance.integers(len(every)) + 1, replace=False)))
    told = ", ".join(f"{name} {value:.3g}" for name, value in changes.items())
    what = f"{told} on {', '.join(links)}"
    return what, partial(_tune, links, changes), partial(_tune, links, undone)


def _clock_fault(chance: np.random.Generator, processes: Sequence[ProcessSpec]) -> _Actions:
    # The emulators' host keeps true time, since the measurements are stamped there.
    host = str(chance.choice([p.host for p in processes if p.name != "network"]))
    offset_s = float(chance.choice(_CLOCK_STEPS_S) * chance.choice((-1, 1)))
    # The second step is not back to the old time: a clock may stay wrong.
    return (
        f"the clock of {host} steps by {offset_s:g} s",
        lambda simulator: simulator.set_clock(host, offset_s),
        lambda simulator: simulator.set_clock(host, offset_s / 2),
    )


def _process_fault(chance: np.random.Generator, name: str) -> _Actions:
    if chance.random() < 0.5:
        return f"{name} leaves and joins", lambda s: s.stop(name), lambda s: s.start(name)
    return f"{name} is suspended", lambda s: s.freeze(name), lambda s: s.freeze(name, False)


def _third_user(chance: np.random.Generator) -> list[Fault]:
    """In a third of the schedules the third user comes late, and in another leaves for good."""
    kind, at_s = chance.integers(3), chance.uniform(CALM_S, HEALED_S)
    stop, start = methodcaller("stop", _THIRD), methodcaller("start", _THIRD)
    late = Fault(f"{_THIRD} has not come yet", 0.0, at_s, stop, start)
    gone = Fault(f"{_THIRD} has left for good", at_s, HEALED_S, stop, stop)
    return [[], [late], [gone]][kind]


def random_faults(seed: int, processes: Sequence[ProcessSpec]) -> list[Fault]:
    """Draw up to six faults, which may overlap; a process suffers at most one."""
    chance = np.random.default_rng(seed)
    spared = [str(name) for name in chance.permutation([p.name for p in processes])]
    faults = _third_user(chance) if _THIRD in spared else []
    if faults:
        spared.remove(_THIRD)
    for _ in range(chance.integers(_MOST_FAULTS) + 1):
        start_s = chance.uniform(CALM_S, HEALED_S - _SHORTEST_S)
        length_s = _SHORTEST_S * (HEALED_S / _SHORTEST_S) ** np.sqrt(chance.random())
        kind = chance.random()
        if kind < 0.35 and spared:
            what, begin, end = _process_fault(chance, spared.pop())
        else:
            what, begin, end = (_clock_fault if kind > 0.85 else _link_fault)(chance, processes)
        faults.append(Fault(what, start_s, min(start_s + length_s, HEALED_S), begin, end))
    return faults
