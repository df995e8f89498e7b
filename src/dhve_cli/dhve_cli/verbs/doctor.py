"""Check this machine's set-up, and say how to mend it.

It looks at the OpenHaptics library, the device's permissions and calibration, real-time priority
and DDS. It gives no force unless asked to.
"""

import dataclasses
import sys
from typing import Annotated

import typer

from dhve_bringup.doctor import local_checks
from dhve_cli.options import JsonFile
from dhve_cli.output import report
from dhve_core.errors import RunError

DeviceName = Annotated[str, typer.Option(metavar="NAME", help="The OpenHaptics device to open.")]
FirstForce = Annotated[
    bool, typer.Option("--first-force", help="Then lift the stylus once, with 0.4 N.")
]


def _holds_the_stylus() -> bool:
    print("Hold the stylus lightly in mid-air, then press Enter. Ctrl-C stops.", file=sys.stderr)
    return sys.stdin.readline() == "\n"


def command(
    device_name: DeviceName = "", first_force: FirstForce = False, json: JsonFile = None
) -> None:
    checks = local_checks(device_name, _holds_the_stylus if first_force else None)
    if json:
        report({"checks": [dataclasses.asdict(check) for check in checks]}, json)
    else:
        for check in checks:
            print(f"{check.verdict:<8} {check.name:<12} {check.finding}")
            if check.mend:
                print(f"{'':<21} {check.mend}")
    if problems := [check.name for check in checks if check.verdict == "problem"]:
        raise RunError(f"to be mended: {', '.join(problems)}")
