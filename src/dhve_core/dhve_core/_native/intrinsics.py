"""Pair a Python function with the machine code that stands for it inside kernels."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import lower_builtin

from dhve_core._native.numba_internals import AbstractTemplate, infer_global

Definition = Callable[..., Any]
"""Takes argument types; returns a signature and a code generator, or `None` if they do not fit."""


def compiled_for(function: Callable[..., Any]) -> Callable[[Definition], Definition]:
    """Generate the decorated definition's code in place wherever a kernel calls `function`."""

    def register(define: Definition) -> Definition:
        class Template(AbstractTemplate):
            key = function

            def generic(self, args: Any, kws: Any) -> Any:
                defined = None if kws else define(*map(types.unliteral, args))
                return defined[0] if defined else None

        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return define(*signature.args)[1](context, builder, args)

        infer_global(function, types.Function(Template))
        lower_builtin(function, types.VarArg(types.Any))(lower)
        return define

    return register
