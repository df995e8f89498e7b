import json
import os
import shutil
import signal
import time

from geometry_msgs.msg import PoseStamped, WrenchStamped
from rosbags.highlevel import AnyReader

from dhve_core.errors import InputError
from dhve_core.messages.world import BodyStates
from dhve_runtime.live import stream_qos
from dhve_store.bags.reading import Bag
from support.bags import record
from support.cli import members_of, started


def wait_for(condition, process):
    give_up = time.monotonic() + 400
    while not condition():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < give_up
        time.sleep(0.05)


def poses_in(folder):
    try:
        return Bag(folder).counts["/user1/measured_cp"]
    except InputError:
        return 0


def test_a_killed_recorder_is_followed_by_another_that_misses_nothing(domain, tmp_path):
    folder = tmp_path / "bag"
    words = "run", "single", f"record:={folder}", "scribe.buffer_mb:=64", "--json", "-"
    with started(*words) as run:
        wait_for(lambda: poses_in(folder) > 300, run)
        (recorder,) = [n for n, name in members_of(run.pid).items() if "recorder" in name]
        os.kill(recorder, signal.SIGSTOP)
        shutil.copytree(folder, tmp_path / "as_killed")
        os.kill(recorder, signal.SIGKILL)
        wait_for(lambda: poses_in(folder / "bag_1.mcap") > 0, run)
        run.send_signal(signal.SIGINT)
        summary = json.loads(run.communicate()[0])
    assert (run.returncode, summary["recording"]["missing"]) == (0, 0)
    with AnyReader([folder]) as reader:
        world = [each for each in reader.connections if each.topic == "/dhve/world"]
        messages = [reader.deserialize(cdr, c.msgtype) for c, _, cdr in reader.messages(world)]
    assert 300 < len(Bag(tmp_path / "as_killed").read("/dhve/world", BodyStates)[0]) < len(messages)
    numbers = {message.header.sequence for message in messages}
    assert numbers == set(range(1, max(numbers) + 1))
    assert max(numbers) > Bag(folder / "bag_0.mcap").counts["/dhve/world"]


def test_a_replay_sends_no_command_and_stops_beside_a_device(ros, tmp_path):
    record(tmp_path / "bag", 0.5, "single")
    given, asked = (ros.collect(f"/user1/{n}", WrenchStamped) for n in ("measured_cf", "servo_cf"))
    with started("replay", tmp_path / "bag", "viewer:=none", "--loop") as replay:
        ros.until(lambda: given and given[-1].wrench.force.x)
        assert (asked, ros.node.count_publishers("/user1/servo_cf")) == ([], 0)
        ros.node.create_publisher(PoseStamped, "/user1/measured_cp", stream_qos())
        assert "a device is running on /user1/measured_cp" in replay.communicate(timeout=120)[1]
    assert replay.returncode == 1
