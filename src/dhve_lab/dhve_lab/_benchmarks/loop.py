"""The demo's loops beside a bare sleep loop, CPU against stock rclpy, and start-up time."""

import multiprocessing
import subprocess
import sys
import time
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from statistics import mean
from typing import Any

from dhve_bringup.arguments import Arguments
from dhve_bringup.demo import DEMO_ARGUMENTS, DEMO_TOPOLOGY
from dhve_bringup.plans import Plan, make_plan
from dhve_bringup.running import run_plan
from dhve_bringup.simulating import simulate_plan
from dhve_core.errors import RunError
from dhve_lab._benchmarks._bare_loop import bare_period_errors
from dhve_lab._benchmarks._exchange import Exchanger, stock_exchanger
from dhve_runtime.graph import NodeSpec, ProcessSpec

_PAIR = (("left", "right"), ("right", "left"))


def _demo_beside_a_bare_loop(seconds: float) -> dict[str, Any]:
    bare_period_errors(0)
    bare: list[Future[dict[str, float]]] = []
    with ThreadPoolExecutor(1) as thread:

        def begin_with_the_loops(_summary: Any) -> None:
            if not bare:
                bare.append(thread.submit(bare_period_errors, seconds))

        plan = make_plan(DEMO_TOPOLOGY, DEMO_ARGUMENTS)
        loops = run_plan(plan, seconds, watch=begin_with_the_loops)["loops"]
    worst_p99 = max(loop["period_error_us"]["p99"] for loop in loops.values())
    return {
        "loops": loops,
        "bare_period_error_us": bare[0].result(),
        "p99_over_bare": worst_p99 / bare[0].result()["p99"],
    }


def _against_stock_rclpy(seconds: float) -> dict[str, Any]:
    kind = f"{Exchanger.__module__}:{Exchanger.__name__}"
    processes: list[ProcessSpec] = []
    for own, partner in _PAIR:
        topics = {f"partner_{name}": f"/{partner}/{name}" for name in ("pose", "twist")}
        node = NodeSpec(kind, "exchanger", f"/{own}", remappings=topics)
        processes.append(ProcessSpec(own, [node], executor={"phase": 0.5 * len(processes)}))
    ours = run_plan(Plan("exchange", Arguments(), processes), seconds)["loops"].values()
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        running = [pool.submit(stock_exchanger, *names, seconds) for names in _PAIR]
        stock = [each.result() for each in running]
    exchange = {
        name: {key: mean(loop[key] for loop in loops) for key in ("rate_hz", "cpu_share")}
        for name, loops in (("dhve", ours), ("stock_rclpy", stock))
    }
    ratio = exchange["stock_rclpy"]["cpu_share"] / exchange["dhve"]["cpu_share"]
    return {"exchange": exchange, "stock_cpu_over_ours": ratio}


def _seconds_to_first_force() -> float:
    """From starting the command until a listener hears a driver send a force to its motors."""
    import rclpy
    from geometry_msgs.msg import WrenchStamped
    from rclpy.executors import SingleThreadedExecutor

    from dhve_runtime.live import stop_discovering, stream_qos

    heard_at = []

    def hear(message: Any) -> None:
        force = message.wrench.force
        if force.x or force.y or force.z:
            heard_at.append(time.monotonic())

    words = [f"{name}:={value}" for name, value in DEMO_ARGUMENTS.items()]
    command = [sys.executable, "-m", "dhve_cli", "run", DEMO_TOPOLOGY, *words, "--duration", "10"]
    with rclpy.init(args=[], context=rclpy.Context()) as ros:
        node = rclpy.create_node("listener", context=ros.context)
        node.create_subscription(WrenchStamped, "/user1/measured_cf", hear, stream_qos())
        spinner = SingleThreadedExecutor(context=ros.context)
        spinner.add_node(node)
        began = time.monotonic()
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as demo:
            while not heard_at and demo.poll() is None:
                spinner.spin_once(timeout_sec=0.1)
            demo.terminate()
        stop_discovering(node)
    if not heard_at:
        raise RunError("the demo ended without a force; try 'dhve demo'")
    return heard_at[0] - began


def run(quick: bool) -> dict[str, Any]:
    """Measure, one part after another."""
    seconds = 2.0 if quick else 20.0
    simulated = simulate_plan(make_plan(DEMO_TOPOLOGY, DEMO_ARGUMENTS), 3 * seconds)
    return {
        **_demo_beside_a_bare_loop(seconds),
        **_against_stock_rclpy(seconds / 2),
        "sim_speed_over_real_time": simulated["duration_s"] / simulated["wall_s"],
        "first_force_s": _seconds_to_first_force(),
    }
