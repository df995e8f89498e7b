"""Makes .venv and keeps it up to date. Each stage runs again only when its inputs change."""

import argparse
import fcntl
import hashlib
import importlib.util
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
import venv
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from dhve_build import layout

VENV = layout.ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
UV = VENV / "bin" / "uv"
STAMPS = VENV / "stamps"
LOCK = layout.ROOT / "requirements" / "lock.txt"


def set_up(test_tools: bool) -> None:
    _create_venv()
    ros = _build_requirements() + layout.requirements("ros")
    _install("ros", "Installing ROS 2 and its message generators", ros)
    # The libraries download while the messages compile.
    with ThreadPoolExecutor() as pool:
        messages = pool.submit(_build_messages, ros)
        foreign = pool.submit(_build_foreign_messages, ros)
        _install("python", "Installing the Python libraries", layout.requirements("python"))
        if test_tools:
            _install("test", "Installing the test tools", layout.requirements("test"))
        messages.result()
        foreign.result()
    _run(PYTHON, "-m", "dhve_build.develop", VENV)
    _compile_bytecode(*(package / package.name for package in layout.python_packages()))


def lock() -> None:
    """Pin what the requirements need, keeping every pin that still fits."""
    _create_venv()
    wanted = ["uv", *_build_requirements()]
    for name in ("ros", "python", "test"):
        wanted += layout.requirements(name)
    options = ["--python-version=3.11", "--custom-compile-command=make lock", "--no-annotate"]
    _run(UV, "pip", "compile", "--quiet", *options, "-o", LOCK, "-", stdin="\n".join(wanted))


def _check_machine() -> None:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise SystemExit("The ROS wheels exist for x86-64 Linux only: install ROS and use colcon.")
    if not any(shutil.which(name) for name in (os.environ.get("CXX", "c++"), "g++", "clang++")):
        raise SystemExit("No C++ compiler was found: install g++.")
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        raise SystemExit(f"{sys.executable} has no headers: install python3-dev.")
    if not any(importlib.util.find_spec(name) for name in ("ensurepip", "pip")):
        raise SystemExit(f"{sys.executable} has no pip: install python3-venv.")


def _create_venv() -> None:
    place = STAMPS / "place"
    moved = place.exists() and place.read_text() != str(VENV)  # its scripts name the old path
    if moved or not PYTHON.exists():
        _check_machine()
        print("Creating .venv", flush=True)
        venv.create(VENV, clear=True, symlinks=True)
    if not UV.exists():
        if importlib.util.find_spec("ensurepip"):
            _run(PYTHON, "-m", "ensurepip", "--default-pip", quiet=True)
            pip = [str(PYTHON), "-m", "pip"]
        else:  # Debian and Ubuntu package ensurepip apart
            pip = [sys.executable, "-m", "pip", "--python", str(PYTHON)]
        _run(*pip, "install", "--quiet", "--disable-pip-version-check", "-c", LOCK, "pip", "uv")
    STAMPS.mkdir(exist_ok=True)
    place.write_text(str(VENV))


def _build_requirements() -> list[str]:
    project = tomllib.loads((layout.ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    return list(project["build-system"]["requires"])


def _install(stage: str, title: str, requirements: list[str]) -> None:
    def install() -> None:
        # uv is several times faster, but only pip knows a mirror that is set in pip.conf.
        arguments = ["--quiet", "-c", str(LOCK.relative_to(layout.ROOT)), *requirements]
        fast = [str(UV), "pip", "install", "--python", str(PYTHON), "--link-mode=copy", *arguments]
        if subprocess.run(fast, cwd=layout.ROOT, check=False).returncode:
            print("Trying pip instead", flush=True)
            _run(PYTHON, "-m", "pip", "install", "--no-compile", *arguments)
        _compile_bytecode(*VENV.glob("lib/*/site-packages"))

    _when_changed(stage, title, [*requirements, LOCK.read_text()], install)


def _build_messages(ros: list[str]) -> None:
    def build() -> None:
        for old in [VENV / "share" / "dhve_msgs", *VENV.glob("lib/*/site-packages/dhve_msgs")]:
            shutil.rmtree(old, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix="dhve-msgs-") as scratch:
            _run(PYTHON, "-m", "dhve_build.messages", layout.MESSAGES, scratch, VENV)

    files = [*layout.MESSAGES.rglob("*"), *Path(__file__).parent.glob("messages.*")]
    sources = [f"{path}\n{path.read_bytes()!r}" for path in sorted(files) if path.is_file()]
    _when_changed("messages", "Generating and compiling the messages", ros + sources, build)


def _build_foreign_messages(ros: list[str]) -> None:
    inputs = [*ros, Path(__file__).with_name("foreign.py").read_text(encoding="utf-8")]
    title = "Generating and compiling other drivers' messages"
    _when_changed("foreign", title, inputs, lambda: _run(PYTHON, "-m", "dhve_build.foreign", VENV))


def _compile_bytecode(*folders: Path) -> None:
    """Python caches a module on first import, unless told not to: then every start would pay."""
    if sys.dont_write_bytecode:
        options = ["-qq", "-j0", "-x", r"/site-packages/.*/tests?/"]
        subprocess.run([PYTHON, "-m", "compileall", *options, *folders], check=False)


def _when_changed(stage: str, title: str, inputs: list[str], action: Callable[[], None]) -> None:
    stamp = STAMPS / stage
    digest = hashlib.sha256("\0".join(inputs).encode()).hexdigest()
    if not stamp.exists() or stamp.read_text() != digest:
        print(f"{title}\n", end="", flush=True)  # one write, as two threads print
        stamp.unlink(missing_ok=True)
        action()
        stamp.write_text(digest)


def _run(*command: str | Path, stdin: str | None = None, quiet: bool = False) -> None:
    output = subprocess.DEVNULL if quiet else None
    if subprocess.run(command, input=stdin, stdout=output, text=True, check=False).returncode:
        raise SystemExit("Set-up stopped at the error above. Run make again to go on from there.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("goal", choices=["setup", "test-tools", "lock"])
    goal = parser.parse_args().goal
    with Path(__file__).open() as guard:
        fcntl.flock(guard, fcntl.LOCK_EX)  # a second make waits for the first
        if goal == "lock":
            lock()
        else:
            set_up(test_tools=goal == "test-tools")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
