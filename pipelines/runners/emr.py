"""Amazon EMR: one cluster for the whole chain, started when the first job needs it."""

import contextlib
import io
import logging
import re
import shlex
import time
import uuid
from collections.abc import Iterator

from mrjob.parse import is_s3_uri

from mrlink.mr_jobs.core.errors import InputError, RunError, explain
from mrlink.mr_jobs.core.storage import is_uri
from mrlink.pipelines.runners.cluster import Cluster
from mrlink.pipelines.runners.emr_layout import Layout
from mrlink.pipelines.runners.emr_requests import PYTHON, PatientRunner
from mrlink.pipelines.runners.s3_files import S3Files
from mrlink.pipelines.runners.shipping import LIBRARIES_NAME, pinned_libraries

_STOP_SECONDS = 120
_UNFINISHED = ("PENDING", "RUNNING")
_SET_UP = "check the roles, the subnet and the instances in mrjob.conf against docs/emr.md"
_REMEDIES = {
    "BOOTSTRAP_FAILURE": "if the subnet cannot reach PyPI, use `mrlink pack`, and see the bootstrap-actions logs",
    "VALIDATION_ERROR": _SET_UP,
}


class EMR(Cluster):
    MRJOB_RUNNER = PatientRunner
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
        self.is_users_cluster = bool(self.cluster_id)
        self.tag = f"mrlink-{uuid.uuid4().hex[:12]}"  # of our cluster, and of our jobs in YARN
        self.starter = PatientRunner(
            conf_paths=self.conf_paths, stdin=io.BytesIO(), label=self.tag, bootstrap=self._bootstrap(),
            bootstrap_mrjob=False, pool_clusters=False, local_tmp_dir=self.scratch, cluster_id=self.cluster_id,
        )  # fmt: skip
        self.task_python = self.starter._task_python_bin()
        groups = [] if self.is_users_cluster or self.conf.get("instance_fleets") else self.starter._instance_groups()
        self.containers = Layout.of(groups, self.own_jobconf).containers(self.options.threads)
        try:
            self.files = S3Files(self.starter.client("s3"))
            with self.work_folder(self.conf["cloud_tmp_dir"]), contextlib.ExitStack() as self._at_the_end:
                yield
        except (Boto3Error, BotoCoreError, ClientError) as error:
            raise RunError(f"a request to AWS failed: {error}") from error

    def check_reach(self, path: str) -> None:
        if is_uri(path) and not is_s3_uri(path):
            raise InputError(f"{path}: -r emr reaches only S3; copy it there, or run -r hadoop on the cluster itself")

    def _bootstrap(self) -> list[str]:
        commands = [f"sudo dnf install -y {PYTHON} {PYTHON}-pip"]
        if not any(archive.endswith(f"#{LIBRARIES_NAME}") for archive in self.conf.get("upload_archives") or ()):
            commands.append(f"sudo {PYTHON} -m pip install {shlex.join(pinned_libraries())}")
        return [] if self.conf.get("python_bin") else commands  # whoever names another Python also provides it

    def _start_cluster(self) -> None:
        self._at_the_end.callback(self._end_cluster)
        self.cluster_id = self.starter.make_persistent_cluster()
        self.progress.say(f"Started the EMR cluster {self.cluster_id}.")

    def _end_cluster(self) -> None:
        ours = set(filter(None, [self.starter.get_cluster_id()]))
        with contextlib.suppress(Exception):  # the one that we know of must end in any case
            ours.update(self.starter.clusters_started())
        try:
            if ours:
                self.progress.say(f"Terminating the EMR cluster {', '.join(sorted(ours))}.")
                self.starter.make_emr_client().terminate_job_flows(JobFlowIds=sorted(ours))
        except Exception as error:
            self.progress.warn_now(f"The EMR cluster runs on until it has been idle for a while: {explain(error)}")
        self.starter.cleanup(["TMP"])

    def arguments(self, temporary: str) -> list[str]:
        if not self.cluster_id:
            self._start_cluster()
        assert self.cluster_id
        # Reading logs without SSH makes mrjob wait ten minutes after each step. Tasks leave their errors on S3.
        return [
            *("--cluster-id", self.cluster_id, "--no-pool-clusters", "--no-read-logs"),
            *("--emr-action-on-failure", "CONTINUE"),
            *("--cloud-tmp-dir", f"{temporary}/", "--step-output-dir", f"{temporary}/steps"),
            *self.added_to("mapreduce.job.tags", [self.tag]),
        ]

    def hear(self, record: logging.LogRecord) -> None:
        super().hear(record)
        text = record.getMessage()
        if step := re.match(r"Waiting for Step (\d+) of", text):
            self.begin_step(int(step[1]) - 1)
        elif trouble := re.match(r"Got retriable error: \w+\(.(.*).\)$", text):
            self.progress.say(f"Waiting for AWS: {trouble[1]}")

    def cause_of(self, error: Exception) -> str:
        """AWS's own reason, which it keeps with the cluster or with the step."""
        with contextlib.suppress(Exception):
            client = self.current.client("emr", patient=False)
            cluster = client.describe_cluster(ClusterId=self.cluster_id)["Cluster"]
            logs = (
                f"Its logs are in {cluster['LogUri']}{self.cluster_id}/" if cluster.get("LogUri") else "It has no logs"
            )
            if cluster["Status"]["State"].startswith("TERMINAT"):
                reason = cluster["Status"].get("StateChangeReason", {})
                remedy = _REMEDIES.get(reason.get("Code"), "start the run again")
                return f"EMR ended the cluster {self.cluster_id}: {reason.get('Message')}; {remedy}. {logs}"
            status = client.describe_step(ClusterId=self.cluster_id, StepId=self.current._step_ids[-1])["Step"][
                "Status"
            ]
            if status["State"] not in (*_UNFINISHED, "COMPLETED"):
                said = [*status.get("FailureDetails", {}).values(), status.get("StateChangeReason", {}).get("Message")]
                reason = "; ".join(filter(None, said)) or "it gives no reason"
                return f"EMR reports the step as {status['State']}: {reason}. Run `mrlink check -r emr`. {logs}"
        return str(explain(error))

    def stop_job(self) -> None:
        """Cancelling a step ends only the process that submitted its job, so another step kills that job in YARN."""
        if not self.is_users_cluster:
            return  # it is about to be terminated
        client = self.current.make_emr_client()
        if steps := [step["Id"] for step in self.current.steps_added() if step["Status"]["State"] in _UNFINISHED]:
            client.cancel_steps(ClusterId=self.cluster_id, StepIds=steps)
        listed = f"yarn application -list -appTags {self.tag} | grep -o '^ *application_[0-9_]*'"
        kill = {"Jar": "command-runner.jar", "Args": ["bash", "-c", f"{listed} | xargs -r -n 1 yarn application -kill"]}
        step = {"Name": f"{self.tag}: stop", "ActionOnFailure": "CONTINUE", "HadoopJarStep": kill}
        [step_id] = client.add_job_flow_steps(JobFlowId=self.cluster_id, Steps=[step])["StepIds"]
        self.progress.say("Stopping the job on the cluster.")
        deadline = time.monotonic() + _STOP_SECONDS
        while client.describe_step(ClusterId=self.cluster_id, StepId=step_id)["Step"]["Status"]["State"] in _UNFINISHED:
            if time.monotonic() > deadline:
                raise RunError(f"the step {step_id}, which does that, has not had its turn yet")
            time.sleep(self.current._opts["check_cluster_every"])
