"""The decorators that turn a function into a cached kernel that runs without the GIL."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from numba.core import config, sigutils, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from dhve_core._native.cache import KernelCache, is_cacheable

_Function = TypeVar("_Function", bound=Callable[..., Any])

# No fastmath: it would remove the NaN checks that the safety code needs.
_FLAGS = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_listeners: list[Callable[[str], None]] = []


class _Kernel(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        # Otherwise every constant argument compiles a copy of its own.
        return super().get_call_template(
            tuple(types.unliteral(arg) for arg in args),
            {name: types.unliteral(arg) for name, arg in dict(kws).items()},
        )

    def compile(self, signature: Any) -> Any:
        with global_compiler_lock:
            if (
                tuple(sigutils.normalize_signature(signature)[0]) in self.overloads
                or not isinstance(self._cache, KernelCache)
                or self._cache.holds(signature, self.targetctx)
            ):
                return super().compile(signature)
            for listener in _listeners:
                listener(f"{self.py_func.__module__}.{self.py_func.__name__}")
            with self._cache.locked(signature, self.targetctx):
                return super().compile(signature)


def _compile_lazily(function: _Function, *, allocates: bool) -> _Function:
    if config.DISABLE_JIT:
        return function
    flags = {**_FLAGS, "_nrt": allocates}
    kernel = _Kernel(py_func=function, locals={}, targetoptions=flags)
    if is_cacheable(function):
        kernel._cache = KernelCache(function, flags)
    return cast("_Function", kernel)


def jit(function: _Function) -> _Function:
    """Make a kernel for the tick. It is built without numba's allocator, so it cannot allocate."""
    return _compile_lazily(function, allocates=False)


def jit_offline(function: _Function) -> _Function:
    """Make a kernel for loading or analysis, which may allocate numpy arrays."""
    return _compile_lazily(function, allocates=True)


@contextlib.contextmanager
def watch_compiles(listener: Callable[[str], None]) -> Iterator[None]:
    """Call `listener` with the name of each kernel that the cache does not hold yet."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
