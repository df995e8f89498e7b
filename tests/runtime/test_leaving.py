"""Joining and leaving DDS while others come and go."""

import os
import subprocess
import sys
from pathlib import Path

from dhve_runtime.graph import NodeSpec, ProcessSpec
from dhve_runtime.live import Executor
from support.cli import started

RESTLESS = """
import rclpy, time
from std_msgs.msg import Empty

rclpy.init()
node = rclpy.create_node("restless")
print(flush=True)
while True:
    publisher = node.create_publisher(Empty, "passing", 1)
    time.sleep(0.05)
    node.destroy_publisher(publisher)
"""
SET_LISTENER = (
    "_ZN8eprosima7fastdds3dds17DomainParticipant12set_listenerEPNS1_25DomainParticipantListenerE"
)
# Makes a rare race certain: the participant's end waits for a discovery callback, which lingers.
UNLUCKY = """
#define _GNU_SOURCE
#include <unistd.h>

volatile int removals, leaving, lingering;
int (*set_listener)(void *, void *);

int _ZN14rmw_dds_common10GraphCache13remove_entityERK9rmw_gid_sb(void) {
  if (gettid() == getpid()) return 1;
  removals++;
  if (leaving && !lingering++) usleep(500000);
  return 1;
}

int SET_LISTENER(void *participant, void *listener) {
  leaving = 1;
  for (int waited_ms = 0; waited_ms < 1000 && !lingering; waited_ms++) usleep(1000);
  return set_listener(participant, listener);
}
""".replace("SET_LISTENER", SET_LISTENER)
VISIT = f"""
import ctypes, time
from dhve_core.memory import function_address
from dhve_runtime.graph import ProcessSpec
from dhve_runtime.live import Executor, _fast_dds

own = ctypes.CDLL(None)
with Executor(ProcessSpec("visitor", [], realtime=False)):
    real = function_address(_fast_dds.loaded_library(), "{SET_LISTENER}")
    ctypes.c_void_p.in_dll(own, "set_listener").value = real
    while not ctypes.c_int.in_dll(own, "removals").value:
        time.sleep(0.001)
assert ctypes.c_int.in_dll(own, "leaving").value
"""


def test_an_executor_closes_in_the_middle_of_a_discovery_callback(domain, tmp_path):
    library = tmp_path / "unlucky.so"
    build = ["cc", "-shared", "-fPIC", "-o", library, "-x", "c", "-"]
    subprocess.run(build, input=UNLUCKY, text=True, check=True)
    with started("-c", RESTLESS, command=[sys.executable]) as restless:
        restless.stdout.readline()
        slowed = os.environ | {"LD_PRELOAD": str(library)}
        with started("-c", VISIT, command=[sys.executable], env=slowed) as visitor:
            assert visitor.wait(120) == 0


def test_no_thread_fetches_the_types_of_other_processes(domain):
    def fetching():
        names = [task.read_text() for task in Path("/proc/self/task").glob("*/comm")]
        return sum(name.startswith("dds.tls") for name in names)

    before = fetching()
    with Executor(
        ProcessSpec("test", [NodeSpec("support.nodes:Walker", "walker")], realtime=False)
    ):
        assert fetching() <= before


def test_an_orphan_that_sticks_while_closing_ends_itself():
    script = """
import os, signal, time
from dhve_runtime.system import end_with_parent
parent = os.getpid()
if os.fork() == 0:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    end_with_parent(parent, 0.1)
    time.sleep(20)
    print("outlived")
"""
    # The output ends only once the orphan has.
    assert subprocess.check_output([sys.executable, "-c", script], timeout=60) == b""
