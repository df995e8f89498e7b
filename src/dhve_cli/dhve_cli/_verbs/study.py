"""Run a study with people in the browser, and analyse its answers.

'dhve study PROTOCOL' is short for 'dhve study run PROTOCOL'. A protocol is a YAML file or one of
interval_rating, preference, tracking and delay_jnd.
"""

import signal
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
import typer.core

from dhve_cli._json_file import with_json_rule, write_json
from dhve_cli._options import Force, JsonFile, Words
from dhve_cli._output import report
from dhve_core.errors import InputError
from dhve_lab.study.protocol import load_protocol


class _RunByDefault(typer.core.TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if args[:1] == ["analyze"]:
            args = ["analyse", *args[1:]]
        named = not args or args[0] in (*self.commands, "-h", "--help")
        return super().parse_args(ctx, (args or ["--help"]) if named else ["run", *args])


app = typer.Typer(cls=_RunByDefault, help=__doc__, add_completion=False, rich_markup_mode=None)
_Protocol = Annotated[
    str, typer.Argument(metavar="PROTOCOL", help="A shipped protocol's name, or a YAML file.")
]


@app.command()
def run(
    protocol: _Protocol,
    words: Words = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The study's folder; NAME_study if unset.")
    ] = None,
    participant: Annotated[
        str | None, typer.Option(metavar="NUMBER", help="Begin or resume this participant.")
    ] = None,
    new: Annotated[
        bool, typer.Option("--new", help="Begin the next one, though the last has not finished.")
    ] = False,
    group: Annotated[
        str, typer.Option(metavar="NAME", help="The participant's group, for t-tests.")
    ] = "",
    page_port: Annotated[
        int | None,
        typer.Option(metavar="PORT", min=0, max=65535, help="8070, or a free one, if unset."),
    ] = None,
) -> None:
    """Take one participant through a protocol. The same command resumes after a crash."""
    source = load_protocol(protocol)
    from dhve_bringup.arguments import parse_arguments
    from dhve_lab.study.running import run_study

    if new and participant:
        raise InputError("--new and --participant are both given; keep one")
    out = out or Path(f"{source.path.stem}_study")
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    arguments = parse_arguments(words or ())
    name = run_study(
        source, out, arguments, participant=participant, new=new, group=group, page_port=page_port
    )
    print(f"{name} has finished. To see the results: dhve study analyse {out}")


@app.command()
@partial(with_json_rule, "study check")
def check(protocol: _Protocol, words: Words = None, json: JsonFile = None) -> None:
    """Build every condition of a protocol without running it, and say how long it is."""
    source = load_protocol(protocol)
    from dhve_bringup.arguments import parse_arguments
    from dhve_lab.study.running import check_protocol

    report(check_protocol(source, parse_arguments(words or ())), json)


@app.command()
def show(protocol: _Protocol) -> None:
    """Print a protocol, to start your own from."""
    print(load_protocol(protocol).path.read_text(encoding="utf-8", errors="replace"), end="")


@app.command()
@partial(with_json_rule, "study analyse")
def analyse(
    sources: Annotated[
        list[Path], typer.Argument(metavar="SOURCE...", help="Studies' folders, or CSV files.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For the report; beside the first source if unset."),
    ] = None,
    protocol: Annotated[
        str | None,
        typer.Option("--protocol", metavar="PROTOCOL", help="Gives conditions, scale and rules."),
    ] = None,
    json: JsonFile = None,
    force: Force = False,
) -> None:
    """Make the statistics and plots of a study's answers."""
    from dhve_lab.study import analysis

    first = sources[0]
    out = out or (first / "analysis" if first.is_dir() else first.parent / f"{first.stem}_analysis")
    given = load_protocol(protocol).protocol if protocol else None
    results = analysis.analyse(sources, given, out, force=force)
    if json == "-":
        report(results, json)
        return
    print(*analysis.conclusions(results), f"The report is {out / 'report.html'}", sep="\n")
    write_json(json, (out / "results.json").read_text(encoding="utf-8"))
