"""Hadoop Streaming on YARN."""

import contextlib
import io
import logging
import os
import re
import subprocess
from collections.abc import Iterator

from mrjob.hadoop import HadoopJobRunner
from mrjob.step import StepFailedException

from mrlink.mr_jobs.core.errors import DISK_FULL, InputError, RunError
from mrlink.mr_jobs.core.lazy import lazy
from mrlink.mr_jobs.core.storage import Storage, is_uri, split_uri
from mrlink.pipelines.runners.cluster import Cluster
from mrlink.pipelines.runners.containers import Containers
from mrlink.pipelines.runners.hadoop_files import HadoopFiles

_NODE_MEGABYTES = 8192  # YARN's default limit
_TOO_LARGE = r"more than the supported max container|Invalid resource request"
_CAUSES = rf"{_TOO_LARGE}|running .*beyond|Permission denied|Failed to submit|{DISK_FULL}"


class _HadoopRunner(HadoopJobRunner):
    """mrjob starts a JVM to learn the version, and others to upload each file that Hadoop can ship by itself."""

    def get_hadoop_version(self) -> str:
        return "3.0.0"  # it only tells the names of YARN's settings from those of Hadoop 1

    def _wd_mirror(self) -> str:
        return os.path.join(self._get_local_tmp_dir(), "shipped")

    def _dest_in_wd_mirror(self, path: str, name: str) -> str | None:
        return None if is_uri(path) else os.path.join(self._wd_mirror(), name)

    def _upload_local_files(self) -> None:
        self._copy_files_to_wd_mirror()


class Hadoop(Cluster):
    MRJOB_RUNNER = _HadoopRunner

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        self.read_conf()
        self.containers = Containers.of(self.own_jobconf, _NODE_MEGABYTES, self.options.threads)
        self._finder = _HadoopRunner(conf_paths=self.conf_paths, stdin=io.BytesIO())
        self.storage = Storage(self._finder.get_hadoop_bin())
        self.task_hadoop, self.task_python = self.storage.hadoop, self._finder._task_python_bin()
        self.files = files = HadoopFiles(self.storage)
        self.job_id: str | None = None
        if is_uri(output := self.options.output or "") and not split_uri(output)[1].strip("/"):
            raise InputError(f"{output} is the top of a file system; give a folder in it")
        temporary_root = self.conf.get("hadoop_tmp_dir") or "tmp/mrjob"
        if not is_uri(self.options.work_dir or "") and not is_uri(temporary_root := files.qualified(temporary_root)):
            raise InputError(
                f"Hadoop would keep the work in {temporary_root}, where no other node finds it; "
                "set HADOOP_CONF_DIR to your cluster's settings, or hadoop_tmp_dir in mrjob.conf to a URI"
            )
        with self.work_folder(temporary_root):
            yield

    @lazy
    def streaming_jar(self) -> str:
        if jar := self._finder.get_hadoop_streaming_jar():
            return jar
        raise InputError("cannot find Hadoop's streaming jar; set hadoop_streaming_jar in mrjob.conf")

    def make_folder(self, uri: str) -> None:
        if self.options.work_dir:
            self.storage.fs("-mkdir", "-p", self.options.work_dir)
        self.storage.fs("-Dfs.permissions.umask-mode=077", "-mkdir", "-p", uri)  # it will hold a copy of the links

    def arguments(self, temporary: str) -> list[str]:
        self.job_id = None
        return ["--hadoop-tmp-dir", temporary, "--hadoop-streaming-jar", self.streaming_jar]

    def hear(self, record: logging.LogRecord) -> None:
        super().hear(record)
        text = record.getMessage()
        if started := re.search(r"job: (job_\w+)", text):
            self.job_id = started[1]
        elif shares := re.search(r"map (\d+)% reduce (\d+)%", text):
            self.progress.show((int(shares[1]) + int(shares[2])) / 200)
        elif re.search(f"{_CAUSES}|failed with state", text):
            self.logged_errors.append(text)

    def cause_of(self, error: Exception) -> str:
        lines = [line.strip() for text in self.logged_errors for line in text.splitlines()]
        if named := [line for line in lines if re.search(_CAUSES, line) and not re.search(DISK_FULL, line)]:
            remedy = "; set mrlink.node.memory.mb and mrlink.node.cores in mrjob.conf to what YARN grants"
            return named[0] + remedy * bool(re.search(_TOO_LARGE, named[0]))
        if isinstance(error, StepFailedException):  # its text is the whole command line
            endings = [line for line in lines if "failed with state" in line]
            error = RunError(endings[-1] if endings else "Hadoop gave no reason")
        return f"{super().cause_of(error)}. No task left an error of its own; run `mrlink check -r hadoop`"

    def stop_job(self) -> None:
        if self.job_id:
            command = [*self.storage.hadoop, "job", "-kill", self.job_id]
            subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=60, check=True)
