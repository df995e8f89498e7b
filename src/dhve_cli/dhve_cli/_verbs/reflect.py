"""Echo the datagrams of 'dhve probe', so that another host can measure the path.

It listens on ADDRESS alone, and answers each probe with one datagram of the same size.
"""

import signal
import sys
from typing import Annotated

import typer

from dhve_cli._options import Duration, JsonFile
from dhve_cli._output import report
from dhve_netem.reflector import Reflector


def command(
    address: Annotated[
        str,
        typer.Argument(metavar="[ADDRESS[:PORT]]", help="Of this machine. The port is UDP 7399."),
    ] = "127.0.0.1",
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="HOST", help="Answer only this host. May be repeated."),
    ] = None,
    duration: Duration = None,
    json: JsonFile = None,
) -> None:
    with Reflector(address, allow or ()) as reflector:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: reflector.stopping.set())
        print(f"Listening on {reflector.address} (UDP). Ctrl-C ends it.", file=sys.stderr)
        reflector.serve(duration or float("inf"))
    counted = ("echoed", "ignored", "bytes_in", "bytes_out")
    report({name: getattr(reflector, name) for name in counted}, json)
