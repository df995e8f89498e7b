"""Run a topology in simulated time.

The same steps as 'dhve run', as fast as they go. The same seed gives the same result.
"""

from dhve_bringup.arguments import parse_arguments
from dhve_bringup.plans import make_plan
from dhve_bringup.simulating import simulate_plan
from dhve_cli._options import Duration, JsonFile, TopologyName, Words
from dhve_cli._output import report

_DEFAULT_S = 10.0


def command(
    topology: TopologyName,
    words: Words = None,
    duration: Duration = _DEFAULT_S,
    json: JsonFile = None,
) -> None:
    plan = make_plan(topology, parse_arguments(words or ()))
    report(simulate_plan(plan, duration or _DEFAULT_S), json)
