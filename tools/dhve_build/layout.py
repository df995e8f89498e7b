"""What the source packages put into an install prefix, read from their own ROS files."""

import configparser
import shutil
import sysconfig
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[2]
MESSAGES = ROOT / "src" / "dhve_msgs"

# `ros2 run` and `launch_ros` look in lib/<package>/; installers put console scripts in bin/.
_FORWARDER = '#!/bin/sh\nexec "$(dirname "$0")/../../bin/{name}" "$@"\n'


def version() -> str:
    return ElementTree.parse(MESSAGES / "package.xml").findtext("version", "")


def requirements(name: str) -> list[str]:
    lines = (ROOT / "requirements" / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [requirement for line in lines if (requirement := line.partition("#")[0].strip())]


def site_packages(prefix: Path) -> Path:
    return Path(sysconfig.get_path("purelib", "posix_prefix", {"base": str(prefix)}))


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


def write_ros_executables(prefix: Path) -> None:
    for package in python_packages():
        for name in entry_points(package).get("console_scripts", {}):
            write_script(prefix / "lib" / package.name / name, _FORWARDER.format(name=name))


def write_start_up(site: Path, import_paths: list[Path]) -> None:
    """Have Python, whenever it starts, find its own ROS and also `import_paths`."""
    shutil.copyfile(Path(__file__).with_name("environment.py"), site / "_dhve_environment.py")
    lines = [*map(str, import_paths), "import _dhve_environment; _dhve_environment.activate()"]
    (site / "dhve.pth").write_text("\n".join(lines) + "\n", encoding="utf-8")


def write_script(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    path.chmod(0o755)
