"""The files that colcon, the wheel and .venv all read must agree."""

import configparser
import os
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path
from xml.etree import ElementTree

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from dhve_build import develop, layout


@pytest.mark.parametrize("package", layout.python_packages(), ids=lambda path: path.name)
def test_a_package_has_one_name_and_version_and_pulls_in_no_wheels(package):
    config = configparser.ConfigParser(interpolation=None)
    config.read(package / "setup.cfg")
    manifest = ElementTree.parse(package / "package.xml")
    assert config["metadata"]["name"] == manifest.findtext("name") == package.name
    assert config["metadata"]["version"] == manifest.findtext("version") == layout.version()
    assert "install_requires" not in config["options"]


def test_every_requirement_is_pinned():
    pins = dict(line.split("==") for line in layout.requirements("lock"))
    for name in ("ros", "python", "test"):
        for requirement in map(Requirement, layout.requirements(name)):
            pin = pins.get(canonicalize_name(requirement.name))
            assert pin, f"{requirement}: run `make lock`"
            assert pin in requirement.specifier, f"{requirement}: run `make lock`"


def test_an_in_place_install_serves_python_and_ament(tmp_path, monkeypatch):
    from ament_index_python import get_package_prefix, get_package_share_path

    prefix = tmp_path / "a prefix"
    develop.install(prefix, Path(sys.executable))
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(prefix))

    (installed,) = distributions(path=[str(layout.site_packages(prefix))])
    assert installed.entry_points["dhve"].value == "dhve_cli.main:main"
    launch = get_package_share_path("dhve_bringup") / "launch"
    assert (launch / "single.launch.py").resolve() == layout.ROOT / "launch" / "single.launch.py"
    assert os.access(prefix / "bin" / "dhve_executor", os.X_OK)

    layout.write_script(prefix / "bin" / "dhve_executor", '#!/bin/sh\necho "$2"\n')
    executable = Path(get_package_prefix("dhve_runtime"), "lib/dhve_runtime/dhve_executor")
    assert subprocess.check_output([executable, "a", "b c"], text=True) == "b c\n"


def test_two_packages_cannot_claim_one_plug_in_name(tmp_path):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        entry = f"[options.entry_points]\ndhve.devices =\n    sim = {name}:Device\n"
        (tmp_path / name / "setup.cfg").write_text(entry)
    with pytest.raises(SystemExit, match="already has a 'sim'"):
        layout.entry_points(tmp_path / "a", tmp_path / "b")
