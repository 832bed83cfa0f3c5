"""The process of the `mrlink` command. It is ours, unlike that of a Python caller, so it may be set up for one run."""

import gc
import signal
import sys
from typing import Any, NoReturn

_INTERRUPTED = 130


def run() -> NoReturn:
    signals: list[int] = []

    def stop(number: int, _: Any) -> None:
        signals.append(number)
        raise KeyboardInterrupt

    def hold(number: int, _: Any) -> None:
        signals.append(number)

    def on_signal(handler: Any) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, handler)

    try:
        on_signal(stop)
        from mrlink.mr_jobs.runtime.process import start_quickly
        from mrlink.pipelines.cli import main

        start_quickly()
        status = main(sys.argv[1:])
        on_signal(hold)
    except BaseException:
        if not signals:
            raise
        print("mrlink: interrupted", file=sys.stderr)
        status = _INTERRUPTED
    gc.freeze()  # spares the last collection, a tenth of a second
    sys.exit(status)


if __name__ == "__main__":
    run()
