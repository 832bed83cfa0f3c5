"""Every command on real HDFS and YARN, against the inline run. Each job takes a quarter of a minute, so tests share.

They run in order: the first needs nodes that have compiled nothing, and the last kills a worker.
"""

import contextlib
import gzip
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

from benchmarks.make_graph import follower_graph
from tests.aws import mock_aws
from tests.cluster.hadoop import Cluster
from tests.cluster.settings import S3_PORT
from tests.helpers import FOLLOWS, cli, random_links, refusal, spawn, write

pytestmark = pytest.mark.hadoop


@pytest.fixture(scope="module")
def running_cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("hadoop")).running() as cluster:
        yield cluster


@pytest.fixture
def cluster(running_cluster):
    configure(running_cluster)
    yield running_cluster
    running_cluster.share_kernels()


def configure(cluster, **changes):
    write("mrjob.conf", cluster.mrjob_conf(**changes))


@pytest.fixture
def aws(monkeypatch):
    with mock_aws(monkeypatch, S3_PORT) as aws:
        yield aws


@pytest.fixture(scope="module")
def bare_python(running_cluster):
    """On every node, and without any library."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", running_cluster.software / "bare"], check=True)
    return str(running_cluster.software / "bare" / "bin" / "python")


@pytest.fixture(scope="module")
def prepared(running_cluster):
    """The sample graph. A prediction from it takes one job."""
    conf = write(running_cluster.home / "mrjob.conf", running_cluster.mrjob_conf())
    cli("prepare", FOLLOWS, "-r", "hadoop", "-c", conf, "-o", "hdfs:///data/prepared")
    return "hdfs:///data/prepared"


@pytest.fixture(scope="module")
def real_links():
    """The GitHub graph where the public graphs are at hand, else a generated one of its size."""
    if folder := os.environ.get("MRLINK_DATA"):
        text = gzip.decompress(Path(folder, "graphs", "musae_git_edges.csv.gz").read_bytes()).decode()
        return [tuple(line.split(",")) for line in text.split()[1:]]
    return list(zip(*follower_graph(37_700, 289_000, 1)))


def task_process(script, phase, driver, other_than=None):
    """The process id and task of a running Python task, as soon as there is one."""
    while driver.poll() is None:
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                words = (process / "cmdline").read_bytes().split(b"\0")
                if script.encode() in words[1:2] and f"--{phase}".encode() in words:
                    task = re.search(rb"mapreduce_task_id=(\w+)", (process / "environ").read_bytes())[1]
                    if task != other_than:
                        return int(process.name), task
        time.sleep(0.02)
    pytest.fail(driver.stderr.read().decode())


def master_logs(cluster):
    """The application masters' logs, oldest first."""
    return [path.read_text() for path in cluster.container_logs("container_*_000001/syslog")]


def killed_jobs(cluster):
    listed = cluster.run("application", "-list", "-appStates", "ALL").stdout
    return len(re.findall(rb"application_.*KILLED", listed))


def work_folders(cluster):
    return cluster.run("fs", "-ls", "-C", "tmp/mrjob", check=False).stdout.decode().split()


def test_two_thousand_parts_to_another_file_system_with_each_kernel_compiled_once(cluster, aws, real_links):
    for part in range(2000):
        rows = "".join(f"{u},{v}\n" for u, v in real_links[part:40_000:2000])
        write(f"parts/part-{part:05d}-2f0e5a53-7d0c-4c5b-9d1e-0b6f8d1c7a42-c000.csv", "source,target\n" + rows)
    cluster.fs("-Ddfs.replication=1", "-put", "-d", "-t", 8, Path("parts").resolve(), "/data/parts")
    # A duplicate that is killed while it compiles would be counted below.
    configure(cluster, jobconf={f"mapreduce.{phase}.speculative": "false" for phase in ("map", "reduce")})
    options = ["--directed", "--via", "followees", "--score", "ra", "--threshold", 0.3]
    driver = spawn(
        *("predict", "hdfs:///data/parts", *options, "-r", "hadoop", "--tasks", 3, "-o", "s3a://bucket/a/out/"),
        env={"JVM_STARTS": os.path.abspath("starts")},
    )
    summary = driver.communicate()[1].decode()
    assert driver.returncode == 0, summary
    assert len(Path("starts").read_text().splitlines()) < 40
    expected = cli("predict", "parts", *options).out
    assert b"".join(aws.objects("a/out/part-").values()) == expected
    assert expected.count(b"\n") > 100
    written = [key for key in aws.objects("") if not key.endswith("/")]
    assert written == ["a/out/_SUCCESS", *(f"a/out/part-0000{part}.tsv" for part in range(3))]
    assert not work_folders(cluster)
    for worker in cluster.workers:
        logs = "".join(path.read_text() for path in worker.disk.glob("var/log/containers/*/*/stderr"))
        assert logs.count("kernel cache: compiling") == len(list(worker.disk.glob("tmp/mrlink-cache-*/*/*-*"))) > 0


def test_check_names_each_thing_that_is_wrong(cluster, bare_python):
    """test_kerberos.py has the check that finds nothing."""
    jobconf = {"mrlink.node.memory.mb": 8192, "mrlink.node.hadoop.bin": "/opt/hadoop"}
    configure(cluster, python_bin=bare_python, jobconf=jobconf)
    verdicts = cli("check", "-r", "hadoop", "--tasks", 1, "-o", "hdfs:///user/bob/out", status=1).out.decode()
    assert re.search("WRONG  output: .*Permission denied: user=alice", verdicts), verdicts
    assert re.search("WRONG  containers: .*memory:4096.*set mrlink.node.memory.mb", verdicts), verdicts
    assert re.search("WRONG  libraries: on worker.: No module named 'mrjob'.*mrlink pack", verdicts), verdicts
    assert re.search("WRONG  permissions: .*cannot run /opt/hadoop; set mrlink.node.hadoop.bin", verdicts), verdicts
    assert "not tried  a whole run" in verdicts
    configure(cluster, python_bin="python2.5")
    verdicts = cli("check", "-r", "hadoop", "--tasks", 1, status=1).out.decode()
    assert re.search("WRONG  Python: .*python2.5: not found.*set python_bin", verdicts), verdicts
    verdicts = cli("check", "-r", "hadoop", "--work-dir", "hdfs:///user/bob/work", status=1).out.decode()
    assert re.search("WRONG  work folder: .*Permission denied.*a folder of yours", verdicts), verdicts


def test_a_killed_driver_a_killed_task_and_a_speculative_duplicate(cluster, real_links):
    local = write(
        "follows [1]/links.csv",
        "# who knows whom\r\n% and more\r\ntarget,source\r\n" + "".join(f"{v},{u}\r\n" for u, v in real_links),
    )
    cluster.fs("-put", Path(local).parent.resolve().as_uri(), "/data")
    command = [
        "predict",
        "hdfs:///data/follows [1]/",
        "--directed",
        "-r",
        "hadoop",
        "--tasks",
        3,
        "--work-dir",
        "hdfs:///data/work",
        "-o",
        "hdfs:///data/out/",
    ]
    earlier = len(master_logs(cluster))

    driver = spawn(*command, env={"TMPDIR": os.getcwd()})
    task_process("row_normalize.py", "mapper", driver)
    driver.kill()
    driver.communicate()
    assert "Number of splits = 3" in master_logs(cluster)[earlier]
    stranger = cluster.run("fs", "-ls", "/data/work/mrlink-work", check=False, HADOOP_USER_NAME="bob")
    assert b"Permission denied" in stranger.stderr

    driver = spawn(*command, "--resume")
    os.kill(task_process("merged.py", "mapper", driver)[0], signal.SIGKILL)
    os.kill(task_process("merged.py", "reducer", driver)[0], signal.SIGSTOP)  # only a duplicate can finish its work
    summary = driver.communicate(timeout=400)[1].decode()
    assert driver.returncode == 0, summary
    assert re.search("reused.*symmetrize", summary, re.S)
    assert "s  symmetrize" not in summary
    log = master_logs(cluster)[-1]
    assert "subprocess failed with code 137" in log
    assert re.search(r"addSpeculativeAttempt -- we are speculating task_\w+_r_", log)

    expected = cli("predict", local, "--directed").out
    assert cluster.run("fs", "-cat", "/data/out/part-*", HADOOP_USER_NAME="bob").stdout == expected
    sizes = list(map(int, cluster.fs("-stat", "%b", "/data/out/part-*").split()))
    assert len(sizes) == 3
    assert max(sizes) < 1.5 * len(expected) / 3
    assert "not an empty folder" in refusal(*command)


def test_every_score_with_packed_libraries_and_then_on_a_damaged_graph(cluster, bare_python, real_links):
    """The ids are text, and one Parquet file serves in two roles."""
    cli("pack", "-o", "libraries.tar.gz")
    named = [(f"user é{u}", f"user é{v}", 1 + at % 4) for at, (u, v) in enumerate(real_links[:10_000])]
    parquet.write_table(pa.table(list(zip(*named)), ["source", "target", "weight"]), graph := "twice,over.parquet")
    cluster.fs("-put", Path("libraries.tar.gz").resolve(), Path(graph).resolve(), "/data")
    configure(cluster, python_bin=bare_python, upload_archives=["hdfs:///data/libraries.tar.gz#mrlink-libraries"])
    common = ["--weighted", "--score", "ppr,cn,aa,ra,jaccard,pa,katz,propflow,rtp,rtv"]
    common += ["--exclude", write("exclude.tsv", [(named[0][0], u) for _, u, _ in named[:500]])]
    here = ["predict", graph, "--reposts", graph, *common]
    there = ["predict", f"hdfs:///data/{graph}", "--reposts", f"hdfs:///data/{graph}", *common]
    there += ["-r", "hadoop", "--tasks", 2, "--work-dir", "hdfs:///data/kept"]

    options = ["--combine", "ra=1,rtv=2", "--borda", "cn=1,pa=1", "--explain", "--fill", "--format", "jsonl"]
    options += ["--no-merge-steps", "--iterations", 2, "--top-k", 3]
    options += ["--targets", write("targets.txt", [[v] for _, v, _ in named[::2]])]
    cli(*there, *options, "-o", "out.jsonl")
    assert Path("out.jsonl").read_bytes() == cli(*here, *options).out

    stored = cluster.fs("-ls", "-C", "/data/kept/*/row_normalize-*/*/out/_files/graph").decode().strip()
    whole = cluster.fs("-cat", stored)
    cluster.fs("-put", "-f", Path(write("graph", whole[:8192] + bytes(4096) + whole[12288:])).resolve(), stored)
    options = ["--top-n", 50, "--format", "parquet", "--sources", write("sources.txt", [[u] for u, _, _ in named[::9]])]
    outcome = cli(*there, *options)
    assert "was damaged, so it was rebuilt" in outcome.err
    assert "s  read and number nodes" not in outcome.err
    assert outcome.out == cli(*here, *options).out


def test_split_in_time_from_json_and_score(cluster, prepared):
    links = [line.split("\t") for line in FOLLOWS.read_text().splitlines()[2:]]
    rows = [{"source": u, "target": v, "time": 10**9 + at % 5} for at, (u, v) in enumerate(links)]
    graph = write("links.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    cli("split", graph, "--before", 10**9 + 4, "-r", "hadoop", "--tasks", 2, "-o", "hdfs:///data/split")
    cli("split", graph, "--before", 10**9 + 4, "-o", "split")
    for name in ("train.tsv", "test.tsv"):
        assert cluster.fs("-cat", f"/data/split/{name}/part-*") == Path("split", name).read_bytes()
    found = cli("score", prepared, "--pairs", "hdfs:///data/split/test.tsv", "-r", "hadoop").out
    assert found == cli("score", FOLLOWS, "--pairs", "split/test.tsv").out
    assert found.count(b"\n") > 5
    assert not work_folders(cluster)


def test_a_graph_prepared_on_the_cluster_serves_here_too(cluster, prepared):
    options = ["--score", "cosine", "--explain"]
    cluster.fs("-get", prepared, os.getcwd())
    assert cli("predict", "prepared", *options).out == cli("predict", FOLLOWS, *options).out
    found, expected = (
        json.loads(cli("evaluate", edges, "--holdout", 0.2, "--json").out) for edges in ("prepared", FOLLOWS)
    )
    assert found["methods"] == expected["methods"]


@pytest.mark.parametrize("output", ["hdfs:///user/bob/out", "s3a://bucket/locked/out", "/dev/full"])
def test_results_are_kept_when_they_cannot_be_delivered(cluster, aws, prepared, output):
    aws.read_only = ("/bucket/locked/.mrlink",)
    options = ["--score", "cosine", "--explain"]
    message = cli("predict", prepared, *options, "-r", "hadoop", "-o", output, status=1).err.splitlines()[-1]
    assert re.search("cannot write the output: .*(Permission denied|AccessDenied|Access Denied|No space)", message)
    results, folder = re.search(r"kept in (\S+); copy them, then remove (\S+)$", message).groups()
    assert cluster.fs("-cat", f"{results}/*") == cli("predict", FOLLOWS, *options).out
    assert not [key for key in aws.objects("") if not key.endswith("/")]
    cluster.fs("-rm", "-r", folder)


def test_ctrl_c_kills_the_job_in_yarn(cluster, prepared):
    killed = killed_jobs(cluster)
    driver = spawn("predict", prepared, "-r", "hadoop")
    os.kill(task_process("merged.py", "mapper", driver)[0], signal.SIGSTOP)  # it would never end by itself
    driver.send_signal(signal.SIGINT)
    assert driver.communicate(timeout=100)[1].endswith(b" MB\nmrlink: interrupted\n")
    assert killed_jobs(cluster) == killed + 1
    assert not work_folders(cluster)


def test_evaluate_with_the_learned_ranker_and_one_path_in_two_buckets(cluster, aws, real_links):
    for bucket, rows in (("y2024", real_links[:-1000]), ("y2025", real_links[-1000:])):
        aws.s3.create_bucket(Bucket=bucket)
        aws.s3.upload_file(write(f"{bucket}/edges.tsv", rows), bucket, "edges.tsv")
    own = [(u, v, u, real_links[at][1]) for at, (u, v) in enumerate(real_links[-1000:])]
    negatives = write("negatives.tsv", [("source", "target", "negative_source", "negative_target"), *own])
    mine = write("mine.tsv", [(u, v, at) for at, (u, v) in enumerate(real_links[-500:])])
    options = [
        "--negatives",
        negatives,
        "--predictions",
        f"mine={mine}",
        "--score",
        "learned",
        "--json",
        "--sample",
        300,
    ]
    found = cli("evaluate", "s3a://y2024/edges.tsv", "--test", "s3a://y2025/edges.tsv", *options, "-r", "hadoop").out
    assert json.loads(found)["learned"]["importance"]
    expected = cli("evaluate", "y2024/edges.tsv", "--test", "y2025/edges.tsv", *options).out
    assert json.loads(found.replace(b"s3a://", b"")) == json.loads(expected)


def test_rules_and_the_summary_of_several_reducers(cluster):
    rules = ["--remove", write("gone.txt", "star_quin\n"), "--unnamed", write("private.txt", "star_mei\n"), "--explain"]
    words = "predict", FOLLOWS, *rules, "--dismissed", write("no.tsv", "new_sam\tstar_pia\n"), "--tasks", 2, "--summary"
    assert cli(*words, "there.json", "-r", "hadoop").out == cli(*words, "here.json").out
    there, here = (json.loads(Path(name).read_text()) for name in ("there.json", "here.json"))
    assert (there["methods"], there["counts"]) == (here["methods"], here["counts"])


def test_panels_give_the_bytes_that_they_give_here(cluster, real_links):
    words = "predict", write("links.tsv", real_links[:40_000]), "--directed", "--panels", 2, "--explain"
    assert cli(*words, "-r", "hadoop").out == cli(*words).out


def test_vectors_and_attributes_give_the_bytes_that_they_give_here(cluster):
    table = write("profiles.tsv", [("id", "club"), *((f"n{at}", at % 7) for at in range(90))])
    words = "predict", write("links.tsv", random_links(1)), "--attributes", table, "--score", "spectral,attr,lnb,l3"
    words += "--rank", 8, "--same", "club"
    assert cli(*words, "-r", "hadoop").out == cli(*words).out


def test_a_failed_step_shows_the_tasks_own_error(cluster):
    assert "bad.txt, line 3: 'oops' has one field" in refusal(
        "predict", write("bad.txt", "a b\nb c\noops\n"), "-r", "hadoop"
    )
    cluster.fs("-mkdir", "/data/small")
    cluster.as_admin("hdfs.tools.DFSAdmin", "-setSpaceQuota", "1k", "/data/small")
    command = ["predict", FOLLOWS, "-r", "hadoop", "--work-dir", "hdfs:///data/small", "-o", "out.tsv"]
    assert "the disk is full" in cli(*command, status=1).err
    assert not Path("out.tsv").exists()


@pytest.fixture
def emr(cluster, aws):
    """The mock, with its steps carried out on this cluster."""

    def carry_out(arguments):
        if arguments[0] == "hadoop-streaming":  # EMR's default committer is not here, and must not be asked for
            default = ["-D", "mapred.output.committer.class=org.apache.hadoop.mapred.DirectFileOutputCommitter"]
            arguments = [cluster.command, "jar", cluster.streaming_jar, *default, *arguments[1:]]
        path = {"PATH": f"{cluster.command.parent}:{os.environ['PATH']}"}
        with open("steps.log", "a") as log, subprocess.Popen(arguments, stderr=log, env=os.environ | path) as step:
            while step.poll() is None:
                if arguments[0] != "bash" and "CancelSteps" in dict(aws.requests):
                    step.terminate()  # as EMR does: the step's own process, and no more
                time.sleep(0.1)
        return not step.returncode

    node = {"memory.mb": 4096, "cores": 2, "hadoop.bin": str(cluster.command)}
    aws.configure(python_bin=sys.executable, jobconf={f"mrlink.node.{name}": value for name, value in node.items()})
    aws.carry_out = carry_out
    aws.s3.put_object(Bucket="bucket", Key="follows/part-0", Body=FOLLOWS.read_bytes())
    return aws


def test_a_whole_run_on_emr(cluster, emr):
    emr.s3.put_object(Bucket="bucket", Key="follows/part-1.gz", Body=gzip.compress(b"new_sam\tride_jo\n"))
    rules = ["--remove", write("gone.txt", "star_quin\n"), "--unnamed", write("private.txt", "star_mei\n"), "--explain"]
    command = ["predict", "s3://bucket/follows/", "-r", "emr", "--tasks", 2, "--iterations", 2, *rules]
    command += ["--work-dir", "s3a://bucket/work"]
    emr.read_only = ("/bucket/locked",)
    message = cli(*command, "-o", "s3://bucket/locked/", status=1).err
    assert re.search("AccessDenied.*kept in s3a://bucket/work/.*--resume", message), Path("steps.log").read_text()
    assert not any("/graph" in step.args[step.args.index("-files") + 1] for step in emr.clusters[0].steps)
    cli(*command, "--resume", "-o", "s3://bucket/out/")
    expected = cli("predict", FOLLOWS, write("more.tsv", "new_sam\tride_jo\n"), "--iterations", 2, *rules).out
    assert b"".join(emr.objects("out/part-").values()) == expected
    assert list(emr.objects("out/")) == ["out/_SUCCESS", "out/part-00000.tsv", "out/part-00001.tsv"]
    assert [each.state for each in emr.clusters] == ["TERMINATED"]
    assert not emr.objects("tmp/")


def test_ctrl_c_kills_the_job_on_a_users_emr_cluster(cluster, emr):
    killed = killed_jobs(cluster)
    driver = spawn("predict", "s3://bucket/follows/", "-r", "emr", "--cluster-id", emr.users_cluster())
    os.kill(task_process("number_nodes.py", "mapper", driver)[0], signal.SIGSTOP)
    driver.send_signal(signal.SIGINT)
    assert driver.communicate(timeout=100)[1].endswith(b"Stopping the job on the cluster.\nmrlink: interrupted\n")
    assert killed_jobs(cluster) == killed + 1


def test_a_whole_worker_dies_in_mid_run(cluster, real_links):
    """It takes with it a running reducer, the output of finished mappers, and a copy of every file."""
    cli("prepare", write("links.tsv", real_links), "-o", "graph")
    driver = spawn("predict", "graph", "-r", "hadoop", "--tasks", 3, "-o", "out.tsv")
    reducer, _ = task_process("merged.py", "reducer", driver)
    [worker] = [each for each in cluster.workers if each.runs(reducer)]
    worker.kill()
    summary = driver.communicate(timeout=500)[1].decode()
    assert driver.returncode == 0, summary
    assert re.search(f"Expired:{worker.name}", cluster.master.log("resourcemanager"))
    assert Path("out.tsv").read_bytes() == cli("predict", "graph").out
