"""The driver's work with files on S3, for EMR, where it has no `hadoop fs`."""

import contextlib
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any

from mrlink.mr_jobs.core.errors import InputError
from mrlink.mr_jobs.core.storage import split_uri
from mrlink.mr_jobs.core.threads import in_threads
from mrlink.pipelines.runners.filesystems import READS_AT_ONCE, Entries, Entry, Files, Numbered, Result


def _address(uri: str) -> dict[str, str]:
    bucket, _, key = uri.split("://", 1)[1].partition("/")
    return {"Bucket": bucket, "Key": key}


class S3Files(Files):
    def __init__(self, client: Any) -> None:
        self.client = client

    def _pages(self, prefix: str) -> Iterator[Sequence[dict[str, Any]]]:
        bucket, key = _address(prefix).values()
        with contextlib.suppress(self.client.exceptions.NoSuchBucket):
            for page in self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=key):
                yield page.get("Contents", [])

    def _starting_with(self, prefix: str) -> Entries:
        """Their paths keep the prefix's own scheme, which may be s3a."""
        return [
            Entry(f"{split_uri(prefix)[0]}/{each['Key']}", each["Size"], each["ETag"])
            for page in self._pages(prefix)
            for each in page
            if not each["Key"].endswith(("/", "_$folder$"))
        ]

    def list(self, path: str) -> Entries:
        path = path.rstrip("/")
        return [entry for entry in self._starting_with(path) if f"{entry.path}/".startswith(f"{path}/")]

    def _checksums(self, entries: Entries) -> Sequence[Any]:
        return [entry.stamp for entry in entries]  # ETags

    @contextlib.contextmanager
    def open(self, path: str) -> Iterator[IO[bytes]]:
        with contextlib.closing(self.client.get_object(**_address(path))["Body"]) as body:
            yield body

    def read_each(self, entries: Numbered, read: Callable[[int, IO[bytes]], Result]) -> Iterator[Result]:
        return in_threads(lambda each: next(Files.read_each(self, [each], read)), entries, READS_AT_ONCE)

    def read_all(self, prefix: str) -> str:
        entries = tuple(enumerate(self._starting_with(prefix)))
        return "".join(self.read_each(entries, lambda _, file: file.read().decode(errors="replace")))

    def put(self, local: str, path: str) -> None:
        for entry in Files().list(local):
            self.client.upload_file(entry.path, **_address(path + entry.path.removeprefix(local)))

    def remove(self, *folders: str) -> None:
        for folder in folders:
            for page in filter(None, self._pages(f"{folder}/")):
                keys = [{"Key": each["Key"]} for each in page]
                self.client.delete_objects(Bucket=_address(folder)["Bucket"], Delete={"Objects": keys})

    def move_folder(self, source: str, folder: str) -> None:
        """S3 cannot rename. The files are copied inside it, and _SUCCESS comes last."""
        if self.list(folder):
            raise InputError(f"{folder} is no longer an empty folder")
        written = []
        try:
            for entry in sorted(self.list(source), key=lambda entry: entry.path.endswith("/_SUCCESS")):
                written.append(_address(folder + entry.path.removeprefix(source)))
                self.client.copy(_address(entry.path), **written[-1])
            self.client.put_object(Body=b"", **_address(f"{folder}/_SUCCESS"))
        except BaseException:
            with contextlib.suppress(Exception):  # the first error says more
                for address in written:
                    self.client.delete_object(**address)
            raise

    def draft_for(self, folder: str) -> str:
        return f"{folder}/.mrlink-{uuid.uuid4().hex}"
