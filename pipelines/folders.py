"""The folders that runs make for themselves on this machine, and how those of a killed run are found and removed."""

import contextlib
import fcntl
import glob
import os
import re
import shutil
import socket
import tempfile
import uuid
from collections.abc import Iterator
from typing import IO

WORK_FOLDER = "mrlink-work"  # inside --work-dir

_OWN_NAME = re.compile(rf"{WORK_FOLDER}|\.?mrlink-[0-9a-f]{{32}}|mrlink-cache-\w+")
_OWNER_FILE = "owner"


def is_own_folder(name: str) -> bool:
    return _OWN_NAME.fullmatch(name) is not None


@contextlib.contextmanager
def locked(path: str, mode: str = "a") -> Iterator[IO[str]]:
    """The file, locked until the block ends or the process dies. Raises BlockingIOError if another run has it."""
    with open(path, mode) as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        try:
            yield file
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # closing would leave it to any process that was forked meanwhile


def _signature() -> str:
    """It names the host, because a lock on a shared disk may not reach other machines."""
    return f"A run of mrlink by user {os.getuid()} on {socket.gethostname()} holds a lock on this file.\n"


@contextlib.contextmanager
def temporary_folder(parent: str | None = None, hidden: bool = False) -> Iterator[str]:
    """A private folder for the length of the block. If the process is killed, the next run in this place removes it."""
    parent = os.path.abspath(parent or tempfile.gettempdir())
    remove_abandoned(parent)
    folder = os.path.join(parent, f"{'.' if hidden else ''}mrlink-{uuid.uuid4().hex}")
    try:
        os.mkdir(folder, 0o700)
        with locked(draft := os.path.join(folder, "new")) as owner:
            print(_signature(), end="", file=owner, flush=True)
            os.rename(draft, os.path.join(folder, _OWNER_FILE))  # so that it is never seen unlocked while we work
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def remove_abandoned(parent: str) -> None:
    """Remove the temporary folders that bear our name and signature, and whose run has let go of its lock."""
    for folder in glob.glob(os.path.join(glob.escape(parent), "*mrlink-*"), include_hidden=True):
        with contextlib.suppress(OSError, UnicodeError):
            if is_own_folder(os.path.basename(folder)) and os.lstat(folder).st_uid == os.getuid():
                with locked(os.path.join(folder, _OWNER_FILE), "r+") as owner:
                    if owner.read(1000) == _signature():
                        shutil.rmtree(folder, ignore_errors=True)
