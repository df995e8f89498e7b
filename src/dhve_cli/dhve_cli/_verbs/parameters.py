"""List the topologies, or one topology's arguments and node parameters."""

from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from dhve_bringup.arguments import parse_arguments
from dhve_bringup.plans import load_topology, make_plan
from dhve_cli._options import Words
from dhve_core.errors import InputError
from dhve_core.plugins import plugin_names
from dhve_runtime.graph import ExecutorParameters
from dhve_runtime.parameters import Parameters

_LONGEST_VALUE = 40


def _print(title: str, rows: list[list[str]]) -> None:
    table = Table(title=title, title_justify="left", box=None, show_header=False)
    for row in rows:
        table.add_row(*map(Text, row))
    Console().print(table, "")


def _rows(prefix: str, parameters: Parameters) -> list[list[str]]:
    def shown(value: Any) -> str:
        text = "" if value is None else str(value)
        return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 1] + "…"

    return [
        [
            prefix + name,
            shown(getattr(parameters, name)),
            f"{field.description}{' (tunable)' if parameters.is_tunable(name) else ''}",
        ]
        for name, field in type(parameters).model_fields.items()
    ]


def command(
    topology: Annotated[
        str | None, typer.Argument(metavar="[TOPOLOGY]", help="Leave it out to list them.")
    ] = None,
    words: Words = None,
) -> None:
    if topology is None:
        names = plugin_names("topologies")
        _print("Topologies", [[name, load_topology(name).description] for name in names])
        return
    defaults = load_topology(topology).arguments.model_construct()
    try:
        plan = make_plan(topology, parse_arguments(words or ()))
    except InputError as lack:
        if words:
            raise
        _print("Arguments", _rows("", defaults))
        print(f"To list the nodes' parameters too, add what it needs. {lack}")
        return
    _print("Arguments", _rows("", plan.arguments))
    first_of_kind: dict[str, Any] = {}
    for node in (node for process in plan.processes for node in process.nodes):
        first_of_kind.setdefault(node.kind, node)
    for node in first_of_kind.values():
        _print(node.full_name, _rows(f"{node.name}.", node.checked_parameters()))
    executor = ExecutorParameters(**plan.processes[0].executor)
    _print(plan.processes[0].executor_name, _rows("executor.", executor))
