"""mrjob reports through its log, which is one for the process. Each call hears what is logged on its own behalf."""

import contextlib
import contextvars
import logging
import os
import threading
from collections.abc import Callable, Iterator

Hear = Callable[[logging.LogRecord], None]

_log = logging.getLogger("mrjob")
_hear: contextvars.ContextVar[Hear | None] = contextvars.ContextVar("hear", default=None)


class _Switchboard(logging.Handler):
    """Takes the log's place while any call runs. Records of the caller's own mrjob jobs go where they would have."""

    def __init__(self) -> None:
        super().__init__()
        self.listeners: set[int] = set()  # threads
        self.changing = threading.Lock()
        self.displaced = logging.Logger(_log.name)  # keeps the log's own settings meanwhile

    def handle(self, record: logging.LogRecord) -> bool:
        if hear := _hear.get():
            hear(record)
        elif record.levelno >= self.displaced.getEffectiveLevel():
            self.displaced.callHandlers(record)
        return True

    def connect(self) -> None:
        with self.changing:
            if not self.listeners:
                _copy_settings(_log, self.displaced)
                _log.handlers, _log.propagate = [self], False
                _log.setLevel(min(_log.getEffectiveLevel(), logging.INFO))
            self.listeners.add(threading.get_ident())

    def disconnect(self, threads: set[int]) -> None:
        with self.changing:
            if self.listeners and self.listeners <= threads:
                _copy_settings(self.displaced, _log)
            self.listeners -= threads

    def after_fork(self) -> None:
        """Only the thread that forked lives on in the child."""
        self.changing = threading.Lock()
        self.disconnect(self.listeners - {threading.get_ident()})


def _copy_settings(source: logging.Logger, target: logging.Logger) -> None:
    target.handlers, target.propagate, target.parent = source.handlers, source.propagate, source.parent
    target.setLevel(source.level)


_switchboard = _Switchboard()
os.register_at_fork(after_in_child=_switchboard.after_fork)


@contextlib.contextmanager
def listening(hear: Hear) -> Iterator[None]:
    token = _hear.set(hear)
    _switchboard.connect()
    try:
        yield
    finally:
        _switchboard.disconnect({threading.get_ident()})
        _hear.reset(token)
