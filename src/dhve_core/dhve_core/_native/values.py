"""Small immutable groups of floats that kernels keep in registers."""

import dataclasses
import operator
import typing
from collections.abc import Iterator
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import (
    NativeValue,
    box,
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    unbox,
)

from dhve_core._native.layout import ValueType
from dhve_core._native.numba_internals import (
    AbstractTemplate,
    AttributeTemplate,
    infer_global,
    lower_constant,
    signature,
)


@dataclass_transform(frozen_default=True)
class Value:
    """Subclass with annotated fields, each a `float` or another value."""

    _numba_type_: ClassVar[ValueType]

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True)(cls)
        hints = typing.get_type_hints(cls)
        members = tuple(
            (field.name, getattr(hints[field.name], "_numba_type_", types.float64))
            for field in dataclasses.fields(cls)  # type: ignore[arg-type]
        )
        cls._numba_type_ = ValueType(cls, members)
        _register_constructor(cls)

    @classmethod
    def of(cls, numbers: Any) -> Self:
        """Build from a flat sequence or array. Python only."""
        floats = np.asarray(numbers, float).ravel().tolist()
        if len(floats) != cls._numba_type_.floats:
            raise ValueError(f"{cls.__name__} takes {cls._numba_type_.floats} numbers: {numbers}")
        return typing.cast("Self", from_floats(cls._numba_type_, iter(floats)))

    def __iter__(self) -> Iterator[float]:
        for member in vars(self).values():
            yield from member if isinstance(member, Value) else (member,)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(list(self), dtype or float)


def from_floats(value_type: ValueType, floats: Iterator[float]) -> Any:
    return value_type.value_class(
        *(
            from_floats(member, floats) if isinstance(member, ValueType) else next(floats)
            for _, member in value_type.members
        )
    )


def _pack(context: Any, builder: Any, value_type: ValueType, members: list[Any]) -> Any:
    packed = context.get_constant_undef(value_type)
    for index, member in enumerate(members):
        packed = builder.insert_value(packed, member, index)
    return packed


def _register_constructor(cls: type[Value]) -> None:
    value_type = cls._numba_type_
    member_types = [member for _, member in value_type.members]
    _declare(cls, tuple(member_types), value_type)

    @lower_builtin(cls, *member_types)
    def construct(context: Any, builder: Any, _signature: Any, members: Any) -> Any:
        return _pack(context, builder, value_type, members)


def register_arithmetic(cls: type[Value]) -> None:
    """Give a flat value +, -, negation, scaling and indexing inside kernels."""
    value_type, scalar = cls._numba_type_, types.float64

    def elementwise(instruction: str, operators: list[Any], *operands: Any) -> None:
        def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            def component(index: int) -> Any:
                parts = [
                    arg if kind == scalar else builder.extract_value(arg, index)
                    for arg, kind in zip(args, operands, strict=True)
                ]
                return getattr(builder, instruction)(*parts)

            return _pack(context, builder, value_type, [*map(component, range(value_type.floats))])

        for function in operators:
            _declare(function, operands, value_type)
            lower_builtin(function, *operands)(lower)

    elementwise("fadd", [operator.add, operator.iadd], value_type, value_type)
    elementwise("fsub", [operator.sub, operator.isub], value_type, value_type)
    elementwise("fmul", [operator.mul, operator.imul], value_type, scalar)
    elementwise("fmul", [operator.mul], scalar, value_type)
    elementwise("fdiv", [operator.truediv, operator.itruediv], value_type, scalar)
    elementwise("fneg", [operator.neg], value_type)

    def pick(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        picked = builder.extract_value(args[0], 0)
        for index in range(1, value_type.floats):
            wanted = builder.icmp_signed("==", args[1], context.get_constant(types.int64, index))
            picked = builder.select(wanted, builder.extract_value(args[0], index), picked)
        return picked

    _declare(operator.getitem, (value_type, types.int64), scalar)
    lower_builtin(operator.getitem, value_type, types.int64)(pick)


def _declare(function: Any, operands: tuple[Any, ...], result: Any) -> None:
    class Template(AbstractTemplate):
        key = function

        def generic(self, args: Any, kws: Any) -> Any:
            fits = len(args) == len(operands) and all(map(self.context.can_convert, args, operands))
            return signature(result, *operands) if fits and not kws else None

    infer_global(function, types.Function(Template))


@infer_getattr
class _Members(AttributeTemplate):
    key = ValueType

    def generic_resolve(self, value_type: ValueType, name: str) -> Any:
        return dict(value_type.members).get(name)


@lower_getattr_generic(ValueType)
def _get_member(_context: Any, builder: Any, value_type: ValueType, value: Any, name: str) -> Any:
    return builder.extract_value(value, list(dict(value_type.members)).index(name))


@lower_constant(ValueType)
def _constant(context: Any, builder: Any, value_type: ValueType, given: Value) -> Any:
    members = [
        context.get_constant_generic(builder, member, getattr(given, name))
        for name, member in value_type.members
    ]
    return _pack(context, builder, value_type, members)


@unbox(ValueType)
def _unbox(value_type: ValueType, given: Any, c: Any) -> Any:
    members = []
    for name, member_type in value_type.members:
        member = c.pyapi.object_getattr_string(given, name)
        members.append(c.unbox(member_type, member).value)
        c.pyapi.decref(member)
    failed = cgutils.is_not_null(c.builder, c.pyapi.err_occurred())
    return NativeValue(_pack(c.context, c.builder, value_type, members), is_error=failed)


@box(ValueType)
def _box(value_type: ValueType, value: Any, c: Any) -> Any:
    members = [
        c.box(member, c.builder.extract_value(value, index))
        for index, (_, member) in enumerate(value_type.members)
    ]
    value_class = c.pyapi.unserialize(c.pyapi.serialize_object(value_type.value_class))
    boxed = c.pyapi.call_function_objargs(value_class, members)
    for owned in (*members, value_class):
        c.pyapi.decref(owned)
    return boxed
