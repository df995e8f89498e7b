"""A node's parameters: described, ranged and checked alike from files, arguments and ROS."""

from collections.abc import Mapping
from typing import Any, Self

import pydantic

from dhve_core.errors import InputError, unknown_name


class Parameters(pydantic.BaseModel):
    """Subclass with `parameter` fields: bool, int, float, str, `Literal`, or a list of one."""

    model_config = pydantic.ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @classmethod
    def checked(
        cls, given: Mapping[str, Any], place: str, places: Mapping[str, str] | None = None
    ) -> Self:
        """Validate, or raise an `InputError` that starts with `place` or the value's own place."""
        places = places or {}
        for name in given.keys() - cls.model_fields.keys():
            problem = unknown_name("parameter", name, cls.model_fields)
            raise InputError(f"{places.get(name, place)}: {problem}")
        try:
            return cls.model_validate(given)
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            problem = first["msg"].removeprefix("Value error, ")
            if first["loc"]:
                name = str(first["loc"][0])
                place, problem = places.get(name, place), f"{name} is {first['input']!r}: {problem}"
            raise InputError(f"{place}: {problem}") from None

    @classmethod
    def is_tunable(cls, name: str) -> bool:
        """Whether a parameter may change while the node runs."""
        return bool(cls.model_fields[name].json_schema_extra)


def parameter(default: Any, description: str, *, tunable: bool = False, **limits: Any) -> Any:
    """Declare a parameter; `limits` are pydantic's `ge`, `gt`, `le` and `lt`."""
    extra: Any = {"tunable": True} if tunable else None
    return pydantic.Field(default, description=description, json_schema_extra=extra, **limits)
