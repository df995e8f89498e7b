"""How values, records, tables and hooks lie in memory, as numba types.

A value travels by copy. The other three are bare pointers, so a kernel counts no references and a
call costs the same however much state it is given.
"""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from dhve_core._native.numba_internals import signature

POINTER_BYTES = 8
# A table starts with its length and its capacity, then its items.
TABLE_LENGTH, TABLE_CAPACITY, TABLE_ITEMS = 0, 8, 16
# A hook is a function's address, then the state that the function is given first.
HOOK_FUNCTION, HOOK_STATE = 0, 8


@dataclass(frozen=True)
class Storage:
    """What a field or a table item holds."""

    type: Any
    """The numba type that a kernel reads. Narrow numbers widen to 64 bits."""
    size: int
    scalar: str = ""
    """The numpy name of a stored number."""
    by_pointer: bool = False

    @property
    def alignment(self) -> int:
        return self.size if self.scalar else POINTER_BYTES

    def __str__(self) -> str:
        return self.scalar or f"{self.type}{'*' if self.by_pointer else ''}"


def scalar_storage(dtype: Any) -> Storage:
    dtype = np.dtype(dtype)
    widened = {"f": types.float64, "b": types.boolean}.get(dtype.kind, types.int64)
    return Storage(widened, dtype.itemsize, dtype.name)


class ValueType(types.Type):
    """A small immutable group of floats, such as a vector."""

    def __init__(self, value_class: type, members: tuple[tuple[str, Any], ...]) -> None:
        self.value_class = value_class
        self.members = members
        self.floats: int = sum(getattr(member, "floats", 1) for _, member in members)
        super().__init__(value_class.__name__)

    @property
    def key(self) -> Any:
        return self.name, self.members


class PointerType(types.Type):
    """Anything that a kernel holds by address."""


class RecordType(PointerType):
    def __init__(self, name: str, fields: dict[str, tuple[int, Storage]], blank: bytes) -> None:
        self.fields = fields
        self.blank = blank
        self.plain = not any(storage.by_pointer for _, storage in fields.values())
        # The name keys the kernel cache, so it must change whenever the layout does.
        layout = repr([(field, at, str(kind)) for field, (at, kind) in fields.items()])
        super().__init__(f"{name}_{hashlib.sha256(layout.encode() + blank).hexdigest()[:10]}")


class TableType(PointerType, types.IterableType):
    def __init__(self, item: Storage) -> None:
        self.item = item
        super().__init__(f"Table[{item}]")

    @property
    def iterator_type(self) -> "TableIteratorType":
        return TableIteratorType(self)


class TableIteratorType(types.SimpleIteratorType):
    def __init__(self, table: TableType) -> None:
        self.table = table
        super().__init__(f"iter({table})", table.item.type)


class HookType(PointerType, types.Callable):
    def __init__(self, name: str, result: Any, arguments: tuple[Any, ...]) -> None:
        self.result = result
        self.arguments = arguments
        super().__init__(f"{name}({', '.join(map(str, arguments))})->{result}")

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        fits = len(args) == len(self.arguments) and all(
            context.can_convert(given, wanted)
            for given, wanted in zip(args, self.arguments, strict=True)
        )
        return signature(self.result, *self.arguments, recvr=self) if fits and not kws else None

    def get_call_signatures(self) -> Any:
        return [signature(self.result, *self.arguments)], False

    def get_impl_key(self, _signature: Any) -> str:
        return "dhve.hook"


class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: PointerType) -> None:
        super().__init__(manager, numba_type, ir.IntType(8).as_pointer())


class _ValueModel(models.StructModel):
    def __init__(self, manager: Any, numba_type: ValueType) -> None:
        super().__init__(manager, numba_type, list(numba_type.members))


class _IteratorModel(models.StructModel):
    def __init__(self, manager: Any, numba_type: TableIteratorType) -> None:
        members = [("table", numba_type.table), ("index", types.EphemeralPointer(types.int64))]
        super().__init__(manager, numba_type, members)


for _pointer_type in (RecordType, TableType, HookType):
    register_model(_pointer_type)(_PointerModel)
register_model(ValueType)(_ValueModel)
register_model(TableIteratorType)(_IteratorModel)
