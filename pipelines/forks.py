"""Makes it safe to fork while another thread is in a call.

A child has only the thread that forked. If another was importing a module or compiling a kernel, the child inherits
locks that nobody will release, and hangs in its own first call. So a fork waits for a moment when neither goes on.
"""

import _imp
import contextlib
import os
import sys
import threading
import time
import traceback
from types import FrameType

_PATIENCE_SECONDS = 30  # an import may itself be waiting for the thread that forks
_WITH_LOCKS = ("tempfile", "llvmlite", "tqdm", "mrlink.pipelines.report.plots")  # modules that lock for a short while

_held = threading.local()


def is_importing(top: FrameType | None) -> bool:
    return any(frame.f_code.co_name == "_find_and_load" for frame, _ in traceback.walk_stack(top))


def _modules_in(top: FrameType) -> set[str]:
    return {str(frame.f_globals.get("__name__")) for frame, _ in traceback.walk_stack(top)}


def _may_hold_a_lock(top: FrameType) -> bool:
    return is_importing(top) or any(module.startswith(_WITH_LOCKS) for module in _modules_in(top))


def _other_threads_in_mrlink() -> list[FrameType]:
    others = (top for thread, top in sys._current_frames().items() if thread != threading.get_ident())
    return [top for top in others if any(module.startswith("mrlink") for module in _modules_in(top))]


def _wait_for_a_safe_moment() -> None:
    _held.locks = contextlib.ExitStack()
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        compiler = getattr(sys.modules.get("numba.core.compiler_lock"), "global_compiler_lock", None)
        if compiler and _other_threads_in_mrlink():
            _held.locks.enter_context(compiler)
        _imp.acquire_lock()  # no import can begin now
        _held.locks.callback(_imp.release_lock)
        if not any(map(_may_hold_a_lock, _other_threads_in_mrlink())):
            return
        _held.locks.close()
        time.sleep(0.002)


def _carry_on() -> None:
    _held.locks.close()


def guard_forks() -> None:
    # These take locks before a fork, which must come after our wait. Python calls the last to register first.
    import concurrent.futures.thread  # noqa: F401
    import logging  # noqa: F401

    os.register_at_fork(before=_wait_for_a_safe_moment, after_in_parent=_carry_on, after_in_child=_carry_on)
