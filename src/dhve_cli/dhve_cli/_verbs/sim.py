"""Run a topology in simulated time.

The same steps as 'dhve run', as fast as they go. The same seed gives the same result.

\b
    dhve sim client_server scene:=pursuit delay_ms:=50 filter.weber:=0.1
"""

from dhve_bringup.arguments import parse_arguments
from dhve_bringup.plans import make_plan
from dhve_bringup.simulating import simulate_plan
from dhve_cli._options import Duration, Everything, JsonFile, TopologyName, Words
from dhve_cli._summary import report_summary

_DEFAULT_S = 10.0


def command(
    topology: TopologyName,
    words: Words = None,
    duration: Duration = _DEFAULT_S,
    json: JsonFile = None,
    everything: Everything = False,
) -> None:
    plan = make_plan(topology, parse_arguments(words or ()))
    report_summary(simulate_plan(plan, duration or _DEFAULT_S), json, everything)
