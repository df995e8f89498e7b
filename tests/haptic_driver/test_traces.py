from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from dhve_bringup.inspecting import inspect_file
from dhve_core.errors import InputError
from dhve_haptic_driver.traces import TraceOptions, inspect_trace, open_trace, read_trace
from dhve_store.bags.exporting import export_bag
from dhve_store.bags.reading import Bag
from support.bags import record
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


def played(file, **options):
    return read_trace(file, TraceOptions(**options)).samples


def inspected(file, **options):
    return inspect_trace(open_trace(Path(file)), TraceOptions(**options))


def test_orientation_buttons_and_numbered_columns(save):
    trace = played(save("t_s,x,y,z,qx,qy,qz,qw,buttons\n0,0,0,0,0,0,0,1,0\n1,1,0,0,0,0,1,0,2\n"))
    assert (list(trace["pose"][1]), list(trace["buttons"])) == ([0.5, 0, 0, 0, 0, 1, 0], [0, 2])
    bare = played(save("0 9 0 0 0\n1 9 2 0 0\n"), scale=0.1, columns="3,4,5", time_units="ms")
    assert (list(bare["time"]), list(bare["pose"][:, 0])) == ([0, 0.001], [-0.1, 0.1])


TIMES = np.arange(12) * 0.02
POSITIONS = np.outer(TIMES - TIMES.mean(), [0.1, 0.2, -0.3])
TURNS = Rotation.from_rotvec(np.outer(TIMES, [1.0, -2.0, 3.0]))
POSES = np.hstack([POSITIONS, TURNS.as_quat()])


def motion(header, row):
    """The same motion in any layout. It arrives with jitter, and its stamps pass a whole second."""
    lines = [header] * bool(header)
    for n, (time, pose) in enumerate(zip(TIMES, POSES.tolist(), strict=True)):
        ns = 1_700_000_000_900_000_000 + round(time * 1e9)
        late = ns + n % 3 * 7_000_000
        stamps = {"ns": ns, "sec": ns // 10**9, "nsec": ns % 10**9, "late": late}
        stamps |= {"unix": f"{ns / 1e9:.6f}", "late_s": f"{late / 1e9:.3f}"}
        angles = dict(zip("rpa", TURNS[n].as_euler("xyz", degrees=True).tolist(), strict=True))
        parts = dict(zip(["x", "y", "z", "i", "j", "k", "w"], pose, strict=True))
        lines.append(row.format(n=n, t=round(time, 9), **stamps, **parts, **angles))
    return "\n".join(lines) + "\n"


def fields(prefix, mark="."):
    names = [f"position.{a}" for a in "xyz"] + [f"orientation.{a}" for a in "xyzw"]
    return ",".join(prefix + name.replace(".", mark) for name in names)


POSE = "{x},{y},{z},{i},{j},{k},{w}"
ECHOED = """\
  frame_id: world
pose:
  position:
    x: {x}
    y: {y}
    z: {z}
  orientation:
    x: {i}
    y: {j}
    z: {k}
    w: {w}
---"""
LAYOUTS = {
    "rostopic -p": (
        f"%time,field.header.seq,field.header.stamp,field.header.frame_id,{fields('field.pose.')}",
        "{late},{n},{ns},world," + POSE,
    ),
    "rostopic -p, unstamped": (
        f"%time,field.header.stamp,{fields('field.pose.')}",
        "{ns},0," + POSE,
    ),
    "PlotJuggler, two topics": (
        "__time,/f/header/stamp,/f/force/x,/f/force/y,/f/force/z,/cp/header/stamp/nanosec,"
        "/cp/header/stamp/sec,/cp/pose/orientation/w,/cp/pose/orientation/x,/cp/pose/orientation/y,"
        "/cp/pose/orientation/yaw,/cp/pose/orientation/z,"
        "/cp/pose/position/x,/cp/pose/position/y,/cp/pose/position/z",
        "{late_s},,,,,{nsec}.0,{sec}.0,{w},{i},{j},{a},{k},{x},{y},{z}\n{late_s},{n},1,2,3,,,,,,,,,,",
    ),
    "PlotJuggler, unstamped": (f"__time,{fields('/cp/', '/')}", "{t}," + POSE),
    "EuRoC": (
        "#timestamp, p_RS_R_x [m], p_RS_R_y [m], p_RS_R_z [m], q_RS_w [], q_RS_x [], q_RS_y [], "
        "q_RS_z [], v_RS_R_x [m s^-1], v_RS_R_y [m s^-1], v_RS_R_z [m s^-1]",
        "{ns},{x},{y},{z},{w},{i},{j},{k},0,0,0",
    ),
    "TUM": (
        "# ground truth trajectory\n# timestamp tx ty tz qx qy qz qw",
        "{unix} " + POSE.replace(",", " "),
    ),
    "TUM, bare": ("", "{unix} " + POSE.replace(",", " ")),
    "Unity's names": ("Frame,Time,PosX,PosY,PosZ,RotX,RotY,RotZ,RotW", "{n},{t}," + POSE),
    "Unity's vectors": (
        "frame,time,position,rotation",
        "{n},{t},({x}, {y}, {z}),({i}, {j}, {k}, {w})",
    ),
    "a lone w": ("t_s,x,y,z,w,i,j,k", "{t},{x},{y},{z},{w},{i},{j},{k}"),
    "q0 first": ("t_s,x,y,z,q0,q1,q2,q3", "{t},{x},{y},{z},{w},{i},{j},{k}"),
    "axis first": ("sim_time,x_pos,y_pos,z_pos,x_quat,y_quat,z_quat,w_quat", "{t}," + POSE),
    "angles": ("t_s,x,y,z,roll_deg,pitch_deg,yaw_deg", "{t},{x},{y},{z},{r},{p},{a}"),
    "ros2 --csv": ("", "{sec},{nsec},world," + POSE),
    "ros2 --csv, no frame": ("", "{sec},{nsec},," + POSE),
    "ros2 --csv, odometry": ("", "{sec},{nsec},odom,base," + POSE + ",0.0" * 78),
    "ros2 echo": (
        "WARNING: topic [/cp] does not appear to be published yet",
        "header:\n  stamp:\n    sec: {sec}\n    nanosec: {nsec}\n" + ECHOED,
    ),
    "rostopic echo": (
        "",
        "header: \n  seq: {n}\n  stamp: \n    secs: {sec}\n    nsecs: {nsec:9}\n" + ECHOED,
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_whole_motion(save, layout):
    file = save(motion(*LAYOUTS[layout]))
    trace = played(file)
    np.testing.assert_allclose(trace["time"], TIMES, atol=1e-6)
    np.testing.assert_allclose(trace["pose"], POSES, atol=1e-12)
    assert inspect_file(file, {}) == {"kind": "hand trace"} | read_trace(file, TraceOptions()).how


@pytest.mark.parametrize("header", ["", "x,y,z,qx,qy,qz,qw"])
def test_a_rate_stands_in_for_time(save, header):
    file = save(motion(header, POSE))
    assert inspect_file(file, {})["needs"] == ["trace_rate_hz"]
    with Bench(device="trace", trace=file, trace_rate_hz=50) as bench:
        positions, _ = bench.advance(0.2)
    np.testing.assert_allclose(positions[[20, 180]], POSITIONS[[1, 9]], atol=1e-9)


def test_what_dhve_exports_reads_back_whole(save, tmp_path):
    file, bag = save(motion(*LAYOUTS["TUM"])), tmp_path / "bag"
    record(bag, 0.25, "single", device="trace", trace=file)
    export_bag(Bag(bag), tmp_path / "csv", ["measured_cp"])
    again = played(tmp_path / "csv/user1.measured_cp.csv")[:221:20]
    np.testing.assert_allclose(again["time"], TIMES, atol=1e-6)
    np.testing.assert_allclose(again["pose"], POSES, atol=1e-5)


def test_each_hand_gets_its_own_orientation(save):
    names = [f"{who}{part}" for who in ("head", "leftHand") for part in ("PosX", "PosY", "PosZ")]
    names += [f"{who}Rot{axis}" for who in ("leftHand", "head") for axis in "XYZW"]
    file = save(motion("time_s," + ",".join(names), "{t},0,0,0," + POSE + ",0,0,0,1"))
    assert inspected(file)["needs"] == ["trace_columns"]
    chosen = "leftHandPosX,leftHandPosY,leftHandPosZ"
    np.testing.assert_allclose(played(file, columns=chosen)["pose"], POSES, atol=1e-12)
    assert inspected(file, columns=chosen)["columns_left"] == [n for n in names if "head" in n]


@pytest.mark.parametrize("header", ["", "t_s,x,y,z,quat1,quat2,quat3,quat4", "t_s,x,y,z,a,b,c,d"])
def test_an_unknown_order_of_w_is_said_and_can_be_given(save, caplog, header):
    file = save(motion(header, "{t},{x},{y},{z},{w},{i},{j},{k}"))
    assert (played(file)["pose"][:, 6] == 1).all()
    assert "trace_orientation" in caplog.text
    np.testing.assert_allclose(played(file, orientation="6,7,8,5")["pose"], POSES, atol=1e-12)


@pytest.mark.parametrize("turn", ["rotX,rotY,rotZ\n0,0,0,0,0,0,0\n1,1,2,3,30,90,0", None])
def test_unity_is_left_handed_with_y_up(save, turn):
    # 30° about x dips the nose, and then 90° about y turns it to the right.
    quaternion = ",".join(map(str, Rotation.from_euler("xy", [30, 90], degrees=True).as_quat()))
    turn = turn or f"rotX,rotY,rotZ,rotW\n0,0,0,0,0,0,0,1\n1,1,2,3,{quaternion}"
    pose = played(save(f"time_s,posX,posY,posZ,{turn}"), axes="unity")["pose"][1]
    np.testing.assert_allclose(2 * pose[:3], [3, -1, 2])
    nose = Rotation.from_quat(pose[3:]).apply([1, 0, 0])
    np.testing.assert_allclose(nose, [0, -(0.75**0.5), -0.5], atol=1e-12)


def test_rows_of_several_bodies_are_not_played_as_one(save):
    rows = "{t},0,4," + POSE + "\n{t},1,7,1,1,1,0,0,0,1"
    file = save(motion(f"time_s,index,bodies.body,{fields('bodies.')}", rows))
    with pytest.raises(InputError, match=r"trace_rows:=bodies\.body=4 or 7"):
        played(file)
    np.testing.assert_allclose(played(file, rows="bodies.body=4")["pose"], POSES, atol=1e-12)


def test_the_last_sample_at_a_time_holds_across_batches(save):
    count = 15_000
    file = save("t_ms,x_mm,y,z\n" + "".join(f"{n // 3},{n % 100},0,0\n" for n in range(count)))
    facts = inspected(file)
    assert (facts["samples"], facts["repeated_times"]) == (count, 10_000)
    np.testing.assert_allclose(
        played(file)["pose"][:, 0], (np.arange(2, count, 3) % 100 - 49.5) / 1e3
    )


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("t_s,x,y,z\n0,0,0,0\n2,0,0,0\n1,0,0,0\n", "line 4: time runs backwards"),
        ("t_s,x,y,z\n0,0,0,0\n1,nan,0,0\n", "line 3"),
        ("t_s,x,y,z\n0,0,0,0\n1,0,,0\n", "line 3: column y is empty"),
        ("t_s,x,y,z\n0,0,0,0\n", "two samples"),
        ("time,x,y,z\n0,0,0,0\n1,0,0,0\n", "trace_time_units"),
        ("x,y,z\n0,0,0\n1,0,0\n", "no time column.*trace_rate_hz"),
        ("a_time,b_time,x,y,z\n0,0,0,0,0\n1,1,0,0,0\n", "trace_time_column:=a_time or b_time"),
        ("t_s,x,y,z\n0,0,0,0\n1,80,0,0\n", "trace_scale"),
        ("t_s,fx,fy,fz\n0,0,0,0\n1,1,0,0\n", "which columns hold the position"),
        ("t_s,ax,ay,az,bx,by,bz\n0,0,0,0,0,0,0\n1,0,0,0,0,0,0\n", "ax,ay,az or bx,by,bz"),
        ("t_s,x,y,z,qx,qy,qz,qw\n0,0,0,0,0,0,0,1\n1,0,0,0,0,0,0,3\n", "line 3: the quaternion"),
        ("x: 1\ny: 2\nz: 3\n---\nx: [\n---\n", "line 5: a damaged message"),
    ],
)
def test_bad_traces_are_named(save, text, complaint):
    with pytest.raises(InputError, match=complaint):
        played(save(text))


@pytest.mark.skipif(not RECORDED.exists(), reason="the evaluation data is not beside this checkout")
def test_a_real_recording():
    facts = inspected(RECORDED)
    assert (facts["samples"], facts["needs"]) == (15_000, ["trace_time_units", "trace_columns"])
    facts = inspected(RECORDED, scale=0.03, columns="MP_x,MP_y,MP_z", time_units="ms")
    assert facts["rate_hz"] == pytest.approx(1000)
    assert max(facts["extents_m"]) < 0.16
