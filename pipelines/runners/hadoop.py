"""Hadoop Streaming on YARN."""

import contextlib
import logging
import re
import subprocess
from collections.abc import Iterator

from mrjob.fs.hadoop import HadoopFilesystem
from mrjob.hadoop import HadoopJobRunner, fully_qualify_hdfs_path

from mrlink.mr_jobs.core.errors import DISK_FULL
from mrlink.mr_jobs.core.storage import Storage
from mrlink.pipelines.runners.cluster import Cluster
from mrlink.pipelines.runners.filesystems import HadoopFiles


class Hadoop(Cluster):
    MRJOB_RUNNER = HadoopJobRunner
    NODE_MEGABYTES = 8192  # YARN's default limit

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        self.read_conf()
        self.storage = Storage(HadoopFilesystem(self.conf.get("hadoop_bin") or None).get_hadoop_bin())
        self.task_hadoop = self.storage.hadoop
        self.files = HadoopFiles(self.storage)
        self.job_id: str | None = None
        with self.work_folder(fully_qualify_hdfs_path(self.conf.get("hadoop_tmp_dir") or "tmp/mrjob")):
            yield

    def make_folder(self, uri: str) -> None:
        self.storage.fs("-mkdir", "-p", uri)

    def arguments(self, temporary: str) -> list[str]:
        return ["--hadoop-tmp-dir", temporary]

    def hear(self, record: logging.LogRecord) -> None:
        super().hear(record)
        text = record.getMessage()
        if started := re.search(r"Running job: (job_\w+)", text):
            self.job_id = started[1]
        elif shares := re.search(r"map (\d+)% reduce (\d+)%", text):
            self.progress.show((int(shares[1]) + int(shares[2])) / 200)
        elif "Job failed as tasks failed" in text or re.search(f"running beyond|{DISK_FULL}", text):
            self.logged_errors.append(text)

    def stop_job(self) -> None:
        if self.job_id:
            subprocess.run([*self.storage.hadoop, "job", "-kill", self.job_id], capture_output=True, timeout=60)
