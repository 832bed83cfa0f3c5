"""Files by path or by URI. A cluster's files are reached through its own `hadoop fs`."""

import contextlib
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from typing import IO
from urllib.parse import quote

from mrlink.mr_jobs.core.errors import RunError, explain


def is_uri(path: str) -> bool:
    return re.match(r"[a-z][a-z0-9]+://", path) is not None


def below_host(uri: str) -> str:
    return re.sub(r"^\w+:(//[^/]*)?", "", uri)


def literal(uri: str) -> str:
    """Hadoop reads every path as a glob."""
    return re.sub(r"[\\*?\[\]{},]", r"\\\g<0>", uri)


class Storage:
    def __init__(self, hadoop: Sequence[str] = ("hadoop",)) -> None:
        self.hadoop = list(hadoop)

    def fs(self, *args: str, missing_ok: bool = False) -> str:
        with self._start(args) as (process, output):
            text = output.read().decode(errors="replace")
            if problem := self._problem(process):
                if missing_ok and "No such file" in problem:
                    return ""
                raise explain(OSError(f"hadoop fs {args[0]} failed: {problem}"))
            return text

    @contextlib.contextmanager
    def open(self, path: str) -> Iterator[IO[bytes]]:
        if not is_uri(path):
            with open(path, "rb") as file:
                yield file
            return
        with self._start(("-cat", literal(path))) as (process, output):
            try:
                yield output
            finally:
                # A stream that ended early must not pass for a short file.
                if not output.closed and not output.read(1) and (problem := self._problem(process)):
                    raise RunError(f"cannot read {path}: {problem}")

    def put(self, path: str, uri: str) -> None:
        """Copy a local file or folder to a URI whose parent exists."""
        self.fs("-put", "-f", "file://" + quote(path), literal(uri))

    @contextlib.contextmanager
    def _start(self, args: Sequence[str]) -> Iterator[tuple[tuple[subprocess.Popen[bytes], IO[bytes]], IO[bytes]]]:
        with tempfile.TemporaryFile() as log:
            try:
                process = subprocess.Popen(
                    [*self.hadoop, "fs", *args], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log
                )
            except FileNotFoundError:
                raise RunError(f"cannot run {self.hadoop[0]}; set hadoop_bin in mrjob.conf") from None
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
        return lines[-1] if lines else f"exit status {process.returncode}"
