"""The few things that the driver does with files. hadoop_files.py and s3_files.py do them on a cluster."""

import contextlib
import glob
import hashlib
import os
import shutil
import stat
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any, NamedTuple, TypeVar

from mrlink.mr_jobs.core.checksum import checksum
from mrlink.mr_jobs.core.threads import available_cores, in_threads

READS_AT_ONCE = 8  # on a cluster

Result = TypeVar("Result")


class Entry(NamedTuple):
    path: str
    size: int
    stamp: str  # changes when the file does


Entries = list[Entry]
Numbered = Sequence[tuple[int, Entry]]


class Files:
    """On this machine."""

    def list(self, path: str) -> Entries:
        """The file itself, or all files below a folder, in order. Nothing if it is not there."""
        walk = os.walk(path, followlinks=True, onerror=_raise) if os.path.isdir(path) else ()
        paths = [os.path.join(folder, name) for folder, _, names in walk for name in names]
        if os.path.isfile(path):
            paths.append(path)
        entries = []
        for each in sorted(paths):
            with contextlib.suppress(FileNotFoundError):  # a broken link, or a file that has just gone
                if stat.S_ISREG((status := os.stat(each)).st_mode):
                    entries.append(Entry(each, status.st_size, f"{status.st_mtime_ns} {status.st_ctime_ns}"))
        return entries

    def list_inputs(self, path: str) -> Entries:
        """As list(), with stamps that can be trusted."""
        return self.list(path)

    def open(self, path: str) -> contextlib.AbstractContextManager[IO[bytes]]:
        return open(path, "rb")

    def read_each(self, entries: Numbered, read: Callable[[int, IO[bytes]], Result]) -> Iterator[Result]:
        """What read() gives for each file's number and stream, in order. It may stop before a file's end."""
        for number, entry in entries:
            with self.open(entry.path) as file:
                result = read(number, file)
            yield result

    def read_all(self, prefix: str) -> str:
        """The text of the files of one folder whose paths begin so."""
        texts = []
        for path in sorted(glob.glob(f"{glob.escape(prefix)}*")):
            with open(path, errors="replace") as file:
                texts.append(file.read())
        return "".join(texts)

    def checksum(self, folder: str) -> str:
        """Changes if any file below the folder is changed, added or lost."""
        entries = self.list(folder)
        facts = [(entry.path.rpartition("/")[2], entry.size) for entry in entries], self._checksums(entries)
        return hashlib.sha256(repr(facts).encode()).hexdigest()

    def _checksums(self, entries: Entries) -> Sequence[Any]:
        return tuple(in_threads(checksum, (entry.path for entry in entries), available_cores()))

    def put(self, local: str, path: str) -> None:
        shutil.copyfile(local, path)

    def remove(self, *folders: str) -> None:
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)

    def move_folder(self, source: str, folder: str) -> None:
        """Make source's files the contents of a folder that is empty or missing, and mark it with _SUCCESS.

        If that fails, source is as it was.
        """
        raise NotImplementedError

    def draft_for(self, folder: str) -> str:
        """A new, hidden folder's name, which takes the same rights to write as this one."""
        raise NotImplementedError


def _raise(error: OSError) -> None:
    raise error
