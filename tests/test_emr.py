"""The life of an EMR cluster, against moto. tests/cluster runs a whole chain through it."""

import signal
import time

import pytest

from tests.aws import mock_aws
from tests.helpers import FOLLOWS, cli, refusal, spawn

COMMAND = ["predict", "s3://bucket/follows/", "-r", "emr", "-o", "s3://bucket/out/"]


@pytest.fixture
def aws(monkeypatch):
    with mock_aws(monkeypatch) as aws:
        aws.configure()
        aws.s3.put_object(Bucket="bucket", Key="follows/part-0", Body=FOLLOWS.read_bytes())
        yield aws


def own_cluster(aws):
    instances = {
        "InstanceCount": 2,
        "MasterInstanceType": "m5.xlarge",
        "SlaveInstanceType": "m5.xlarge",
        "KeepJobFlowAliveWhenNoSteps": True,
    }
    return aws.emr.run_job_flow(
        Name="mine",
        ReleaseLabel="emr-7.12.0",
        Instances=instances,
        Applications=[{"Name": "Hadoop", "Version": "3.4.1"}],
    )["JobFlowId"]


def test_our_cluster_is_set_up_and_is_terminated_on_failure(aws):
    scripts = []
    aws.carry_out = lambda arguments: scripts.extend(aws.objects("tmp/").values())
    assert "read and number nodes' failed" in cli(*COMMAND, status=1).err
    [cluster] = aws.clusters
    assert (cluster.state, cluster.release_label, cluster.keep_job_flow_alive_when_no_steps) == (
        "TERMINATED",
        "emr-7.12.0",
        True,
    )
    assert "idle timeout" in str([vars(action) for action in cluster.bootstrap_actions])
    assert any(
        b"dnf install -y python3.11" in script and b"python3.11 -m pip install mrjob==0.7.4 numba==" in script
        for script in scripts
    )
    assert "python3.11 number_nodes.py" in " ".join(cluster.steps[0].args)
    assert list(aws.objects("")) == ["follows/part-0"]


def test_the_request_has_an_idle_timeout(aws, monkeypatch):
    from mrlink.pipelines.runners.emr import _EMRRunner

    requests, build = [], _EMRRunner._cluster_kwargs
    monkeypatch.setattr(
        _EMRRunner, "_cluster_kwargs", lambda *arguments: requests.append(build(*arguments)) or requests[-1]
    )
    aws.carry_out = lambda arguments: False
    cli(*COMMAND, status=1)
    assert [request["AutoTerminationPolicy"] for request in requests] == [{"IdleTimeout": 900}]


@pytest.mark.parametrize("users", [False, True])
def test_ctrl_c_terminates_only_a_cluster_that_we_started(aws, users):
    process = spawn(*COMMAND, *["--cluster-id", own_cluster(aws)] if users else [], env={"AWS_MAX_ATTEMPTS": "1"})
    while not any(cluster.steps for cluster in aws.clusters):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    assert process.communicate()[1].endswith(b"interrupted\n")
    assert [cluster.state == "TERMINATED" for cluster in aws.clusters] == [not users]


@pytest.mark.parametrize("in_conf", [False, True])
def test_a_users_cluster_survives_a_failure(aws, in_conf):
    cluster_id = own_cluster(aws)
    aws.configure(
        cleanup_on_failure=["ALL"],
        emr_action_on_failure="TERMINATE_CLUSTER",
        cluster_id=cluster_id if in_conf else None,
    )
    aws.carry_out = lambda arguments: False
    cli(*COMMAND, *[] if in_conf else ["--cluster-id", cluster_id], status=1)
    [cluster] = aws.clusters
    assert (cluster.state, cluster.steps[0].action_on_failure) == ("RUNNING", "CONTINUE")


def test_no_cluster_starts_for_a_run_that_cannot_work(aws):
    assert "no such file" in refusal("predict", "s3://bucket/follow", "-r", "emr")
    aws.s3.put_object(Bucket="bucket", Key="out/precious", Body=b"x")
    assert "not an empty folder" in refusal(*COMMAND)
    aws.configure(cloud_tmp_dir=None)
    assert "cloud_tmp_dir" in refusal(*COMMAND)
    assert not aws.clusters
