"""Log what nodes say is wrong."""

from collections.abc import Iterable
from typing import Any

from dhve_runtime.node import Node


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
