"""The description of a running system, from which both clocks build it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from dhve_core.plugins import load_plugin
from dhve_runtime.node import Node, Place
from dhve_runtime.parameters import Parameters


@dataclass(frozen=True)
class NodeSpec:
    """One node of a topology."""

    kind: str
    """A name in the `dhve.nodes` entry points, or `module:Class`."""
    name: str
    namespace: str = "/"
    parameters: Mapping[str, Any] = field(default_factory=dict)
    remappings: Mapping[str, str] = field(default_factory=dict)

    @property
    def full_name(self) -> str:
        """The node's name with its namespace."""
        return f"{self.namespace.rstrip('/')}/{self.name}"

    @property
    def node_class(self) -> type[Node[Any]]:
        """Import the class."""
        node_class: type[Node[Any]] = load_plugin("nodes", self.kind)
        return node_class

    def checked_parameters(self) -> Parameters:
        """Validate the parameters, or raise `InputError`."""
        return self.node_class.parameter_class.checked(self.parameters, self.full_name)

    def build(self, **place: Any) -> Node[Any]:
        """Build the node, given the rest of its `Place`."""
        where = Place(self.name, namespace=self.namespace, remappings=self.remappings, **place)
        return self.node_class(self.checked_parameters(), where)


@dataclass(frozen=True)
class ProcessSpec:
    """Nodes that share one executor, in the order that they run."""

    name: str
    nodes: Sequence[NodeSpec]
    rate_hz: float = 1000.0
    required: bool = True
    """Its end stops the run. Otherwise it is restarted."""
    host: str = "local"
    """In the simulator, processes on one host share a wall clock."""
    realtime: bool = True
    """Whether to ask for priority and locked memory, and to list the loop in the summary."""
