"""Every part of numba that DHVE uses and numba does not promise to keep.

requirements/python.txt caps numba at the newest release that this was tested with.
"""

import contextlib
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import compiler, serialize, sigutils
from numba.core.caching import NullCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.imputils import RefType, iternext_impl, lower_constant
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.core.typing import signature
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    bound_function,
    infer_global,
)

__all__ = [
    "AbstractTemplate",
    "AttributeTemplate",
    "NullCache",
    "RefType",
    "bound_function",
    "infer_global",
    "iternext_impl",
    "lower_constant",
    "signature",
]

RETURNED, PYTHON_RAISED = 0, -1
"""The statuses of numba's calling convention."""

Compiling = Callable[[Any, Any], contextlib.AbstractContextManager[None]]


class Kernel(CPUDispatcher):
    """A function that numba compiles once for each set of argument types."""

    _cache: NullCache
    _compiling: Compiling | None = None

    def use_cache(self, cache: NullCache, compiling: Compiling) -> None:
        """Load and save through `cache`, inside `compiling(signature, context)`."""
        self._cache, self._compiling = cache, compiling

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # Otherwise every constant argument compiles a copy of its own.
        return super().get_call_template(
            tuple(types.unliteral(arg) for arg in args),
            {name: types.unliteral(arg) for name, arg in dict(kws).items()},
        )

    def compile(self, wanted: Any) -> Any:
        with global_compiler_lock, contextlib.ExitStack() as stack:
            arguments = tuple(sigutils.normalize_signature(wanted)[0])
            if self._compiling and arguments not in self.overloads:
                stack.enter_context(self._compiling(wanted, self.targetctx))
            return super().compile(wanted)


def entry_point(kernel: Any, result: Any, arguments: tuple[Any, ...]) -> int:
    """Compile a kernel, and return the address of its code in numba's calling convention."""
    kernel.compile(result(*arguments))
    compiled = kernel.overloads[arguments]
    if compiled.signature.return_type != result:
        raise TypeError(f"{kernel.__name__} must return {result}")
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def machine_of(codegen: Any) -> Any:
    """Return what tells apart the processors that code is generated for."""
    return codegen.magic_tuple()


def pickled(compiled: Any) -> bytes | None:
    """Return a compiled function as a pickle, unless it holds addresses of this process."""
    return None if compiled.library.has_dynamic_globals else serialize.dumps(compiled._reduce())


def restored(unpickled: Any, context: Any) -> Any:
    """Return the compiled function that `pickled` was given."""
    rtsys.initialize(context)
    return compiler.CompileResult._rebuild(context, *unpickled)
