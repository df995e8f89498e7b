import numpy as np
import pytest

from dhve_core.messages.world import UserReport
from dhve_core.rotations import IDENTITY, Pose
from dhve_core.vectors import Vec3
from dhve_interp._deadband import Deadband, is_due, note_sent


def stream(weber, force, frequency=4.0, press_at=1e9):
    """Return when a shaken device is reported, and the largest error of the server's guess."""
    deadband, times, worst = Deadband(weber=weber), [], 0.0
    report = UserReport(stiffness=500.0, force=Vec3(force, 0.0, 0.0))
    report.touched_body = 0 if force else -1
    for time in np.arange(1000) / 1000:
        rate = 2 * np.pi * frequency
        x, v = 0.01 * np.sin(rate * time), 0.01 * rate * np.cos(rate * time)
        report.device = Pose(Vec3(x, 0.0, 0.0), IDENTITY)
        report.linear_velocity, report.buttons = Vec3(v, 0.0, 0.0), int(time >= press_at)
        if is_due(deadband, report, time):
            note_sent(deadband, report, time)
            times.append(time)
        sent = deadband.sent
        guess = sent.device.position.x + sent.linear_velocity.x * (time - deadband.sent_at)
        worst = max(worst, abs(guess - x))
    return times, worst


@pytest.mark.parametrize(("force", "allowed"), [(0, 3e-4), (0.01, 4e-5), (1, 1e-4), (4, 4e-4)])
def test_the_servers_guess_uses_the_whole_deadband_and_no_more(force, allowed):
    times, worst = stream(0.05, force)
    assert 0.8 * allowed < worst <= allowed
    assert len(times) < 250


def test_a_still_device_keeps_alive_and_a_button_is_told_at_once_and_twice():
    times, _ = stream(0.05, 0, frequency=0, press_at=0.5)
    assert np.diff(times).max() < 0.0415
    assert len(times) < 30
    assert [time for time in times if 0.4995 < time < 0.53] == [0.5, 0.504]


def test_without_a_deadband_every_tick_is_reported():
    assert len(stream(0, 1)[0]) == 1000
