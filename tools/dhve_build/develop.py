"""Installs the checkout into a prefix in place, so that edits take effect at once."""

import shlex
import sys
import sysconfig
from pathlib import Path

from dhve_build import layout

# The first lines are both shell and Python: a plain #! line cannot hold a path with spaces.
_CONSOLE_SCRIPT = """#!/bin/sh
'''exec' {python} "$0" "$@"
' '''
import sys

from {module} import {function}

if __name__ == "__main__":
    sys.exit({function}())
"""


def site_packages(prefix: Path) -> Path:
    return Path(sysconfig.get_path("purelib", "posix_prefix", {"base": str(prefix)}))


def install(prefix: Path, python: Path) -> None:
    """Link the Python packages, their entry points and their ament resources into `prefix`."""
    packages = layout.python_packages()
    groups = layout.entry_points(*packages)

    metadata = site_packages(prefix) / "dhve.dist-info"
    metadata.mkdir(parents=True, exist_ok=True)
    (metadata / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: dhve\nVersion: {layout.version()}\n"
    )
    (metadata / "entry_points.txt").write_text(
        "".join(
            f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in entries.items())
            for group, entries in groups.items()
        )
    )
    (site_packages(prefix) / "dhve.pth").write_text("".join(f"{path}\n" for path in packages))

    for name, target in groups["console_scripts"].items():
        module, _, function = target.partition(":")
        script = _CONSOLE_SCRIPT.format(
            python=shlex.quote(str(python)), module=module, function=function
        )
        layout.write_script(prefix / "bin" / name, script)
    for place, script in layout.ros_executables().items():
        layout.write_script(prefix / place, script)
    for place, source in layout.shared_sources().items():
        link = prefix / place
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(source)


if __name__ == "__main__":
    install(Path(sys.argv[1]), Path(sys.executable))
