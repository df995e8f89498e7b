"""Version 1 of the formats that hold arguments was written when no site had a replica.

The same words now choose another system. These functions give the words for the one that was meant.
"""

from collections.abc import Collection, Mapping
from typing import Any


def defaults_of_version_1(topology: str, known: Collection[str]) -> dict[str, str]:
    """Return what chooses the default system of that time, in a topology with these arguments."""
    if "authority" in known:
        return {"authority": "server"}
    if "scheme" in known:
        return {"scheme": "distributed" if topology == "peer_to_peer" else "predictive"}
    return {}


def with_best_named(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return version 1 arguments with the scheme that `best` then was."""
    return {
        name: "predictive" if (name.rpartition(".")[2], value) == ("scheme", "best") else value
        for name, value in arguments.items()
    }
