"""Watch two simulated hands move one cube over an emulated 74 ms link.

Short for: dhve run client_server scene:=shared_cube users:=2 network:=ncsu
"""

from dhve_bringup.arguments import parse_arguments
from dhve_bringup.demo import DEMO_ARGUMENTS, DEMO_SECONDS, DEMO_TOPOLOGY
from dhve_cli.options import Duration, JsonFile, Words
from dhve_cli.verbs import run


def command(words: Words = None, duration: Duration = DEMO_SECONDS, json: JsonFile = None) -> None:
    arguments = {**DEMO_ARGUMENTS, **parse_arguments(words or ())}
    run.command(DEMO_TOPOLOGY, [f"{k}:={v}" for k, v in arguments.items()], duration, json)
