"""Name the state of a node's steps, for `variables:=`."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from dhve_core.errors import InputError
from dhve_core.layouts import Hop, Slot, fields_of, route, slot_of
from dhve_core.records import Record, Value
from dhve_runtime.node import Node

STEP_TIME = "step_us"
"""Every node has this: how long each of its steps took."""
_DEEPEST = 5


def _roots(node: Node[Any]) -> dict[str, Record]:
    """Return the node's public records by what their variables' names start with."""
    roots = {}
    for name, held in vars(node).items():
        record = held if isinstance(held, Record) else getattr(held, "state", None)
        if isinstance(record, Record) and not name.startswith("_"):
            roots["" if name == "state" else name] = record
    return roots


def find_variable(node: Node[Any], path: str) -> tuple[Record, list[Hop], np.dtype]:
    """Return the record that holds a variable, the way to it and its type."""
    roots, (first, *rest) = _roots(node), re.findall(r"\w+", path) or [""]
    own = fields_of(type(roots[""])) if "" in roots else {}
    try:
        if first and first in roots and not (first in own and rest and _has(roots[""], path)):
            return roots[first], *route(type(roots[first]), ".".join(rest))
        if "" not in roots:
            raise InputError(f"{path}: this node names no state; only {STEP_TIME} can be recorded")
        return roots[""], *route(type(roots[""]), path)
    except InputError as error:
        raise InputError(f"variables: {node.place.full_name}: {error}") from None


def _has(root: Record, path: str) -> bool:
    try:
        return bool(route(type(root), path))
    except InputError:
        return False


def _names(slot: Slot, path: str, inside: tuple[Any, ...]) -> Iterator[tuple[str, str]]:
    if slot.storage.scalar or issubclass(slot.python_class, Value):
        yield path, slot.python_class.__name__
    elif slot.item:
        yield f"{path}.length", "int"
        yield from _names(slot.item, f"{path}.N", inside)
    elif slot.python_class not in inside and len(inside) < _DEEPEST:
        for name, (_, field) in fields_of(slot.python_class).items():
            yield from _names(field, f"{path}.{name}".lstrip("."), (*inside, slot.python_class))


def list_variables(node: Node[Any]) -> dict[str, str]:
    """Return each variable's name and type. `N` stands for an index."""
    found = {STEP_TIME: "float"} if node.stages else {}
    for start, record in _roots(node).items():
        found |= _names(slot_of(type(record)), start, ())
    return found
