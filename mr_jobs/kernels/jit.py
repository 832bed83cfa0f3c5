"""The decorators that compile kernels."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core import caching, event

from mrlink.mr_jobs.runtime.kernel_cache import cache_folder, compile_watchers, source_digest


class _Locator(caching.UserWideCacheLocator):
    """Finds compiled code by the kernels' source alone, wherever it was imported from, a zip included."""

    def get_cache_path(self) -> str:
        return cache_folder()

    def get_source_stamp(self) -> str:
        return source_digest("mrlink.mr_jobs.kernels")

    @classmethod
    def from_function(cls, py_func: Any, py_file: str) -> "_Locator":
        return cls(py_func, py_file)


class _CacheImpl(caching.CompileResultCacheImpl):
    _locator_classes = [_Locator]  # noqa: RUF012


class _Cache(caching.FunctionCache):
    _impl_class = _CacheImpl

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """numba would first import its whole compiler, for 0.4 s in every task. Finished code needs none of it."""
        return self._load_overload(sig, target_context)


class _TellWatchers(event.Listener):
    def on_start(self, event: Any) -> None:
        for watcher in compile_watchers:
            watcher()

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _TellWatchers())

# Without numba's runtime there is no reference counting, which would cost two atomic operations for each array
# in each call. Without fastmath, sums keep their order.
_njit: Any = numba.njit
_OPTIONS: dict[str, Any] = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """A compiled loop that Python calls."""
    dispatcher: Any = _njit(**_OPTIONS)(function)
    dispatcher._cache = _Cache(function)
    return dispatcher


def helper(function: Callable[..., Any]) -> Any:
    """A compiled function that only kernels call."""
    return _njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def inline(function: Callable[..., Any]) -> Any:
    """A helper for inner loops, too small to be worth a call."""
    return _njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)


def view(function: Callable[..., Any]) -> Any:
    """A helper that returns a slice. Without the runtime that cannot cross a call, so its source is pasted in."""
    return _njit(inline="always", **_OPTIONS)(function)
