import os
import termios
import time

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from dhve_core.errors import InputError
from dhve_core.messages.standard import WrenchStamped
from support.driving import Bench


def test_a_gamepad_sets_speeds_and_stops_when_it_goes_quiet():
    with Bench(device="joy", device_options="{topic: device/buttons, deadband: 0.2}") as bench:
        pad = bench.commander.state
        pad.joy.axes, pad.joy.buttons, pad.source_period = [0.1, 0.6, 0, 1], [0] * 69 + [1], 50
        bench.advance(0.5)
        world = bench.driver.state.world
        np.testing.assert_allclose(np.array(world.linear_velocity), [0.05, 0, 0], atol=1e-6)
        assert world.angular_velocity.z == pytest.approx(1.5, rel=1e-4)
        assert list(bench.driver.state.pressed.buttons) == [0] * 69 + [1]
        pad.source_period = 0
        assert bench.advance(1)[0][-1, 0] == pytest.approx(0.05 * 0.95, abs=2e-4)
        assert not any(bench.driver.state.pressed.buttons)


def test_keys_move_the_device_and_the_terminal_is_restored():
    typist, terminal = os.openpty()
    before = termios.tcgetattr(terminal)
    with Bench(device="keyboard", device_options={"terminal": os.ttyname(terminal)}) as bench:
        for count, key in enumerate([b"w", b" \x1b[D", b"F"], 1):
            os.write(typist, key)
            give_up = time.monotonic() + 60
            while bench.driver.device.state.typed < count and time.monotonic() < give_up:
                time.sleep(0.002)
            position = bench.advance(0.5)[0][-1]
        np.testing.assert_allclose(position, [0.005, 0.005, -0.005], atol=1e-4)
        assert bench.driver.state.pressed.buttons[0] == 1
    assert termios.tcgetattr(terminal) == before
    os.close(typist)
    os.close(terminal)
    with pytest.raises(InputError, match="no terminal"):
        Bench(device="keyboard", device_options={"terminal": os.devnull})


def test_another_drivers_frame_and_units_are_converted_both_ways():
    options = {"rotation": [0, 0, -1, 1], "metres_per_unit": 0.001, "centre": [0, 0, 5]}
    with Bench(device="topics", device_options=options) as bench:
        assert len(bench.advance(0.1)[0]) == 0
        source = bench.commander.state
        source.pose.pose = (10, 20, 35, *Rotation.from_rotvec((0, 0.5, 0)).as_quat())
        source.source_period = 1
        np.testing.assert_allclose(bench.advance(0.1)[0][-1], [0.02, -0.01, 0.03])
        turn = Rotation.from_quat(bench.poses["pose"][-1, 3:]).as_rotvec()
        np.testing.assert_allclose(turn, [0.5, 0, 0], atol=1e-9)
        bench.engage((50, 0, 0))
        sent = bench.tap("/user1/device/servo_cf", WrenchStamped, capacity=1000)
        source.source_velocity = (0, 100, 0)
        assert bench.advance(0.01)[0][-1, 0] == pytest.approx(0.02 + 0.1 * 0.009)
        source.source_period = 0
        bench.advance(0.2)
        forces = sent.drain()[1].array["wrench"]["force"]
        np.testing.assert_allclose(forces[0], [0, 3.3, 0], atol=1e-9)
        assert not forces[62:].any()
        assert bench.commander.states[-1] == "FAULT"


def test_old_poses_are_dropped_and_explained():
    with Bench(device="topics") as bench:
        bench.commander.state.source_period, bench.commander.state.age_ns = 1, 10**9
        assert len(bench.advance(0.1)[0]) == 0
        assert "max_age" in bench.driver.warnings()[0]


def test_a_slow_pointer_moves_smoothly_rests_and_glides_over_jumps():
    with Bench(device="pointer", device_pose=[1, 0, 0, 0, 0, 1, 1], workspace_scale=2) as bench:
        source = bench.commander.state
        source.source_period, source.source_velocity = 17, (0.1, 0, 0)
        x = bench.advance(1)[0][:, 0]
        assert np.diff(x[-500:]) * 1000 == pytest.approx(0.1, rel=0.1)
        assert 0.1 - x[-1] < 0.1 * 0.05
        source.source_period = 0
        assert np.ptp(bench.advance(2)[0][500:], axis=0).max() < 1e-9
        assert bench.driver.operating_state == "ENABLED"
        source.source_period, source.source_velocity = 17, (0, 0, 0)
        x = bench.advance(0.5)[0][:, 0]
        assert np.diff(x).max() * 1000 == pytest.approx(2)
        assert x.max() == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"pose_type": "PoseStampd"}, "unknown message type"),
        ({"wrench_type": "no_msgs/Wrench"}, "unknown message type"),
        ({"namespace": "my arm"}, "not a topic's name"),
        ({"timeout": 0}, "needs a timeout"),
        ({"pose_topc": "x"}, "did you mean 'pose_topic'"),
    ],
)
def test_bad_options_are_named(options, complaint):
    with pytest.raises(InputError, match=complaint):
        Bench(device="topics", device_options=options)
