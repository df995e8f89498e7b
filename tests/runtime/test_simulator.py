import numpy as np
import pytest

from dhve_core.errors import InputError
from dhve_core.messages.standard import PoseStamped, stamp_of
from dhve_runtime.graph import NodeSpec, ProcessSpec
from dhve_runtime.simulator import Simulator


def graph(**parameters):
    walker = NodeSpec("support.nodes:Walker", "walker", parameters=parameters)
    return [
        ProcessSpec("walker", [walker], host="far"),
        ProcessSpec("relay", [NodeSpec("support.nodes:Relay", "relay")]),
    ]


def relayed_poses(seed):
    with Simulator(graph(noise=1.0), seed) as simulator:
        tap = simulator.tap("/relayed", PoseStamped)
        simulator.run(0.5)
        return tap.drain()[1].array["pose"]


def test_messages_cross_a_serialised_hop_within_the_tick():
    np.testing.assert_allclose(relayed_poses(0)[:, 0], np.arange(1, 501) * 1e-3)


def test_the_seed_decides_the_result():
    assert (relayed_poses(1) == relayed_poses(1)).all()
    assert (relayed_poses(1)[:, 1] != relayed_poses(2)[:, 1]).all()


def test_tuning_services_and_documents():
    with Simulator(graph()) as simulator:
        simulator.run(1)
        assert simulator.call("/walker/reset") == {"success": True}
        simulator.tune("/walker", {"speed": 3})
        simulator.run(1)
        assert simulator.summary() == {
            "walker": {"x": pytest.approx(3)},
            "relay": {"relayed": 2000, "story_bytes": 256_000},
        }
        for changes, complaint in [
            ({"speed": 11}, "10"),
            ({"noise": 1}, "fixed"),
            ({"sped": 1}, "'speed'"),
        ]:
            with pytest.raises(InputError, match=complaint):
                simulator.tune("/walker", changes)


def test_processes_stop_freeze_and_restart():
    with Simulator(graph()) as simulator:
        simulator.stop("relay")
        simulator.run(1)
        simulator.start("relay")
        simulator.freeze("walker")
        simulator.run(1)
        simulator.freeze("walker", False)
        simulator.run(0.25)
        assert simulator.summary()["relay"] == {"relayed": 250, "story_bytes": 256_000}
        assert simulator.summary()["walker"]["x"] == pytest.approx(1.25)


def test_each_host_has_a_clock():
    with Simulator(graph()) as simulator:
        simulator.set_clock("far", offset_s=2.0, drift_ppm=100)
        tap = simulator.tap("/pose", PoseStamped)
        simulator.run(1.001)
        stamps, poses = tap.drain()
        assert stamp_of(poses[1000].header) - stamps[1000] == 2_000_100_000
