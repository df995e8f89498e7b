"""Gather what nodes say about themselves."""

from collections.abc import Iterable, Mapping
from typing import Any

from dhve_runtime.node import Node


def merged_summary(parts: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Merge nested dictionaries by key; for the same figure the later part wins."""
    merged: dict[str, Any] = {}
    for part in parts:
        for key, value in part.items():
            nested = isinstance(value, Mapping)
            merged[key] = merged_summary([merged.get(key, {}), value]) if nested else value
    return merged


class WarningLog:
    """Logs a node's warning when it appears, and not again while it lasts."""

    def __init__(self) -> None:
        self._standing: dict[str, list[str]] = {}

    def log_new(self, nodes: Iterable[Node[Any]]) -> None:
        """Ask the nodes what is wrong, and log what is new."""
        for node in nodes:
            warnings = node.warnings()
            for warning in warnings:
                if warning not in self._standing.get(node.place.full_name, ()):
                    node.log.warning("%s", warning)
            self._standing[node.place.full_name] = warnings
