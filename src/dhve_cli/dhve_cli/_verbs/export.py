"""Write a bag's topics as CSV, one file each."""

from pathlib import Path
from typing import Annotated

import typer

from dhve_cli._options import BagPath, Force, JsonFile
from dhve_cli._output import report
from dhve_store.bags.exporting import export_bag
from dhve_store.bags.reading import Bag


def command(
    bag: BagPath,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="DIR", help="The folder; BAG_csv if left out."),
    ] = None,
    topic: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only this, as measured_cf or '/user1/*'; repeatable."),
    ] = None,
    json: JsonFile = None,
    force: Force = False,
) -> None:
    opened = Bag(bag)
    folder = out or opened.path.resolve().with_name(f"{opened.name}_csv")
    report(export_bag(opened, folder.expanduser(), topic or (), force=force), json)
