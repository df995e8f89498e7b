"""Show and change the database of users, materials, objects and environments."""

from typing import Annotated

import typer
import yaml

from dhve_core.yaml_files import parse_yaml, read_yaml
from dhve_store.database.store import VERSION, Database, check_kind

app = typer.Typer(add_completion=False, rich_markup_mode=None, help=__doc__, no_args_is_help=True)
File = Annotated[
    str, typer.Option("--database", metavar="FILE", help="Instead of $DHVE_DATABASE or your own.")
]
Kind = Annotated[str, typer.Argument(help="users, materials, objects or environments.")]
Name = Annotated[str, typer.Argument(help="The entry's name, such as wood.")]


@app.command()
def show(kind: Kind = "", name: Name = "", file: File = "") -> None:
    """Print everything, one kind or one entry, as YAML that 'load' reads."""
    database = Database(file)
    entries = database.entries()
    if kind:
        check_kind(kind)
        entries = {kind: {name: database.get(kind, name)} if name else entries[kind]}
    print(f"# {database.path}")
    shown = {"version": VERSION, **entries}
    print(
        yaml.safe_dump(
            shown, sort_keys=False, default_flow_style=None, width=100, allow_unicode=True
        ),
        end="",
    )


@app.command()
def put(
    kind: Kind,
    name: Name,
    value: Annotated[str, typer.Argument(help="Its keys, as a YAML mapping.")],
    file: File = "",
) -> None:
    """Add or replace one entry, given as YAML: materials cork '{density: 240}'."""
    Database(file).put(kind, name, parse_yaml(value, "VALUE").data)


@app.command()
def load(
    entries: Annotated[str, typer.Argument(metavar="YAML_FILE", help="As 'show' prints it.")],
    file: File = "",
) -> None:
    """Add or replace all the entries of a file, or none of them."""
    Database(file).put_all(read_yaml(entries))


@app.command()
def remove(kind: Kind, name: Name, file: File = "") -> None:
    """Remove an entry that nothing refers to."""
    Database(file).remove(kind, name)
