"""A slice of `dhve bench faults`, and proof that its judge can fail."""

import numpy as np
import pytest

from dhve_lab._benchmarks._fault_measures import jolt as jolt_of
from dhve_lab._benchmarks._fault_trials import NAMED_SYSTEMS, SYSTEMS, run_trial

ONCE_FAILED = {
    7: "a round trip was timed by messages that had waited through an outage",
    18: "a peer followed a partner that could not hear it",
    23: "copies took 3 s to rejoin",
    50: "delay compensation let go at once when the body turned back",
    65: "the perceptual rule trusted a force that no device gives",
    70: "each update hastened a running correction",
    93: "the same, between peers",
    145: "a returning user pushed at full strength from deep inside a body",
    234: "a partner's hand did not push a copy that it was inside of",
    267: "the same, for a third user who comes late",
    557: "a newcomer's hand pushed the bodies back while they were being rejoined",
    757: "corrections were shown more slowly than the copy drifted",
    792: "a tool that slipped into a hole turned its force sideways in one tick",
    1580: "a timeout learnt on a slow link kept a lost update from being sent again",
    1685: "a stall too short to start the ramp let the force leap",
    2488: "a partner's clock step went unnoticed for a second after one's own",
}


@pytest.mark.parametrize("seed", range(len(SYSTEMS)))
def test_every_promise_is_kept(seed):
    trial = run_trial(seed)
    assert trial.complaints() == []
    assert trial.force_max_n > 0.05, "no hand touched anything"


@pytest.mark.parametrize(("seed", "about"), ONCE_FAILED.items())
def test_a_named_system_keeps_its_promises(seed, about):
    trial = run_trial(seed, NAMED_SYSTEMS[seed % len(NAMED_SYSTEMS)], jumps=False)
    assert trial.complaints() == [], about
    assert trial.force_max_n > 0.3, "no hand touched anything"


@pytest.mark.parametrize(
    ("seed", "without", "complaint"),
    [
        (80, {"interpolation": "none"}, "a jolt"),
        (234, {"gains": "tolerance_mm=1000,stiffness=1"}, "copies"),
        (70, {"device_options": "{limits: {max_force: 12}}"}, "a force"),
    ],
)
def test_the_judge_complains_when_a_safeguard_is_off(seed, without, complaint):
    topology, arguments = NAMED_SYSTEMS[seed % len(NAMED_SYSTEMS)]
    complaints = run_trial(seed, (topology, arguments | without), jumps=False).complaints()
    assert any(line.startswith(complaint) for line in complaints)


@pytest.mark.parametrize(
    ("before", "after", "jolt"),
    [((0.5, 0), (2, 0), 1.5), ((0.5, 0), (0, 0), 0.5), ((0.5, 0), (-2, 0), 2), ((1, 0), (0, 2), 2)],
)
def test_a_jolt_is_a_change_other_than_towards_zero(before, after, jolt):
    # The first force is itself a step from zero.
    force = np.repeat([(*before, 0.0), (*after, 0.0)], 50, axis=0)
    assert jolt_of(np.arange(100) * 10**6, force) == pytest.approx(jolt)
