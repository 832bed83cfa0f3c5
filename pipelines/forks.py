"""Makes it safe to fork while another thread is in a call.

A child has only the thread that forked. If another was importing a module or compiling a kernel, the child inherits
locks that nobody will release, and hangs in its own first call. So a fork waits for a moment when neither goes on.
"""

import _imp
import contextlib
import logging  # noqa: F401  # it takes a lock before a fork, which must come after our wait, and so be registered first
import os
import sys
import threading
import time
import traceback
from types import FrameType

_PATIENCE_SECONDS = 30  # an import may itself be waiting for the thread that forks

_held = threading.local()


def is_importing(top: FrameType | None) -> bool:
    return any(frame.f_code.co_name == "_find_and_load" for frame, _ in traceback.walk_stack(top))


def _other_threads_in_mrlink() -> list[FrameType]:
    def is_ours(top: FrameType) -> bool:
        modules = (str(frame.f_globals.get("__name__")) for frame, _ in traceback.walk_stack(top))
        return any(module.partition(".")[0] == "mrlink" for module in modules)

    return [top for thread, top in sys._current_frames().items() if thread != threading.get_ident() and is_ours(top)]


def _wait_for_a_safe_moment() -> None:
    _held.locks = contextlib.ExitStack()
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        compiler = getattr(sys.modules.get("numba.core.compiler_lock"), "global_compiler_lock", None)
        if compiler and _other_threads_in_mrlink():
            _held.locks.enter_context(compiler)
        _imp.acquire_lock()  # no import can begin now
        _held.locks.callback(_imp.release_lock)
        if not any(map(is_importing, _other_threads_in_mrlink())):
            return
        _held.locks.close()
        time.sleep(0.002)


def _carry_on() -> None:
    _held.locks.close()


def guard_forks() -> None:
    os.register_at_fork(before=_wait_for_a_safe_moment, after_in_parent=_carry_on, after_in_child=_carry_on)
