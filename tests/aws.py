"""moto's EMR and S3 on loopback. moto runs no step, so a thread here carries them out."""

import contextlib
import logging
import threading
from pathlib import Path

import boto3
import yaml
from moto.core import DEFAULT_ACCOUNT_ID
from moto.emr.models import emr_backends
from moto.s3.models import s3_backends
from moto.server import ThreadedMotoServer

from tests.helpers import ROOT, write


class AWS:
    def __init__(self, endpoint):
        self.endpoint = endpoint
        self.s3, self.emr = (boto3.client(name, endpoint_url=endpoint) for name in ("s3", "emr"))
        self.s3.create_bucket(Bucket="bucket")
        self.carry_out = None  # takes a step's arguments, and returns whether it succeeded; None leaves steps running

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

    def objects(self, prefix):
        keys = [each["Key"] for each in self.s3.list_objects_v2(Bucket="bucket", Prefix=prefix).get("Contents", [])]
        return {key: self.s3.get_object(Bucket="bucket", Key=key)["Body"].read() for key in keys}

    def work(self, stopped):
        while not stopped.wait(0.05):
            for cluster in self.clusters:
                for application in cluster.applications:
                    application.version = "3.4.1"  # real EMR reports one, and mrjob asks for it
                for step in list(cluster.steps):
                    if self.carry_out and step.state not in ("COMPLETED", "FAILED"):
                        step.state = "COMPLETED" if self.carry_out(step.args) else "FAILED"


@contextlib.contextmanager
def mock_aws(monkeypatch, port=0):
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint := f"http://127.0.0.1:{server.get_host_and_port()[1]}")
    aws, stopped = AWS(endpoint), threading.Event()
    worker = threading.Thread(target=aws.work, args=[stopped])
    worker.start()
    try:
        yield aws
    finally:
        stopped.set()
        worker.join()
        emr_backends.reset()
        s3_backends.reset()
        server.stop()
