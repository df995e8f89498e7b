"""Measure the path to a host that runs 'dhve reflect', and write a profile for network:=.

'up' is the way there and 'down' the way back. Ctrl-C ends it early and keeps what was measured.
"""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from dhve_cli._options import Duration, JsonFile
from dhve_cli._output import report
from dhve_core.errors import InputError
from dhve_netem.measurements import trace_files
from dhve_netem.probe import probe_path
from dhve_netem.profiles import PROFILE_SUFFIXES


def _check_output(profile: Path, force: bool) -> None:
    if profile.suffix.lower() not in PROFILE_SUFFIXES:
        raise InputError(f"--output {profile}: a profile's name must end in .yaml")
    if not os.access(profile.parent, os.W_OK):
        raise InputError(f"--output {profile}: cannot be written; name a folder that exists")
    for path in (profile, *trace_files(profile).values()):
        if path.exists() and not force:
            raise InputError(f"{path} exists; choose another --output, or add --force")


def command(
    host: Annotated[
        str, typer.Argument(metavar="HOST[:PORT]", help="The port is UDP 7399 if left out.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE.yaml", help="Write a profile.")
    ] = None,
    duration: Duration = 10.0,
    rate: Annotated[float, typer.Option(metavar="HZ", help="Probes a second.")] = 100.0,
    size: Annotated[int, typer.Option(metavar="BYTES", help="Of each probe.")] = 300,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing profile.")] = False,
    json: JsonFile = None,
) -> None:
    if output:
        _check_output(output, force)
    measurement = probe_path(host, duration or 0.0, rate, size)
    report(measurement.figures, json)
    if output:
        measurement.write_profile(output)
        print(f"Wrote {output}; use it as network:={output}", file=sys.stderr)
