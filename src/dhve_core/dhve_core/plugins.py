"""Find plug-ins, built-in ones too, by name in the entry-point groups `dhve.<group>`."""

from functools import cache
from importlib import metadata
from typing import Any

from dhve_core.errors import InputError, unknown_name


@cache
def _installed() -> metadata.EntryPoints:
    return metadata.EntryPoints(
        entry
        for package in metadata.distributions()
        for entry in package.entry_points
        if entry.group.startswith("dhve.")
    )


def _in_group(group: str) -> dict[str, metadata.EntryPoint]:
    # `select` would take a quarter of the time of building a graph. The first on the path wins.
    wanted = f"dhve.{group}"
    return {entry.name: entry for entry in [*_installed()][::-1] if entry.group == wanted}


def plugin_names(group: str) -> list[str]:
    """List the installed plug-ins of a group, such as `interpolators`."""
    return sorted(_in_group(group))


def load_plugin(group: str, name: str) -> Any:
    """Import a plug-in by its registered name, or an unregistered one as `module:attribute`."""
    if ":" in name:
        entry = metadata.EntryPoint(name, name, f"dhve.{group}")
    elif name in (entries := _in_group(group)):
        entry = entries[name]
    else:
        kind = group.replace("ies", "y").removesuffix("s").replace("_", " ")
        raise InputError(unknown_name(kind, name, plugin_names(group)))
    try:
        return entry.load()
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"plug-in '{name}' ({entry.value}) does not load: {error}; reinstall its package"
        ) from error
