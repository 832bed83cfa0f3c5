"""The decorators that compile kernels.

They use three private parts of numba: a dispatcher's `_cache`, a compile result's `_reduce` and `_rebuild`, and the
option `_nrt`.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import serialize
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock

from mrlink.mr_jobs.core.kernel_cache import COMPILING, compile_watcher, load_code, save_code, turn_to_compile

# For what helpers are given. numba takes a plain 0 for a type of its own, and would compile them once more for it.
wide: Callable[[Any], int] = np.int64  # type: ignore[assignment]


class _Cache:
    """Stands in for numba's cache, which has no checksums, cannot serve a zip, and takes 0.4 s to load in each task."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self.name, self.options = f"{function.__module__.rpartition('.')[2]}.{function.__name__}", options

    def _file_name(self, arguments: Any, codegen: Any) -> str:
        """One file for each compiled form, so that none is ever rewritten."""
        built_for = repr((str(arguments), self.options, codegen.magic_tuple(), numba.__version__, sys.version))
        return f"{self.name}-{hashlib.sha256(built_for.encode()).hexdigest()[:24]}"

    def load_overload(self, arguments: Any, context: Any) -> Any:
        if not (code := load_code(self._file_name(arguments, context.codegen()))):
            compile_watcher.get()(COMPILING)
        return code and CompileResult._rebuild(context, *pickle.loads(code))  # our own code, in a private folder

    def save_overload(self, arguments: Any, compiled: Any) -> None:
        save_code(self._file_name(arguments, compiled.codegen), serialize.dumps(compiled._reduce()))


# Without numba's runtime there is no reference counting, which would cost two atomic operations for each array
# in each call. Without fastmath, sums keep their order.
_njit: Any = numba.njit
_OPTIONS: dict[str, Any] = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_OPTIONS["boundscheck"] = os.environ.get("NUMBA_BOUNDSCHECK") == "1"  # as an option, it is part of the cache's key


def kernel(function: Callable[..., Any], nogil: bool = True) -> Any:
    """A compiled loop that Python calls."""
    options = _OPTIONS | {"nogil": nogil}
    dispatcher: Any = _njit(**options)(function)
    dispatcher._cache = cache = _Cache(function, options)
    load_or_compile = dispatcher.compile

    def in_turn(arguments: Any) -> Any:
        with global_compiler_lock, turn_to_compile(cache.name):  # in the other order, two threads could deadlock
            return load_or_compile(arguments)

    dispatcher.compile = in_turn
    return dispatcher


def brief(function: Callable[..., Any]) -> Any:
    """A kernel that ends sooner than another thread could take over the interpreter, and so keeps its lock."""
    return kernel(function, nogil=False)


def helper(function: Callable[..., Any]) -> Any:
    """A compiled function that only kernels call."""
    return _njit(no_cpython_wrapper=True, forceinline=False, **_OPTIONS)(function)  # else it inherits its caller's


def inline(function: Callable[..., Any]) -> Any:
    """A helper for inner loops, too small to be worth a call."""
    return _njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)


def view(function: Callable[..., Any]) -> Any:
    """A helper that returns a slice. Without the runtime that cannot cross a call, so its source is pasted in."""
    return _njit(inline="always", **_OPTIONS)(function)
