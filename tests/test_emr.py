"""The life of an EMR cluster, against moto. tests/cluster runs a whole chain through it."""

import json
import re
import signal
import time

import pytest
from botocore.exceptions import ClientError

from tests.aws import mock_aws
from tests.helpers import FOLLOWS, ROOT, cli, refusal, spawn

COMMAND = ["predict", "s3://bucket/follows/", "-r", "emr", "-o", "s3://bucket/out/"]


@pytest.fixture
def aws(monkeypatch):
    with mock_aws(monkeypatch) as aws:
        aws.configure()
        aws.s3.put_object(Bucket="bucket", Key="follows/part-0", Body=FOLLOWS.read_bytes())
        yield aws


def documented_actions():
    policies = re.findall(r"```json\n(.*?)```", (ROOT / "docs" / "emr.md").read_text(), re.S)
    return {action for policy in policies for each in json.loads(policy)["Statement"] for action in each["Action"]}


def test_our_cluster_is_set_up_and_is_terminated_on_failure(aws):
    scripts = []
    aws.carry_out = lambda arguments: scripts.extend(aws.objects("tmp/").values())
    message = cli(*COMMAND, status=1).err
    assert "read and number nodes' failed: EMR reports the step as FAILED: Unknown Error.; Streaming Job" in message
    assert "Its logs are in s3://bucket/tmp/logs/j-" in message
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
    assert any(b"'numpy>=2'" in script for script in scripts)
    assert "python3.11 number_nodes.py" in " ".join(cluster.steps[0].args)
    assert list(aws.objects("")) == ["follows/part-0"]


def test_the_request_has_an_idle_timeout(aws):
    aws.carry_out = lambda arguments: False
    cli(*COMMAND, status=1)
    assert dict(aws.requests)["RunJobFlow"]["AutoTerminationPolicy"] == {"IdleTimeout": 900}


@pytest.mark.parametrize("users", [False, True])
def test_ctrl_c_terminates_only_a_cluster_that_we_started(aws, users):
    process = spawn(*COMMAND, *["--cluster-id", aws.users_cluster()] if users else [])
    while not any(cluster.steps for cluster in aws.clusters):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    while users and len(aws.clusters[0].steps) < 2:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.05)
    aws.carry_out = lambda arguments: True
    assert process.communicate()[1].endswith(b"interrupted\n")
    assert [cluster.state == "TERMINATED" for cluster in aws.clusters] == [not users]
    if users:
        job, stop = aws.clusters[0].steps
        assert (job.state, stop.state) == ("CANCELLED", "COMPLETED")
        assert f"mapreduce.job.tags={re.search('-appTags ([^ ]+)', stop.args[-1])[1]}" in job.args
    assert {f"elasticmapreduce:{operation}" for operation, _ in aws.requests} <= documented_actions()


@pytest.mark.parametrize("in_conf", [False, True])
def test_a_users_cluster_survives_a_failure(aws, in_conf):
    cluster_id = aws.users_cluster()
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
    assert "reaches only S3" in refusal("predict", "hdfs:///follows", "-r", "emr")
    assert "reaches only S3" in refusal("predict", FOLLOWS, "-r", "emr", "--work-dir", "hdfs:///work")
    aws.configure(cloud_tmp_dir=None)
    assert "cloud_tmp_dir" in refusal(*COMMAND)
    assert not aws.clusters


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"jobconf": {"mrlink.node.memory.mb": 16384}}, "at most 12288 MB on an instance of m5.xlarge"),
        ({"instance_type": "c5.xlarge", "jobconf": {"mrlink.node.memory.mb": 12288}}, "at most 6144 MB"),
        ({"jobconf": {"mapreduce.reduce.memory.mb": 20000}}, "mapreduce.reduce.memory.mb is 20000"),
        ({"num_core_instances": 1, "jobconf": {"mapreduce.map.memory.mb": 12288}}, "beside the application master"),
        ({"num_core_instances": 0, "jobconf": {"yarn.app.mapreduce.am.resource.mb": 11000}}, "the limit is 1.3 GB"),
        ({"jobconf": {"mrlink.node.memory.mb": "12g"}}, "give a whole number"),
    ],
)
def test_a_layout_that_cannot_be_scheduled_starts_no_cluster(aws, changes, words):
    aws.configure(**changes)
    assert words in refusal(*COMMAND)
    assert not aws.clusters


def test_the_mock_enforces_the_limits_of_the_api(aws):
    step = {"Name": "n", "HadoopJarStep": {"Jar": "j", "Args": []}}
    too_long = {"HadoopJarStep": {"Jar": "j", "Args": ["a" * 6000] * 2}}
    for change in ({"Name": "n" * 257}, {"Name": "\0"}, {"ActionOnFailure": "PRAY"}, too_long):
        with pytest.raises(ClientError, match="ValidationException"):
            aws.emr.add_job_flow_steps(JobFlowId=aws.users_cluster(), Steps=[step | change])
    aws.refused.clear()


@pytest.mark.parametrize("tasks", [1, 300])
def test_a_step_over_many_parts_stays_within_those_limits(aws, tasks):
    for part in range(150):
        key = f"parts/part-{part:05d}-2f0e5a53-7d0c-4c5b-9d1e-0b6f8d1c7a42-c000.csv"
        aws.s3.put_object(Bucket="bucket", Key=key, Body=f"a{part},b{part}\n".encode())
    aws.carry_out = lambda arguments: False
    assert (
        "reports the step as FAILED" in cli("predict", "s3://bucket/parts", "-r", "emr", "--tasks", tasks, status=1).err
    )


@pytest.mark.parametrize(
    ("missing", "words"),
    [
        (None, "bootstrap action 1 returned a non-zero return code; if the subnet cannot reach PyPI"),
        ("EMR_DefaultRole_V2", "EMR service role EMR_DefaultRole_V2 is invalid; check the roles"),
        ("EMR_EC2_DefaultRole", "Invalid InstanceProfile: EMR_EC2_DefaultRole"),
    ],
)
def test_a_cluster_that_does_not_come_up_gives_the_reason_of_aws(aws, missing, words):
    aws.roles.discard(missing)
    aws.bootstrap_fails = not missing
    assert words in cli(*COMMAND, status=1).err.splitlines()[-1]
    assert all(cluster.state.startswith("TERMINATED") for cluster in aws.clusters)
    assert list(aws.objects("")) == ["follows/part-0"]


def test_a_run_outlasts_throttling_and_outages(aws):
    aws.faults["RunJobFlow"] = ["throttle"]
    aws.faults["DescribeStep"] = ["throttle", "drop", 500, "drop"]
    aws.faults["TerminateJobFlows"] = ["drop"]
    aws.carry_out = lambda arguments: False
    message = cli(*COMMAND, status=1).err
    assert re.search("Waiting for AWS: .*Rate exceeded", message)
    assert "reports the step as FAILED" in message
    assert not any(aws.faults.values())
    assert [cluster.state for cluster in aws.clusters] == ["TERMINATED"]


def test_a_lost_answer_leaves_no_second_cluster_or_step(aws, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "2")
    aws.faults |= {"RunJobFlow": ["lose"], "AddJobFlowSteps": ["lose"]}

    def fail_once_watched(arguments):
        while "DescribeStep" not in dict(aws.requests):
            time.sleep(0.05)

    aws.carry_out = fail_once_watched
    assert "reports the step as FAILED" in cli(*COMMAND, status=1).err
    assert [cluster.state for cluster in aws.clusters] == ["TERMINATED"] * 2
    assert [step.state for cluster in aws.clusters for step in cluster.steps] == ["FAILED", "CANCELLED"]
    assert {f"elasticmapreduce:{operation}" for operation, _ in aws.requests} <= documented_actions()


def test_check_tells_why_no_cluster_came_up(aws):
    aws.bootstrap_fails, aws.read_only = True, ("/bucket/out",)
    verdicts = cli("check", "-r", "emr", "-o", "s3://bucket/out/", status=1).out.decode()
    assert "ok  work folder" in verdicts
    assert re.search("WRONG  output: .*AccessDenied", verdicts)
    assert re.search("WRONG  containers: .*bootstrap action 1", verdicts)
    assert "not tried  a whole run" in verdicts
    assert list(aws.objects("")) == ["follows/part-0"]
