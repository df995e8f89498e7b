"""Installs the checkout into a prefix in place, so that edits take effect at once."""

import shlex
import shutil
import sys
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


def _link(link: Path, source: Path) -> None:
    if link.is_symlink() or not link.is_dir():
        link.unlink(missing_ok=True)
    else:
        shutil.rmtree(link)
    link.parent.mkdir(parents=True, exist_ok=True)
    if source.name == "launch":
        # `ros2 launch` does not look inside a linked folder.
        for file in source.glob("*.py"):
            _link(link / file.name, file)
    else:
        link.symlink_to(source)


def install(prefix: Path, python: Path) -> None:
    """Link the Python packages, their entry points and their ament resources into `prefix`."""
    packages = layout.python_packages()
    groups = layout.entry_points(*packages)

    site = layout.site_packages(prefix)
    metadata = site / "dhve.dist-info"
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
    layout.write_start_up(site, packages)

    for name, target in groups["console_scripts"].items():
        module, _, function = target.partition(":")
        script = _CONSOLE_SCRIPT.format(
            python=shlex.quote(str(python)), module=module, function=function
        )
        layout.write_script(prefix / "bin" / name, script)
    layout.write_ros_executables(prefix)
    for place, source in layout.shared_sources().items():
        _link(prefix / place, source)


if __name__ == "__main__":
    install(Path(sys.argv[1]), Path(sys.executable))
