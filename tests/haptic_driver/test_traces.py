from pathlib import Path

import numpy as np
import pytest

from dhve_core.errors import InputError
from dhve_haptic_driver.traces import inspect_trace, read_trace
from support.driving import Bench

RECORDED = Path(__file__).parents[3] / "shared/data/hand/kinesthetic_15s.tsv"


@pytest.fixture
def save(tmp_path):
    def write(text):
        (tmp_path / "trace.csv").write_text(text)
        return str(tmp_path / "trace.csv")

    return write


def test_replay_is_centred_interpolated_and_rests_at_the_end(save):
    file = save(
        "Time (ms);Pos X [mm];Pos Y [mm];Pos Z [mm]\n500;10;5;0\n600;30,0;5;0\n600;30;5;0\n"
    )
    with Bench(device="trace", trace=file, device_pose="0 0 1") as bench:
        positions, _ = bench.advance(0.2)
    expected = [[-0.01, 0, 1], [-0.005, 0, 1], [0.01, 0, 1]]
    np.testing.assert_allclose(positions[[0, 25, -1]], expected, atol=1e-12)


def test_orientation_buttons_and_numbered_columns(save):
    trace = read_trace(
        save("t_s,x,y,z,qx,qy,qz,qw,buttons\n0,0,0,0,0,0,0,1,0\n1,1,0,0,0,0,1,0,2\n")
    )
    assert (list(trace.poses[1]), list(trace.buttons)) == ([0.5, 0, 0, 0, 0, 1, 0], [0, 2])
    bare = read_trace(save("0 9 0 0 0\n1 9 2 0 0\n"), 0.1, "3,4,5", "ms")
    assert (list(bare.times), list(bare.poses[:, 0])) == ([0, 0.001], [-0.1, 0.1])


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("t_s,x,y,z\n0,0,0,0\n2,0,0,0\n1,0,0,0\n", "line 4: time runs backwards"),
        ("t_s,x,y,z\n0,0,0,0\n1,nan,0,0\n", "line 3"),
        ("t_s,x,y,z\n0,0,0,0\n", "two samples"),
        ("time,x,y,z\n0,0,0,0\n1,0,0,0\n", "trace_time_units"),
        ("x,y,z\n0,0,0\n1,0,0\n", "no time column"),
        ("t_s,x,y,z\n0,0,0,0\n1,80,0,0\n", "trace_scale"),
        ("t_s,ax,ay,az,bx,by,bz\n0,0,0,0,0,0,0\n1,0,0,0,0,0,0\n", "ax,ay,az or bx,by,bz"),
    ],
)
def test_bad_traces_are_named(save, text, complaint):
    with pytest.raises(InputError, match=complaint):
        read_trace(save(text))


@pytest.mark.skipif(not RECORDED.exists(), reason="the evaluation data is not beside this checkout")
def test_a_real_recording():
    facts = inspect_trace(RECORDED)
    assert (facts["samples"], facts["needs"]) == (15_000, ["trace_time_units", "trace_columns"])
    facts = inspect_trace(RECORDED, 0.03, "MP_x,MP_y,MP_z", "ms")
    assert facts["rate_hz"] == pytest.approx(1000)
    assert max(facts["extents_m"]) < 0.16
