"""Put every verb's `--json FILE` under the rule of `dhve_core.writing`."""

import functools
import inspect
import time
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import Any

from dhve_cli._options import Force
from dhve_core.writing import Outputs, named_files

_NOT_INPUTS = {"json", "force", "out", "output", "everything", "jobs", "fresh"}
_claimed: ContextVar[tuple[Outputs, Path] | None] = ContextVar("claimed", default=None)


def _inputs(options: Mapping[str, Any]) -> list[str | Path]:
    inputs: list[str | Path] = []
    for name in sorted(options.keys() - _NOT_INPUTS):
        given = options[name] if isinstance(options[name], list | tuple) else [options[name]]
        words = [str(word) for word in given if word is not None]
        for word in sorted(words) if name == "words" else words:
            key, _, value = word.rpartition(":=")
            inputs += [f"{name} {key}:={value}", *named_files([value] * (key != "record"))]
    return inputs


def _claim(outputs: Outputs, path: Path) -> None:
    outputs.check(path)
    _claimed.set((outputs, path))


def with_json_rule(verb: str, command: Callable[..., None]) -> Callable[..., None]:
    """Check `--json` before a verb's work begins, and give the verb `--force` if it has none."""
    signature = inspect.signature(command)
    if "json" not in signature.parameters:
        return command

    @functools.wraps(command)
    def checked(**options: Any) -> None:
        if options["json"] not in (None, "", "-"):
            path = Path(options["json"]).expanduser()
            _claim(Outputs(path.parent, verb, _inputs(options), force=options["force"]), path)
        command(**{name: options[name] for name in signature.parameters})

    force = inspect.Parameter(
        "force", inspect.Parameter.POSITIONAL_OR_KEYWORD, default=False, annotation=Force
    )
    parameters = {**signature.parameters, "force": force}
    vars(checked)["__signature__"] = signature.replace(parameters=[*parameters.values()])
    checked.__annotations__ = {**command.__annotations__, "force": Force}
    return checked


def measuring(outputs: Outputs) -> Outputs:
    """Count the moment as an input: a person or a real network never does the same twice."""
    return replace(outputs, inputs=[*outputs.inputs, str(time.time_ns())])


def json_is_a_measurement() -> None:
    """Refuse to replace the file of the same command too, unless `--force` is given."""
    if claimed := _claimed.get():
        _claim(measuring(claimed[0]), claimed[1])


def write_json(file: str | None, text: str) -> None:
    """Write the file that `--json` names, if it names one."""
    if file:
        path = Path(file).expanduser()
        (_claimed.get() or (measuring(Outputs(path.parent, "")), path))[0].write(path, text)
