"""Makes one wheel of all the packages, with generated messages and ament's files."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

sys.path.insert(0, str(Path(__file__).parents[1]))  # hatchling loads this file by its path

from dhve_build import foreign, layout, messages


class Metadata(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        groups = layout.entry_points(*layout.python_packages())
        metadata["version"] = layout.version()
        metadata["dependencies"] = layout.requirements("ros") + layout.requirements("python")
        metadata["scripts"] = groups.pop("console_scripts")
        metadata["entry-points"] = groups


class Wheel(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._stage = tempfile.TemporaryDirectory(prefix="dhve-wheel-")
        prefix, site = Path(self._stage.name, "prefix"), Path(self._stage.name, "site")

        messages.build(layout.MESSAGES, Path(self._stage.name, "build"), prefix)
        foreign.build(prefix)
        layout.site_packages(prefix).rename(site)
        for metadata in site.glob("*.egg-info"):
            shutil.rmtree(metadata)

        packages = layout.python_packages()
        layout.write_start_up(site, packages if version == "editable" else [])
        layout.write_ros_executables(prefix)
        build_data["force_include"] = {str(path): path.name for path in site.iterdir()}
        if version != "editable":
            build_data["force_include"] |= {str(path / path.name): path.name for path in packages}
        build_data["shared_data"] = {  # file by file: with bypass-selection, folders are skipped
            str(file): str(place / file.relative_to(source))
            for place, source in {"": prefix, **layout.shared_sources()}.items()
            for file in (source, *source.rglob("*"))
            if file.is_file() and file.suffix != ".pyc"
        }
        build_data.update(pure_python=False, infer_tag=True)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._stage.cleanup()
