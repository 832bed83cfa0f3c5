"""mrjob's EMR runner, with our defaults, and with requests that outlast an outage."""

from typing import Any

from mrjob.emr import EMRJobRunner
from mrjob.parse import is_uri
from mrjob.retry import RetryWrapper

PYTHON = "python3.11"  # EMR 7's python3 is 3.9, which numba has left behind
_IDLE_MINUTES = 15
_MANAGED_POLICY_TAG = {"Key": "for-use-with-amazon-emr-managed-policies", "Value": "true"}  # needed at creation
_TRIES, _LONGEST_PAUSE = 20, 60  # about a quarter of an hour


def _is_throttled(error: Exception) -> bool:
    code = (getattr(error, "response", None) or {}).get("Error", {}).get("Code", "")
    return "Throttl" in code or code in ("SlowDown", "RequestLimitExceeded")


def _is_an_outage(error: Exception) -> bool:
    from botocore.exceptions import ClientError, ConnectionError, HTTPClientError

    if isinstance(error, ClientError):
        return error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0) >= 500
    return isinstance(error, ConnectionError | HTTPClientError)


class PatientRunner(EMRJobRunner):
    @classmethod
    def _default_opts(cls) -> dict[str, Any]:
        """mrjob.conf can change any of these."""
        return super()._default_opts() | {
            "image_version": "7.12.0",
            "applications": ["Hadoop"],
            "python_bin": [PYTHON],
            "check_cluster_every": 10,
            "cloud_fs_sync_secs": 0,  # S3 has been consistent since 2020
            "max_mins_idle": _IDLE_MINUTES,
            "extra_cluster_params": {
                "AutoTerminationPolicy": {"IdleTimeout": _IDLE_MINUTES * 60},
                "Tags": [_MANAGED_POLICY_TAG],
            },
        }

    def client(self, service: str, patient: bool = True) -> Any:
        import boto3

        keys = {name: self._opts[name] for name in ("aws_access_key_id", "aws_secret_access_key", "aws_session_token")}
        endpoint = self._opts[f"{service}_endpoint"]
        endpoint = endpoint and (endpoint if is_uri(endpoint) else f"https://{endpoint}")
        return RetryWrapper(
            boto3.client(service, region_name=self._opts["region"], endpoint_url=endpoint, **keys),
            self._will_pass,
            backoff=max(self._opts["check_cluster_every"], 0.01),
            max_tries=_TRIES if patient else 1,
            max_backoff=_LONGEST_PAUSE,
            unwrap_methods={"get_paginator"},
        )

    def _will_pass(self, error: Exception) -> bool:
        """Before there is a cluster, nothing is lost by giving up, and a wrong address is likelier than an outage."""
        return _is_throttled(error) or (bool(self._cluster_id) and _is_an_outage(error))

    def make_emr_client(self) -> Any:
        return self.client("emr")

    def _add_tags(self, tags: dict[str, str], cluster_id: str) -> None:
        self._cluster_id = cluster_id  # mrjob would lose a new cluster if tagging it failed or was interrupted
        super()._add_tags(tags, cluster_id)

    # A request whose answer was lost is sent again, and EMR then carries it out twice. Names tell the twins.

    def clusters_started(self) -> list[str]:
        pages = self.make_emr_client().get_paginator("list_clusters")
        alive = pages.paginate(ClusterStates=["STARTING", "BOOTSTRAPPING", "RUNNING", "WAITING"])
        return [each["Id"] for page in alive for each in page["Clusters"] if each["Name"] == self.get_job_key()]

    def steps_added(self, name: str = "") -> list[dict[str, Any]]:
        """The oldest first. Only the cluster's latest steps are looked at."""
        latest = self.make_emr_client().list_steps(ClusterId=self._cluster_id)["Steps"]
        return [step for step in reversed(latest) if step["Name"].startswith(name or self.get_job_key())]

    def _add_steps_to_cluster(self, steps: list[dict[str, Any]]) -> None:
        super()._add_steps_to_cluster(steps)
        for at, step in enumerate(steps, len(self._step_ids) - len(steps)):
            if len(twins := [each["Id"] for each in self.steps_added(step["Name"])]) > 1:
                self._step_ids[at] = twins[0]
                self.make_emr_client().cancel_steps(ClusterId=self._cluster_id, StepIds=twins[1:])
