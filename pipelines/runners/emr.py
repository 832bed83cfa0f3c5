"""Amazon EMR: one cluster for the whole chain, started when the first job needs it."""

import contextlib
import io
import logging
import re
from collections.abc import Iterator
from typing import Any

from mrjob.emr import EMRJobRunner

from mrlink.mr_jobs.core.errors import InputError, RunError
from mrlink.pipelines.runners.cluster import Cluster
from mrlink.pipelines.runners.filesystems import S3Files
from mrlink.pipelines.runners.shipping import LIBRARIES_NAME, pinned_libraries

_PYTHON = "python3.11"  # EMR 7's python3 is 3.9, which numba has left behind
_IDLE_MINUTES = 15
_MANAGED_POLICY_TAG = {"Key": "for-use-with-amazon-emr-managed-policies", "Value": "true"}  # needed at creation


class _EMRRunner(EMRJobRunner):
    @classmethod
    def _default_opts(cls) -> dict[str, Any]:
        """mrjob.conf can change any of these."""
        return super()._default_opts() | {
            "image_version": "7.12.0",
            "applications": ["Hadoop"],
            "python_bin": [_PYTHON],
            "check_cluster_every": 10,
            "cloud_fs_sync_secs": 0,  # S3 has been consistent since 2020
            "max_mins_idle": _IDLE_MINUTES,
            "extra_cluster_params": {
                "AutoTerminationPolicy": {"IdleTimeout": _IDLE_MINUTES * 60},
                "Tags": [_MANAGED_POLICY_TAG],
            },
        }

    def _add_tags(self, tags: dict[str, str], cluster_id: str) -> None:
        self._cluster_id = cluster_id  # mrjob would lose a new cluster if tagging it failed or was interrupted
        super()._add_tags(tags, cluster_id)


class EMR(Cluster):
    MRJOB_RUNNER = _EMRRunner
    NODE_MEGABYTES = 12288  # of an m5.xlarge, mrjob's default
    task_hadoop = ["hadoop"]  # noqa: RUF012

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        try:
            from boto3.exceptions import Boto3Error
            from botocore.exceptions import BotoCoreError, ClientError
        except ImportError:
            raise InputError('-r emr needs boto3; in a copy of mrlink\'s source, run: pip install ".[emr]"') from None
        self.read_conf()
        if not str(self.conf.get("cloud_tmp_dir")).startswith("s3://"):
            raise InputError("-r emr needs cloud_tmp_dir, an s3:// folder of yours, in the emr section of mrjob.conf")
        self.cluster_id = self.options.cluster_id or self.conf.get("cluster_id")
        self.starter = _EMRRunner(
            conf_paths=self.conf_paths, stdin=io.BytesIO(), label="mrlink", bootstrap=self._bootstrap(),
            bootstrap_mrjob=False, pool_clusters=False, local_tmp_dir=self.scratch,
        )  # fmt: skip
        try:
            self.files = S3Files(self.starter.fs.s3.make_s3_client())
            with self.work_folder(self.conf["cloud_tmp_dir"]), self._own_cluster_ends():
                yield
        except (Boto3Error, BotoCoreError, ClientError) as error:
            raise RunError(f"AWS refused a request: {error}") from error

    def _bootstrap(self) -> list[str]:
        commands = [f"sudo dnf install -y {_PYTHON} {_PYTHON}-pip"]
        if not any(archive.endswith(f"#{LIBRARIES_NAME}") for archive in self.conf.get("upload_archives") or ()):
            commands.append(f"sudo {_PYTHON} -m pip install {' '.join(pinned_libraries())}")
        return [] if self.conf.get("python_bin") else commands  # whoever names another Python also provides it

    @contextlib.contextmanager
    def _own_cluster_ends(self) -> Iterator[None]:
        try:
            yield
        finally:
            ours = None if self.conf.get("cluster_id") else self.starter.get_cluster_id()
            if ours:
                self.progress.say(f"Terminating the EMR cluster {ours}.")
                self.starter.make_emr_client().terminate_job_flows(JobFlowIds=[ours])
                self.starter.cleanup(["TMP"])

    def arguments(self, temporary: str) -> list[str]:
        if not self.cluster_id:
            self.cluster_id = self.starter.make_persistent_cluster()
            self.progress.say(f"Started the EMR cluster {self.cluster_id}.")
        # Reading logs without SSH makes mrjob wait ten minutes after each step. Tasks leave their errors on S3.
        return [
            *("--cluster-id", self.cluster_id, "--no-pool-clusters", "--no-read-logs"),
            *("--emr-action-on-failure", "CONTINUE"),
            *("--cloud-tmp-dir", f"{temporary}/", "--step-output-dir", f"{temporary}/steps"),
        ]

    def hear(self, record: logging.LogRecord) -> None:
        super().hear(record)
        if step := re.match(r"Waiting for Step (\d+) of", record.getMessage()):
            self.begin_step(int(step[1]) - 1)

    def stop_job(self) -> None:
        self.current.make_emr_client().cancel_steps(ClusterId=self.cluster_id, StepIds=self.current._step_ids[-1:])
