"""Resolve `network:=`: a preset, a YAML profile or a file of delays."""

from pathlib import Path
from typing import Any, Literal

from dhve_core.errors import InputError, unknown_name
from dhve_core.yaml_files import read_model
from dhve_netem._shapes import NAMED_SHAPES
from dhve_netem.conditions import Conditions
from dhve_netem.delay_traces import delay_statistics, read_delay_trace

Direction = Literal["up", "down"]
PROFILE_SUFFIXES = (".yaml", ".yml")


def _measured(delay_ms: float, jitter_ms: float) -> Conditions:
    # The paper gives only the mean and deviation, a long tail, and that the real path hardly
    # reordered. The correlation is fitted to its 0.05% out of sequence to Italy at 1000 Hz.
    return Conditions(
        delay_ms=delay_ms,
        jitter_ms=jitter_ms,
        distribution="lognormal",
        correlation=0.8,
        spacing_ms=100.0,
    )


PRESETS = {
    "none": Conditions(),
    "local": _measured(1.27, 0.35),
    "ubc": _measured(43.8, 0.53),
    "ncsu": _measured(74.2, 0.63),
    "italy": _measured(203.9, 2.52),
}
"""Table I of Sankaranarayanan and Hannaford, one way."""


class Profile(Conditions):
    """A profile file. Keys at the top hold for both directions, unless a direction has its own."""

    version: Literal[1] = 1
    description: str = ""
    up: Conditions = Conditions()
    down: Conditions = Conditions()


def _stated(conditions: Conditions) -> dict[str, Any]:
    names = conditions.model_fields_set & Conditions.model_fields.keys()
    return {name: getattr(conditions, name) for name in names}


def _find(kind: str, name: str, known: Any, folder: Path) -> Path:
    path = folder / Path(name).expanduser()
    if path.exists() or path.suffix or "/" in name:
        return path
    raise InputError(f"{unknown_name(kind, name, known)} (or give a file)")


def _with_shape(keys: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Resolve the name of a file of delays."""
    name = keys.get("distribution", "normal")
    if name in NAMED_SHAPES:
        return keys
    return keys | {
        "distribution": str(_find("distribution", name, NAMED_SHAPES, folder).absolute())
    }


def _read(network: str, direction: Direction) -> dict[str, Any]:
    if network.lower() in PRESETS:
        return _stated(PRESETS[network.lower()])
    path = _find("network", network, PRESETS, Path())
    if path.suffix.lower() not in PROFILE_SUFFIXES:
        return {"distribution": str(path.absolute())}
    profile = read_model(path, Profile)
    try:
        return _with_shape(_stated(profile) | _stated(getattr(profile, direction)), path.parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def load_conditions(network: str, direction: Direction = "up", **overrides: Any) -> Conditions:
    """Return one direction's conditions. A file of delays supplies what nothing else states."""
    keys = _read(network, direction) | _with_shape(overrides, Path())
    if keys.get("distribution", "normal") not in NAMED_SHAPES:
        trace = read_delay_trace(keys["distribution"], Conditions.model_validate(keys))
        measured, spaced = delay_statistics(trace.delays_ms), keys.get("spacing_ms", 0) > 0
        keys = {
            "delay_ms": measured["mean_ms"],
            "jitter_ms": measured["sd_ms"],
            "correlation": max(measured["correlation"], 0.0 if spaced else -1.0),
            **({"loss": trace.loss, "burst_length": trace.burst_length} if trace.loss else {}),
        } | keys
    return Conditions.model_validate(keys)


def describe_profile(network: str, **overrides: Any) -> dict[str, Any]:
    """Say how a profile was read, for `dhve inspect`."""
    return {
        "kind": "network profile",
        "up": load_conditions(network, "up", **overrides).model_dump(),
        "down": load_conditions(network, "down", **overrides).model_dump(),
    }
