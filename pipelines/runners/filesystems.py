"""The few things that the driver does with files, on local disks and on a cluster."""

import contextlib
import glob
import hashlib
import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from typing import IO, Any, NamedTuple

from mrlink.mr_jobs.core.checksum import checksum
from mrlink.mr_jobs.core.storage import Storage, literal
from mrlink.mr_jobs.core.threads import available_cores, in_threads

_PATHS_PER_COMMAND = 500


class Entry(NamedTuple):
    path: str
    size: int
    stamp: str  # changes when the file does


Entries = list[Entry]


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

    def read_all(self, folder: str, prefix: str) -> str:
        """The text of the folder's files whose names begin so."""
        texts = []
        for path in sorted(glob.glob(f"{glob.escape(folder)}/{prefix}*")):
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

    def move_parts(self, source: str, folder: str) -> None:
        """Make the files in source, but for summaries, the contents of a folder that is empty or missing."""
        raise NotImplementedError


def _raise(error: OSError) -> None:
    raise error


class HadoopFiles(Files):
    def __init__(self, storage: Storage) -> None:
        self.storage = storage

    def list(self, path: str) -> Entries:
        lines = self.storage.fs("-ls", "-R", literal(path), missing_ok=True).splitlines()
        rows = [line.split(None, 7) for line in lines if line.startswith("-")]
        return sorted(Entry(row[7], int(row[4]), f"{row[5]} {row[6]}") for row in rows)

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
        batches = (paths[at : at + _PATHS_PER_COMMAND] for at in range(0, len(paths), _PATHS_PER_COMMAND))
        return [line for batch in batches for line in self.storage.fs(*command, *batch).splitlines()]

    def open(self, path: str) -> contextlib.AbstractContextManager[IO[bytes]]:
        return self.storage.open(path)

    def read_all(self, folder: str, prefix: str) -> str:
        return self.storage.fs("-cat", f"{literal(folder)}/{prefix}*", missing_ok=True)

    def put(self, local: str, path: str) -> None:
        self.storage.put(local, path)

    def remove(self, *folders: str) -> None:
        if folders:
            self.storage.fs("-rm", "-r", "-f", "-skipTrash", *map(literal, folders))

    def move_parts(self, source: str, folder: str) -> None:
        self.storage.fs("-rm", "-f", "-skipTrash", f"{literal(source)}/summary-*")
        self.storage.fs("-touchz", f"{literal(source)}/_SUCCESS")
        self.storage.fs("-mkdir", "-p", folder)
        self.storage.fs("-rmdir", literal(folder))  # refuses if someone has filled it meanwhile
        self.storage.fs("-mv", literal(source), literal(folder))


class S3Files(Files):
    def __init__(self, client: Any) -> None:
        self.client = client

    @staticmethod
    def _address(uri: str) -> dict[str, str]:
        bucket, _, key = uri.split("://", 1)[1].partition("/")
        return {"Bucket": bucket, "Key": key}

    def list(self, path: str) -> Entries:
        bucket, key = self._address(path.rstrip("/")).values()
        try:
            pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=key)
            objects = [each for page in pages for each in page.get("Contents", [])]
        except self.client.exceptions.NoSuchBucket:
            return []
        inside = [each for each in objects if not key or f"{each['Key']}/".startswith(f"{key}/")]
        return [
            Entry(f"s3://{bucket}/{each['Key']}", each["Size"], each["ETag"])
            for each in inside
            if not each["Key"].endswith(("/", "_$folder$"))
        ]

    def _checksums(self, entries: Entries) -> Sequence[Any]:
        return [entry.stamp for entry in entries]  # ETags

    @contextlib.contextmanager
    def open(self, path: str) -> Iterator[IO[bytes]]:
        with contextlib.closing(self.client.get_object(**self._address(path))["Body"]) as body:
            yield body

    def read_all(self, folder: str, prefix: str) -> str:
        paths = [entry.path for entry in self.list(folder) if entry.path.startswith(f"{folder}/{prefix}")]
        return "".join(
            self.client.get_object(**self._address(path))["Body"].read().decode(errors="replace") for path in paths
        )

    def put(self, local: str, path: str) -> None:
        for entry in Files().list(local):
            self.client.upload_file(entry.path, **self._address(path + entry.path.removeprefix(local)))

    def remove(self, *folders: str) -> None:
        for folder in folders:
            bucket, key = self._address(folder).values()
            for page in self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=f"{key}/"):
                if keys := [{"Key": each["Key"]} for each in page.get("Contents", [])]:
                    self.client.delete_objects(Bucket=bucket, Delete={"Objects": keys})

    def move_parts(self, source: str, folder: str) -> None:
        """S3 cannot rename. The parts are copied inside it, and _SUCCESS comes last."""
        written = []
        try:
            for entry in self.list(source):
                if (name := entry.path.rpartition("/")[2]).partition("-")[0] != "summary":
                    written.append(self._address(f"{folder}/{name}"))
                    self.client.copy(self._address(entry.path), **written[-1])
            self.client.put_object(Body=b"", **self._address(f"{folder}/_SUCCESS"))
        except BaseException:
            for address in written:
                self.client.delete_object(**address)
            raise
