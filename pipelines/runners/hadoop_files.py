"""The driver's work with files on any of Hadoop's file systems, in as few calls of `hadoop fs` as will do."""

import contextlib
import itertools
import re
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any

from mrlink.mr_jobs.core.errors import RunError
from mrlink.mr_jobs.core.storage import PATHS_PER_COMMAND, Storage, is_uri, literal
from mrlink.mr_jobs.core.threads import in_threads
from mrlink.pipelines.runners.filesystems import READS_AT_ONCE, Entries, Entry, Files, Numbered, Result

# The owner and the group before the size may be empty, or hold spaces.
_LISTED_FILE = re.compile(r"^-.*? (\d+) (\d{4}-\d\d-\d\d \d\d:\d\d) (.+)$", re.MULTILINE)
_SMALL_BYTES = 8 << 20  # such a file passes by whole in less time than a JVM takes to start
_SMALL_FILES_PER_READ = 500


class HadoopFiles(Files):
    def __init__(self, storage: Storage) -> None:
        self.storage = storage

    def qualified(self, path: str) -> str:
        """The URI of a path, by Hadoop's own idea of the default file system and of the user's home.

        `hadoop fs` spells that out only when it finds a folder missing.
        """
        if is_uri(path):
            return path
        missing = uuid.uuid4().hex
        try:
            self.storage.fs("-mkdir", f"{path}/{missing}/folder")
        except RunError as error:
            if not (found := re.search(rf"`(\w+:/[^`]*)/{missing}", str(error))):
                raise
            return found[1]
        raise RunError(f"cannot tell where Hadoop keeps {path}; set hadoop_tmp_dir in mrjob.conf to a URI")

    def list(self, path: str) -> Entries:
        listing = self.storage.fs("-ls", "-R", literal(path), missing_ok=True)
        return sorted(Entry(name, int(size), time) for size, time, name in _LISTED_FILE.findall(listing))

    def list_inputs(self, path: str) -> Entries:
        """A listing gives times to the minute only."""
        entries = self.list(path)
        stamps = self._for_each(entries, "-stat", "%Y")
        return [entry._replace(stamp=stamp) for entry, stamp in zip(entries, stamps, strict=True)]

    def _checksums(self, entries: Entries) -> Sequence[Any]:
        """The file system's own, so that no data passes through the driver."""
        return self._for_each(entries, "-checksum")

    def _for_each(self, entries: Entries, *command: str) -> Sequence[str]:
        paths = [literal(entry.path) for entry in entries]
        batches = (paths[at : at + PATHS_PER_COMMAND] for at in range(0, len(paths), PATHS_PER_COMMAND))
        return [line for batch in batches for line in self.storage.fs(*command, *batch).splitlines()]

    def open(self, path: str) -> contextlib.AbstractContextManager[IO[bytes]]:
        return self.storage.open(path)

    def read_each(self, entries: Numbered, read: Callable[[int, IO[bytes]], Result]) -> Iterator[Result]:
        def read_batch(batch: Numbered) -> Sequence[Result]:
            if len(batch) == 1:
                return tuple(Files.read_each(self, batch, read))
            streams = self.storage.open_each([(entry.path, entry.size) for _, entry in batch])
            return [read(number, stream) for stream, (number, _) in zip(streams, batch, strict=True)]

        return itertools.chain.from_iterable(in_threads(read_batch, _batches(entries), READS_AT_ONCE))

    def read_all(self, prefix: str) -> str:
        return self.storage.fs("-cat", f"{literal(prefix)}*", missing_ok=True)

    def put(self, local: str, path: str) -> None:
        self.storage.put(local, path)

    def remove(self, *folders: str) -> None:
        if folders:
            self.storage.fs("-rm", "-r", "-f", "-skipTrash", *map(literal, folders))

    def move_folder(self, source: str, folder: str) -> None:
        self._make_way(folder)
        try:
            self.storage.fs("-mv", literal(source), literal(folder))
        except RunError:  # nothing moves between file systems, mount points or encryption zones
            self._copy_folder(source, folder)
        self.storage.fs("-touchz", f"{literal(folder)}/_SUCCESS")

    def _copy_folder(self, source: str, folder: str) -> None:
        draft = self.draft_for(folder)
        try:
            self.storage.fs("-cp", literal(source), literal(draft))
            self._make_way(folder)
            self.storage.fs("-mv", literal(draft), literal(folder))
        except BaseException:
            with contextlib.suppress(RunError):
                self.remove(draft)
            raise

    def _make_way(self, folder: str) -> None:
        """For a move, the parent has to exist and the folder must not."""
        self.storage.fs("-mkdir", "-p", folder)
        self.storage.fs("-rmdir", literal(folder))  # refuses if someone has filled it meanwhile

    def draft_for(self, folder: str) -> str:
        return f"{folder.rpartition('/')[0]}/.mrlink-{uuid.uuid4().hex}"


def _batches(entries: Numbered) -> Iterator[Numbered]:
    for is_small, run in itertools.groupby(entries, lambda each: each[1].size <= _SMALL_BYTES):
        while batch := list(itertools.islice(run, _SMALL_FILES_PER_READ if is_small else 1)):
            yield batch
