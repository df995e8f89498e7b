"""Generates and compiles dhve_msgs against the ROS 2 wheels that this Python can import."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path


def wheels_prefix() -> Path:
    """Where the ROS wheels are. In pip's isolated builds that is not sys.prefix."""
    spec = importlib.util.find_spec("ament_package")
    if spec is None or spec.origin is None:
        raise SystemExit("The ROS 2 message generators are not installed: run `make setup`.")
    return Path(spec.origin).parents[4]  # PREFIX/lib/python3.x/site-packages/ament_package/


def build(source: Path, scratch: Path, prefix: Path) -> None:
    """Build the message package `source` in the folder `scratch` and install it into `prefix`."""
    wheels = wheels_prefix()
    environment = os.environ | {
        "AMENT_PREFIX_PATH": str(wheels),
        "CMAKE_PREFIX_PATH": str(wheels),
        "PATH": f"{wheels / 'bin'}{os.pathsep}{os.environ['PATH']}",
    }
    settings = {
        "BUILD_TESTING": "OFF",
        "CMAKE_PROJECT_INCLUDE": Path(__file__).resolve().with_suffix(".cmake"),
        "Python3_EXECUTABLE": sys.executable,
    }
    defines = [f"-D{name}={value}" for name, value in settings.items()]
    for arguments in (
        ["-S", str(source), "-B", str(scratch), "-G", "Ninja", "-Wno-dev", *defines],
        ["--build", str(scratch)],
        ["--install", str(scratch), "--prefix", str(prefix)],
    ):
        result = subprocess.run(
            ["cmake", *arguments],
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        if result.returncode:
            raise SystemExit(f"{result.stdout[-4000:]}\nBuilding {source} failed: see above.")


if __name__ == "__main__":
    build(*map(Path, sys.argv[1:]))
