"""Run a topology in real time, over DDS.

It runs until Ctrl-C, or for --duration seconds, and then prints a summary.

\b
    dhve run client_server scene:=shared_cube network:=ncsu viewer:=web
    dhve run single mesh:=part.stl mesh_units:=mm device:=openhaptics
"""

import signal

from dhve_bringup.arguments import parse_arguments
from dhve_bringup.plans import make_plan
from dhve_bringup.preparing import prepare
from dhve_bringup.running import run_plan
from dhve_cli._json_file import json_is_a_measurement
from dhve_cli._options import Duration, Everything, JsonFile, TopologyName, Words
from dhve_cli._status import live_status
from dhve_cli._summary import report_summary
from dhve_runtime.system import stop_on


def command(
    topology: TopologyName,
    words: Words = None,
    duration: Duration = None,
    json: JsonFile = None,
    everything: Everything = False,
) -> None:
    plan = make_plan(topology, parse_arguments(words or ()))
    if not plan.simulated_hands or any(process.link for process in plan.processes):
        json_is_a_measurement()
    written = prepare(plan, live=True)
    stop = stop_on(signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    with live_status() as show:
        summary = run_plan(plan, duration, stop=stop, watch=show, written=written)
    report_summary(summary, json, everything)
