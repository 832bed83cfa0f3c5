"""The process of the `mrlink` command. It is ours, unlike that of a Python caller, so it may be set up for one run."""

import gc
import os
import signal
import sys
from types import FrameType
from typing import Any, NoReturn

from mrlink.pipelines.forks import is_importing

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _stop(number: int, frame: FrameType | None) -> None:
    """Libraries print or swallow an exception that meets them in an import, so it waits for the end of that."""
    if not is_importing(frame):
        raise KeyboardInterrupt
    _stop_soon()


def _stop_soon() -> None:
    signal.signal(signal.SIGALRM, _stop)
    signal.setitimer(signal.ITIMER_REAL, 0.005)


def _unraisable(event: Any) -> None:
    """Python drops an exception in a destructor or a callback."""
    if event.exc_type is KeyboardInterrupt:
        _stop_soon()
    else:
        sys.__unraisablehook__(event)


def run() -> NoReturn:
    try:
        for number in _STOP_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, _stop)
        sys.unraisablehook = _unraisable
        from mrlink.mr_jobs.core.process import start_quickly

        start_quickly()  # before numpy is loaded
        from mrlink.pipelines.cli import main, set_up_streams

        set_up_streams()
        status = main(sys.argv[1:])
    except KeyboardInterrupt:
        print("mrlink: interrupted", file=sys.stderr)
        status = 130
    for number in (*_STOP_SIGNALS, signal.SIGALRM):
        signal.signal(number, signal.SIG_IGN)
    if status:  # what could not be written would fail again, and loudly, when Python closes the stream
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    gc.freeze()  # spares the last collection, a tenth of a second
    sys.exit(status)


if __name__ == "__main__":
    run()
