"""What a user says about a trace that the file does not."""

from typing import Any, NamedTuple, Self

from dhve_core.errors import InputError


class TraceOptions(NamedTuple):
    """The driver's `trace_*` parameters, without the prefix."""

    scale: float = 0.0
    columns: str = ""
    orientation: str = ""
    axes: str = ""
    time_column: str = ""
    time_units: str = ""
    rate_hz: float = 0.0
    rows: str = ""

    @classmethod
    def of(cls, parameters: Any) -> Self:
        given = {name: getattr(parameters, f"trace_{name}") for name in cls._fields}
        return cls(**{name: value for name, value in given.items() if value})


class MissingArgumentError(InputError):
    """The file is sound, but cannot be played without an argument."""

    def __init__(self, argument: str, message: str) -> None:
        super().__init__(message)
        self.argument = argument

    def __reduce__(self) -> Any:
        return InputError, self.args
