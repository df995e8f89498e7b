"""Run a system through a schedule of faults, and measure what its simulated hands were given."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from dhve_bringup.plans import make_plan
from dhve_bringup.simulating import start_simulator
from dhve_core.messages.standard import WrenchStamped
from dhve_core.messages.world import BODIES_PER_BATCH, BodyStates
from dhve_lab._benchmarks._fault_schedules import HEALED_S, Fault, random_faults
from dhve_runtime.simulator import Simulator
from dhve_runtime.taps import Tap

System: TypeAlias = tuple[str, dict[str, Any]]
"""A topology and its arguments."""

# Simulated hands would wait for the third peer, and its coming late would disturb nothing.
_AT_ONCE = {"peer.wait_for_start": False}
SYSTEMS: list[System] = [
    ("client_server", {"scene": "shared_cube"}),
    ("client_server", {"scene": "shared_cube", "traffic": "dead_reckoning"}),
    ("client_server", {"scene": "peg_in_hole", "traffic": "dead_reckoning"}),
    ("coupling", {"scene": "shared_cube"}),
    ("peer_to_peer", {"scene": "shared_cube"}),
    ("client_server", {"scene": "shared_cube", "users": 3}),
    ("coupling", {"scene": "shared_cube", "users": 3, **_AT_ONCE}),
    ("peer_to_peer", {"scene": "shared_cube", "users": 3, **_AT_ONCE}),
    ("coupling", {"scene": "tracking"}),
    ("peer_to_peer", {"scene": "tracking"}),
]
_NETWORKS = ("local", "ubc", "ncsu")
_SETTLING_S, _WATCHED_S = 1.0, 0.3
_TICKS = round(1000 * (HEALED_S + _SETTLING_S + _WATCHED_S)) + 100
_JOLT_TICKS = 10
# A copy may trail the others by the network's delay and one correction.
_TRAIL_TICKS = 250
_TICK_NS = 1_000_000
_PEAK_FORCE_N = 3.3
# What meeting a 500 N/m wall at 0.2 m/s gives.
_JOLT_N = 1.0
# What the perceptual rule lets a 200 N/m contact stray at the peak force, and a millimetre more.
_AGREEMENT_MM = 5.2


@dataclass(frozen=True)
class Trial:
    """The worst that any user met."""

    seed: int
    system: str
    faults: list[Fault]
    force_max_n: float
    non_finite: int
    """Messages that held a NaN or an infinity."""
    jolt_n: float
    """The largest change of force within 10 ms, other than towards zero."""
    disagreement_mm: float
    """From a copy of a body to the reference's recent path, 1 s after the last fault."""

    def complaints(self) -> list[str]:
        """Return the promises that were broken, each with what it takes to repeat it."""
        checks = {
            f"a force of {self.force_max_n:.2f} N": self.force_max_n <= _PEAK_FORCE_N + 1e-9,
            f"{self.non_finite} messages were not finite": self.non_finite == 0,
            f"a jolt of {self.jolt_n:.2f} N": self.jolt_n <= _JOLT_N,
            f"copies {self.disagreement_mm:.1f} mm apart": self.disagreement_mm <= _AGREEMENT_MM,
        }
        story = "; ".join(map(str, self.faults))
        return [f"{what} in {self.system}: {story}" for what, held in checks.items() if not held]


def _jolt(stamps: np.ndarray, force: np.ndarray) -> float:
    """A restarted or continued driver's force is measured from zero, as its motors were off."""
    pieces = np.split(force, np.flatnonzero(np.diff(stamps) > 50 * _TICK_NS) + 1)
    padded = np.vstack([part for piece in pieces for part in (np.zeros((_JOLT_TICKS, 3)), piece)])
    before, after = padded[:-_JOLT_TICKS], padded[_JOLT_TICKS:]
    kept = np.sum(before * after, axis=1) / np.maximum(np.sum(before**2, axis=1), 1e-12)
    return float(np.linalg.norm(after - before * kept.clip(0, 1)[:, None], axis=1).max())


def _paths(tap: Tap[BodyStates]) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """Return each body's ticks and positions."""
    stamps, batches = tap.drain()
    bodies = batches.array["bodies"]
    filled = np.arange(BODIES_PER_BATCH) < bodies["length"][:, None]
    ticks = np.repeat(stamps.array // _TICK_NS, bodies["length"])
    names, positions = bodies["items"]["body"][filled], bodies["items"]["position"][filled]
    return {int(body): (ticks[names == body], positions[names == body]) for body in set(names)}


def _disagreement(reference: Tap[BodyStates], copies: list[Tap[BodyStates]]) -> float:
    truth, gaps = _paths(reference), [0.0]
    for paths in map(_paths, copies):
        if paths.keys() != truth.keys() or not truth:
            return np.inf
        for body, (ticks, positions) in paths.items():
            true_ticks, true_positions = truth[body]
            watched = slice(_TRAIL_TICKS, None, 25)
            for tick, position in zip(ticks[watched], positions[watched], strict=True):
                near = true_positions[np.abs(true_ticks - tick) <= _TRAIL_TICKS]
                gaps.append(np.linalg.norm(near - position, axis=1).min(initial=np.inf))
    return float(np.max(gaps))


def _non_finite(simulator: Simulator) -> int:
    stages = [stage for node in simulator.nodes.values() for stage in node.stages]
    return sum(port.counts.non_finite for stage in stages for port in stage.inputs)


def _users(simulator: Simulator) -> list[str]:
    return sorted(name.removesuffix("/driver") for name in simulator.nodes if "/driver" in name)


def _forces(tap: Tap[WrenchStamped]) -> tuple[np.ndarray, np.ndarray]:
    stamps, wrenches = tap.drain()
    return stamps.array, wrenches.array["wrench"]["force"]


def name_of(system: System) -> str:
    """Return a system as `dhve sim` takes it."""
    topology, arguments = system
    return " ".join([topology, *(f"{name}:={value}" for name, value in arguments.items())])


def run_trial(seed: int, system: System | None = None) -> Trial:
    """Run the network and the faults that a seed picks, and the system too unless it is given."""
    topology, arguments = system or SYSTEMS[seed % len(SYSTEMS)]
    arguments = {**arguments, "network": _NETWORKS[seed % len(_NETWORKS)], "seed": seed}
    plan = make_plan(topology, arguments)
    faults = random_faults(seed, plan.processes)
    steps = [(f.start_s, f.begin) for f in faults] + [(f.end_s, f.end) for f in faults]
    with start_simulator(plan) as simulator:
        motors, commands = (
            [simulator.tap(f"{user}/{topic}", WrenchStamped, _TICKS) for user in _users(simulator)]
            for topic in ("measured_cf", "servo_cf")
        )
        non_finite = 0
        for time, act in sorted(steps, key=lambda step: step[0]):
            simulator.run(max(time - simulator.time, 0))
            non_finite = max(non_finite, _non_finite(simulator))  # A restart forgets its count.
            act(simulator)
        simulator.run(_SETTLING_S - _TRAIL_TICKS / 1000)
        topics = ["/dhve/world"] * (topology == "client_server")
        topics += [f"{user}/shown" for user in _users(simulator)]
        reference, *copies = [simulator.tap(topic, BodyStates, 2000) for topic in topics]
        simulator.run(_WATCHED_S + _TRAIL_TICKS / 1000)
        non_finite = max(non_finite, _non_finite(simulator))
    given = [_forces(tap) for tap in motors]
    # The driver turns such a command into zero, so its output would never tell.
    non_finite += sum(int((~np.isfinite(_forces(tap)[1])).any(axis=1).sum()) for tap in commands)
    return Trial(
        seed=seed,
        system=name_of((topology, arguments)),
        faults=faults,
        force_max_n=float(np.max([np.linalg.norm(force, axis=1).max() for _, force in given])),
        non_finite=non_finite,
        jolt_n=max(_jolt(*each) for each in given),
        disagreement_mm=1e3 * _disagreement(reference, copies),
    )
