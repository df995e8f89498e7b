"""Two simulated hands carry and hand over a parcel across an emulated 74 ms link, in the browser.

Open the address that it prints, raise the delay, and switch to the paper's system. On a terminal
it runs until Ctrl-C, and otherwise for 15 s.

Short for: dhve run client_server scene:=hand_over users:=2 network:=ncsu viewer:=web
device:=guided physics.tidy:=true
"""

import sys

from dhve_bringup.arguments import parse_arguments
from dhve_bringup.demo import (
    DEMO_ARGUMENTS,
    DEMO_SECONDS,
    DEMO_TIDYING,
    DEMO_TOPOLOGY,
    DEMO_VIEWING,
)
from dhve_cli._options import Duration, Everything, JsonFile, Words
from dhve_cli._verbs import run


def command(
    words: Words = None,
    duration: Duration = None,
    json: JsonFile = None,
    everything: Everything = False,
) -> None:
    given = parse_arguments(words or ())
    tidying = {} if given.keys() & {"scene", "mesh"} else DEMO_TIDYING
    arguments = {**DEMO_ARGUMENTS, **DEMO_VIEWING, **tidying, **given}
    if "mesh" in given and "scene" not in given:
        del arguments["scene"]
    attended = all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))
    duration = duration or (None if attended else DEMO_SECONDS)
    run.command(
        DEMO_TOPOLOGY, [f"{k}:={v}" for k, v in arguments.items()], duration, json, everything
    )
