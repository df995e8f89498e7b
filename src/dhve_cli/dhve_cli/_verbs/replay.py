"""Play a bag onto its topics and into the viewer.

Force commands are left out, and it stops if a device is running in the same ROS domain. The viewer
has pause, position and rate; so has 'ros2 param set /dhve/player'. viewer:=none plays topics alone.
"""

import signal
import sys
from collections.abc import Mapping
from typing import Annotated, Any

import typer

from dhve_bringup.arguments import parse_arguments
from dhve_bringup.preparing import prepare
from dhve_bringup.replaying import replay_plan
from dhve_bringup.running import run_plan
from dhve_cli._options import BagPath, JsonFile
from dhve_cli._output import report
from dhve_runtime.system import stop_on
from dhve_store.bags.reading import Bag


def command(
    bag: BagPath,
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="NAME:=VALUE", help="viewer, sound, sound_samples, config, or NODE.PARAMETER."
        ),
    ] = None,
    rate: Annotated[float, typer.Option(help="Bag seconds a second.")] = 1.0,
    start: Annotated[float, typer.Option(metavar="SECONDS", help="Where to begin.")] = 0.0,
    paused: Annotated[bool, typer.Option("--paused", help="Begin paused.")] = False,
    loop: Annotated[bool, typer.Option("--loop", help="Repeat until Ctrl-C.")] = False,
    stay: Annotated[
        bool | None,
        typer.Option(help="Wait at the end until Ctrl-C; usual with a viewer and a terminal."),
    ] = None,
    json: JsonFile = None,
) -> None:
    player = {"rate": rate, "seek_s": start, "paused": paused, "loop": loop}
    plan = replay_plan(Bag(bag), player, parse_arguments(words or ()))
    written = prepare(plan, live=True)
    stop = stop_on(signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    terminal = sys.stderr.isatty()
    stays = terminal and plan.arguments.viewer != "none" if stay is None else stay

    def watch(summary: Mapping[str, Any]) -> None:
        if not (status := summary.get("replay")):
            return
        if terminal:
            where = f"{status['position_s']:.1f} of {status['length_s']:.1f} s; Ctrl-C stops"
            print(where, end="  \r", file=sys.stderr)
        if status["finished"] and not stays:
            stop.set()

    summary = run_plan(plan, stop=stop, watch=watch, written=written)
    report(summary.get("replay", {}), json)
