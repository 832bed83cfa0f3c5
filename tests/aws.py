"""moto's EMR and S3 on loopback, behind a gate that is as strict as the service and can play back its faults.

moto runs no step, so a thread here carries them out.
"""

import collections
import contextlib
import json
import logging
import re
import socket
import threading
from pathlib import Path

import boto3
import yaml
from moto.core import DEFAULT_ACCOUNT_ID
from moto.emr.models import emr_backends
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, MotoRequestHandler, create_backend_app
from moto.s3.models import s3_backends
from werkzeug import Request, Response
from werkzeug.serving import make_server

from tests.helpers import ROOT, write

_STEP_CHARACTERS = 10_240  # the model states this one only in its prose


def breaches(value, shape, place):
    """Of the API model's limits. boto3 itself checks only types and minimums."""
    limits, kind = shape.metadata, shape.type_name
    if kind == "structure":
        if shape.name == "HadoopJarStepConfig" and len("".join([value["Jar"], *value["Args"]])) > _STEP_CHARACTERS:
            yield f"{place} has more than {_STEP_CHARACTERS} characters"
        for name, member in value.items():
            yield from breaches(member, shape.members[name], f"{place}.{name}")
        return
    if kind == "list":
        for member in value:
            yield from breaches(member, shape.member, place)
    size = len(value) if kind in ("list", "map", "string") else value
    if size > limits.get("max", size):
        yield f"{place} is above its limit of {limits['max']}"
    if value not in limits.get("enum", [value]):
        yield f"{place} must be one of {limits['enum']}"
    # The model's patterns are Java's, which spells the characters beyond 16 bits as pairs.
    pattern = limits.get("pattern", "").replace(r"\uD800\uDC00-\uDBFF\uDFFF", r"\U00010000-\U0010FFFF")
    if pattern and not re.fullmatch(pattern, value):
        yield f"{place} must match {limits['pattern']}"


def _error(code, message, status=400):
    return Response(json.dumps({"__type": code, "message": message}), status)


class AWS:
    def __init__(self):
        self.moto = DomainDispatcherApplication(create_backend_app)
        self.carry_out = None  # takes a step's arguments, and returns whether it succeeded; None leaves steps running
        self.requests = []  # to EMR: the operation's name, and its parameters
        self.refused = []  # breaches of the API's limits
        self.faults = collections.defaultdict(list)  # for an operation's next requests: throttle, 500, drop, or lose
        self.roles = {"EMR_DefaultRole_V2", "EMR_EC2_DefaultRole"}
        self.bootstrap_fails = False
        self.read_only = ()  # prefixes of S3 paths
        self._endings = {}

    def connect(self, endpoint):
        self.endpoint = endpoint
        self.s3, self.emr = (boto3.client(name, endpoint_url=endpoint) for name in ("s3", "emr"))
        self.s3.create_bucket(Bucket="bucket")

    def configure(self, **changes):
        """The project's own mrjob.conf, edited as a user would."""
        settings = yaml.safe_load((ROOT / "mrjob.conf").read_text())["runners"]["emr"]
        settings |= {"cloud_tmp_dir": "s3://bucket/tmp/", "check_cluster_every": 0.1}
        settings |= {f"{name}_endpoint": self.endpoint for name in ("s3", "emr", "iam", "ec2")}
        write(Path("mrjob.conf"), yaml.safe_dump({"runners": {"emr": settings | changes}}))

    @property
    def clusters(self):
        return [
            cluster
            for backend in list(emr_backends[DEFAULT_ACCOUNT_ID].values())
            for cluster in list(backend.clusters.values())
        ]

    def users_cluster(self):
        instances = {"InstanceCount": 2, "MasterInstanceType": "m5.xlarge", "SlaveInstanceType": "m5.xlarge"}
        return self.emr.run_job_flow(
            Name="mine",
            ReleaseLabel="emr-7.12.0",
            Instances=instances | {"KeepJobFlowAliveWhenNoSteps": True},
            Applications=[{"Name": "Hadoop", "Version": "3.4.1"}],
            JobFlowRole="EMR_EC2_DefaultRole",
            ServiceRole="EMR_DefaultRole_V2",
        )["JobFlowId"]

    def objects(self, prefix, bucket="bucket"):
        keys = [each["Key"] for each in self.s3.list_objects_v2(Bucket=bucket, Prefix=prefix).get("Contents", [])]
        return {key: self.s3.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys}

    def __call__(self, environ, start_response):
        request = Request(environ)
        if operation := request.headers.get("X-Amz-Target", "").partition("ElasticMapReduce.")[2]:
            return self._with_faults(operation, request)(environ, start_response)
        if request.method == "PUT" and request.path.startswith(self.read_only):
            request.get_data()
            denied = "<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>"
            return Response(denied, 403)(environ, start_response)
        return self.moto(environ, start_response)

    def _with_faults(self, operation, request):
        body = request.get_data()
        fault = self.faults[operation].pop(0) if self.faults[operation] else None
        if fault == "throttle":
            return _error("ThrottlingException", "Rate exceeded")
        if fault == 500:
            return _error("InternalServerError", "Internal error", 500)
        response = Response() if fault == "drop" else self._answer(operation, request, body)
        if fault:  # a lost answer is to a request that was carried out
            request.environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
        return response

    def _answer(self, operation, request, body):
        asked = json.loads(body)
        self.requests.append((operation, asked))
        if found := list(
            breaches(asked, self.emr.meta.service_model.operation_model(operation).input_shape, operation)
        ):
            self.refused += found
            return _error("ValidationException", found[0])
        cluster = {each.id: each for each in self.clusters}.get(asked.get("ClusterId") or asked.get("JobFlowId"))
        if operation == "RunJobFlow" and asked["JobFlowRole"] not in self.roles:
            return _error("ValidationException", f"Invalid InstanceProfile: {asked['JobFlowRole']}.")
        if operation == "AddJobFlowSteps" and cluster.state.startswith("TERMINAT"):
            return _error("ValidationException", "A job flow that is shutting down or terminated may not be modified.")
        if operation == "CancelSteps":  # which moto lacks
            for step in cluster.steps:
                step.state = "CANCELLED" if step.id in asked["StepIds"] else step.state
            return Response("{}")
        passed_on = Request.from_values(
            request.path, request.host_url, method="POST", headers=request.headers.items(), data=body
        )
        response = Response.from_app(self.moto, passed_on.environ, buffered=True)
        answer = json.loads(response.get_data() or "{}")
        if "Cluster" in answer and cluster.id in self._endings:
            answer["Cluster"]["Status"]["StateChangeReason"] = self._endings[cluster.id]
        if "Step" in answer and answer["Step"]["Status"]["State"] == "FAILED":
            answer["Step"]["Status"]["FailureDetails"] = {"Reason": "Unknown Error.", "Message": "Streaming Job Failed"}
        return Response(json.dumps(answer), response.status_code)

    def _ending(self, cluster):
        """Why the cluster does not come up, if it does not."""
        if cluster.service_role not in self.roles:
            return {"Code": "VALIDATION_ERROR", "Message": f"EMR service role {cluster.service_role} is invalid"}
        if self.bootstrap_fails:
            message = "On the master instance (i-1), bootstrap action 1 returned a non-zero return code"
            return {"Code": "BOOTSTRAP_FAILURE", "Message": message}
        return None

    def work(self, stopped):
        while not stopped.wait(0.05):
            for cluster in self.clusters:
                for application in cluster.applications:
                    application.version = "3.4.1"  # real EMR reports one, and mrjob asks for it
                if ending := self._ending(cluster):
                    self._endings[cluster.id], cluster.state = ending, "TERMINATED_WITH_ERRORS"
                for step in [step for step in cluster.steps if step.state in ("PENDING", "RUNNING")]:
                    if ending:
                        step.state = "CANCELLED"
                    elif self.carry_out and step.state != "CANCELLED":
                        outcome = "COMPLETED" if self.carry_out(step.args) else "FAILED"
                        step.state = step.state if step.state == "CANCELLED" else outcome


@contextlib.contextmanager
def mock_aws(monkeypatch, port=0):
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    aws, stopped = AWS(), threading.Event()
    server = make_server("127.0.0.1", port, aws, threaded=True, request_handler=MotoRequestHandler)
    threads = [
        threading.Thread(target=server.serve_forever, args=[0.05]),
        threading.Thread(target=aws.work, args=[stopped]),
    ]
    for thread in threads:
        thread.start()
    try:
        monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint := f"http://127.0.0.1:{server.port}")
        monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")  # boto3's own retries would hide short faults, and take seconds
        aws.connect(endpoint)
        yield aws
        assert not aws.refused
    finally:
        stopped.set()
        server.shutdown()
        for thread in threads:
            thread.join()
        emr_backends.reset()
        s3_backends.reset()
