"""Files by path or by URI. A cluster's files are reached through its own `hadoop fs`, which starts a JVM each time."""

import contextlib
import io
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from typing import IO, Any
from urllib.parse import quote

from mrlink.mr_jobs.core.errors import RunError, explain

PATHS_PER_COMMAND = 1000


def is_uri(path: str) -> bool:
    return re.match(r"[a-z][a-z0-9]+://", path) is not None


def split_uri(uri: str) -> tuple[str, str]:
    """The file system, such as hdfs://host:8020, and the path in it."""
    path = re.sub(r"^\w+:(//[^/]*)?", "", uri)
    return uri[: len(uri) - len(path)], path


def may_be_one_file(uri: str, other: str) -> bool:
    """Hadoop fills in a missing host or port when it tells a task which file it is given."""
    (system, path), (other_system, other_path) = split_uri(uri), split_uri(other)
    host, other_host = (re.sub(r"^\w+:/*|:\d+$", "", each).lower() for each in (system, other_system))
    return path == other_path and (host == other_host or not (host and other_host))


def literal(uri: str) -> str:
    """Hadoop reads every path as a glob."""
    return re.sub(r"[\\*?\[\]{},]", r"\\\g<0>", uri)


class _Portion(io.RawIOBase):
    """One file's bytes, in a stream that holds several files."""

    def __init__(self, stream: Any, size: int) -> None:
        self.stream, self.left = stream, size

    def readinto(self, buffer: Any) -> int:
        count = self.stream.readinto(memoryview(buffer)[: self.left])
        self.left -= count
        return count

    def readable(self) -> bool:
        return True

    def skip_the_rest(self) -> None:
        while self.read(1 << 20):
            pass


class Storage:
    def __init__(self, hadoop: Sequence[str] = ("hadoop",), user: str = "") -> None:
        """Without Kerberos, a task would act as its container's user, often yarn, who may not write to our folders."""
        self.hadoop, self.user = list(hadoop), user

    def fs(self, *args: str, missing_ok: bool = False) -> str:
        with self._start(args) as (process, output):
            text = output.read().decode(errors="replace")
            if problem := self._problem(process):
                if missing_ok and "No such file" in problem:
                    return ""
                command = next(word for word in args if not word.startswith("-D"))
                raise explain(OSError(f"hadoop fs {command} failed: {problem}"))
            return text

    def open(self, path: str) -> contextlib.AbstractContextManager[IO[bytes]]:
        return self._joined([path]) if is_uri(path) else open(path, "rb")

    def open_each(self, files: Sequence[tuple[str, int]]) -> Iterator[IO[bytes]]:
        """Files by URI and size, one after the other and through few JVMs. Each passes by whole, read or not."""
        for at in range(0, len(files), PATHS_PER_COMMAND):
            paths, sizes = zip(*files[at : at + PATHS_PER_COMMAND])
            with self._joined(paths) as stream:
                missing = 0
                for size in sizes:
                    with io.BufferedReader(portion := _Portion(stream, size)) as file:
                        yield file
                        portion.skip_the_rest()
                    missing += portion.left
                if missing or stream.read(1):
                    raise RunError(f"{paths[0]} or a file read with it has changed its size; run again")

    @contextlib.contextmanager
    def _joined(self, uris: Sequence[str]) -> Iterator[IO[bytes]]:
        with self._start(("-cat", *map(literal, uris))) as (process, output):
            try:
                yield output
            finally:
                # A stream that ended early must not pass for a short file.
                if not output.closed and not output.read(1) and (problem := self._problem(process)):
                    raise RunError(f"cannot read {uris[0]}{' and the files with it' * (len(uris) > 1)}: {problem}")

    def put(self, path: str, uri: str) -> None:
        """Copy a local file or folder to a URI whose parent exists, or into a folder that exists."""
        self.fs("-put", "-f", "file://" + quote(path), literal(uri))

    @contextlib.contextmanager
    def _start(self, args: Sequence[str]) -> Iterator[tuple[tuple[subprocess.Popen[bytes], IO[bytes]], IO[bytes]]]:
        environment = os.environ | ({"HADOOP_USER_NAME": self.user} if self.user else {})
        with tempfile.TemporaryFile() as log:
            try:
                process = subprocess.Popen(
                    [*self.hadoop, "fs", *args],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    env=environment,
                )
            except FileNotFoundError:
                setting = "mrlink.node.hadoop.bin" if self.user else "hadoop_bin"
                raise RunError(f"cannot run {self.hadoop[0]}; set {setting} in mrjob.conf") from None
            with process:
                assert process.stdout
                try:
                    yield (process, log), process.stdout
                finally:
                    process.kill()

    @staticmethod
    def _problem(started: tuple[subprocess.Popen[bytes], IO[bytes]]) -> str | None:
        process, log = started
        if not process.wait():
            return None
        log.seek(0)
        lines = [line for line in log.read().decode(errors="replace").splitlines() if line and line[0] != "\t"]
        own = [line for line in lines if re.match(r"-?\w+: ", line)]  # such as "put: ...", among lines of its log
        return (own or lines or [f"exit status {process.returncode}"])[-1]
