"""List the state that variables:= can record.

Give a topology and its arguments, and --match to see only the names that hold a word.
"""

from typing import Annotated

import typer

from dhve_bringup.arguments import parse_arguments
from dhve_bringup.plans import make_plan
from dhve_bringup.preparing import compiling
from dhve_cli._options import TopologyName, Words
from dhve_runtime.simulator import Simulator
from dhve_store.variables import list_variables


def command(
    topology: TopologyName,
    words: Words = None,
    match: Annotated[str, typer.Option(metavar="WORD", help="Only names that hold this.")] = "",
) -> None:
    plan = make_plan(topology, parse_arguments(words or ()))
    with compiling(plan), Simulator(plan.processes, plan.seed, start=False) as built:
        found = {
            f"{full_name.rpartition('/')[2]}:{name}": kind
            for full_name, node in built.nodes.items()
            for name, kind in list_variables(node).items()
        }
    print("\n".join(f"{name}  {kind}" for name, kind in found.items() if match in name))
