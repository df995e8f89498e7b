"""What the source packages put into an install prefix, read from their own ROS files."""

import configparser
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[2]
MESSAGES = ROOT / "src" / "dhve_msgs"

# `ros2 run` and `launch_ros` look in lib/<package>/; installers put console scripts in bin/.
_FORWARDER = '#!/bin/sh\nexec "$(dirname "$0")/../../bin/{name}" "$@"\n'


def version() -> str:
    return ElementTree.parse(MESSAGES / "package.xml").findtext("version", "")


def python_packages() -> list[Path]:
    return sorted(path.parent for path in ROOT.glob("src/*/setup.cfg"))


def entry_points(*packages: Path) -> dict[str, dict[str, str]]:
    """Group -> name -> target, from the setup.cfg of each package."""
    groups: dict[str, dict[str, str]] = {}
    for package in packages:
        config = configparser.ConfigParser(interpolation=None)
        config.read(package / "setup.cfg", encoding="utf-8")
        for group, lines in config["options.entry_points"].items():
            for line in filter(None, lines.splitlines()):
                name, _, target = (part.strip() for part in line.partition("="))
                if groups.setdefault(group, {}).setdefault(name, target) != target:
                    raise SystemExit(f"{package}/setup.cfg: {group} already has a {name!r}")
    return groups


def shared_sources() -> dict[str, Path]:
    """Place in the prefix -> the file or folder of the checkout that belongs there."""
    sources = {f"share/dhve_bringup/{name}": ROOT / name for name in ("launch", "config")}
    for package in python_packages():
        name = package.name
        sources[f"share/{name}/package.xml"] = package / "package.xml"
        sources[f"share/ament_index/resource_index/packages/{name}"] = package / "resource" / name
    return sources


def ros_executables() -> dict[str, str]:
    """Place in the prefix -> text of the script that ROS tools start."""
    return {
        f"lib/{package.name}/{name}": _FORWARDER.format(name=name)
        for package in python_packages()
        for name in entry_points(package).get("console_scripts", {})
    }


def write_script(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    path.chmod(0o755)
