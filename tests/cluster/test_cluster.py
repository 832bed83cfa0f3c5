"""Every command on real HDFS and YARN, against the inline run. Each job takes a quarter of a minute, so tests share."""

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

import pytest
import yaml

from benchmarks.make_graph import follower_graph
from tests.aws import mock_aws
from tests.cluster.hadoop import S3_PORT, Cluster, raise_loopback
from tests.helpers import FOLLOWS, ROOT, cli, random_links, refusal, spawn, write

pytestmark = pytest.mark.hadoop


@pytest.fixture(scope="module")
def running_cluster(tmp_path_factory):
    raise_loopback()
    with Cluster(tmp_path_factory.mktemp("hadoop")).running() as cluster:
        yield cluster


@pytest.fixture
def cluster(running_cluster):
    configure(running_cluster)
    return running_cluster


def configure(cluster, **changes):
    """The project's own mrjob.conf, edited as a user would."""
    settings = yaml.safe_load((ROOT / "mrjob.conf").read_text())["runners"]["hadoop"]
    settings |= {
        "hadoop_bin": str(cluster.command),
        "hadoop_streaming_jar": str(cluster.streaming_jar),
        "python_bin": sys.executable,
    }
    settings["jobconf"]["mrlink.node.cores"] = 2
    write("mrjob.conf", yaml.safe_dump({"runners": {"hadoop": settings | changes}}))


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
    return [path.read_text() for path in sorted(cluster.home.glob("containers/*/container_*_000001/syslog"))]


def test_a_killed_driver_a_killed_task_and_a_speculative_duplicate(cluster, real_links):
    local = write(
        "follows [1]/links.csv",
        "# who knows whom\r\n% and more\r\ntarget,source\r\n" + "".join(f"{v},{u}\r\n" for u, v in real_links),
    )
    cluster.fs("-put", Path(local).parent.resolve().as_uri(), "/")
    command = [
        "predict",
        "hdfs:///follows [1]/",
        "--directed",
        "-r",
        "hadoop",
        "--tasks",
        3,
        "--work-dir",
        "hdfs:///work",
        "-o",
        "hdfs:///out/",
    ]
    earlier = len(master_logs(cluster))

    driver = spawn(*command, env={"TMPDIR": os.getcwd()})
    task_process("row_normalize.py", "mapper", driver)
    driver.kill()
    driver.communicate()
    assert "Number of splits = 3" in master_logs(cluster)[earlier]

    driver = spawn(*command, "--resume")
    os.kill(task_process("top_k.py", "mapper", driver)[0], signal.SIGKILL)
    os.kill(task_process("top_k.py", "reducer", driver)[0], signal.SIGSTOP)  # only a duplicate can finish its work
    summary = driver.communicate(timeout=400)[1].decode()
    assert driver.returncode == 0, summary
    assert re.search("reused.*symmetrize", summary, re.S)
    assert "s  symmetrize" not in summary
    log = master_logs(cluster)[-1]
    assert "subprocess failed with code 137" in log
    assert re.search(r"addSpeculativeAttempt -- we are speculating task_\w+_r_", log)

    expected = cli("predict", local, "--directed").out
    assert cluster.fs("-cat", "/out/part-*") == expected
    sizes = list(map(int, cluster.fs("-stat", "%b", "/out/part-*").split()))
    assert len(sizes) == 3
    assert max(sizes) < 1.5 * len(expected) / 3
    assert "not an empty folder" in refusal(*command)


def test_every_score_on_text_ids_with_packed_libraries(cluster, real_links):
    """The nodes' Python has no library of its own here."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "bare"], check=True)
    cli("pack", "-o", "libraries.tar.gz")
    cluster.fs("-put", Path("libraries.tar.gz").resolve(), "/libraries.tar.gz")
    configure(
        cluster,
        python_bin=os.path.abspath("bare/bin/python"),
        upload_archives=["hdfs:///libraries.tar.gz#mrlink-libraries"],
    )
    named = [(f"user é{u}", f"user é{v}", 1 + at % 4 / 3) for at, (u, v) in enumerate(real_links[:20_000])]
    graph = write("links.tsv", [("follower", "followee", "weight"), *named])
    reposts = write("reposts.tsv.gz", gzip.compress("".join(f"{v}\t{u}\n" for u, v, _ in named[::3]).encode()))
    common = [
        graph,
        "--weighted",
        "--reposts",
        reposts,
        "--exclude",
        write("exclude.tsv", [(named[0][0], u) for _, u, _ in named[:500]]),
    ]
    cluster_options = ["-r", "hadoop", "--tasks", 2, "--work-dir", "hdfs:///work"]
    scores = ["--score", "ppr,cn,aa,ra,jaccard,pa,katz,propflow,rtp,rtv"]

    options = [
        *common,
        *scores,
        "--combine",
        "ra=1,rtv=2",
        "--borda",
        "cn=1,pa=1",
        "--explain",
        "--no-merge-steps",
        "--top-k",
        3,
    ]
    options += ["--targets", write("targets.txt", [[v] for _, v, _ in named[::2]])]
    cli("predict", *options, *cluster_options, "-o", "out.tsv")
    assert Path("out.tsv").read_bytes() == cli("predict", *options).out

    options = [
        *common,
        *scores,
        "--top-n",
        50,
        "--format",
        "parquet",
        "--sources",
        write("sources.txt", [[u] for u, _, _ in named[::9]]),
    ]
    outcome = cli("predict", *options, *cluster_options)
    assert "s  symmetrize" not in outcome.err
    assert outcome.out == cli("predict", *options).out


def test_split_and_score(cluster):
    graph = write("links.tsv", random_links(1, 300, 3000))
    cluster_options = ["-r", "hadoop", "--tasks", 2]
    cli("split", graph, "--holdout", 0.2, *cluster_options, "-o", "hdfs:///split")
    cli("split", graph, "--holdout", 0.2, "-o", "split")
    for name in ("train.tsv", "test.tsv"):
        assert cluster.fs("-cat", f"/split/{name}/part-*") == Path("split", name).read_bytes()
    expected = cli("score", "split/train.tsv", "--pairs", "split/test.tsv").out
    assert (
        cli("score", "hdfs:///split/train.tsv", "--pairs", "hdfs:///split/test.tsv", *cluster_options).out == expected
    )
    assert not cluster.fs("-ls", "tmp/mrjob")


def test_a_graph_prepared_on_the_cluster_serves_there_and_here(cluster):
    cli("prepare", FOLLOWS, "-r", "hadoop", "--tasks", 2, "-o", "hdfs:///prepared")
    options = ["--score", "cosine", "--explain"]
    expected = cli("predict", FOLLOWS, *options).out
    assert cli("predict", "hdfs:///prepared", *options, "-r", "hadoop").out == expected
    cluster.fs("-get", "/prepared", os.getcwd())
    assert cli("predict", "prepared", *options).out == expected
    found, expected = (
        json.loads(cli("evaluate", edges, "--holdout", 0.2, "--json").out) for edges in ("prepared", FOLLOWS)
    )
    assert found["methods"] == expected["methods"]


def test_a_damaged_graph_is_rebuilt_and_one_file_serves_two_roles(cluster):
    graph = write("links.tsv", random_links(1, 300, 3000))
    cluster.fs("-put", Path(graph).resolve(), "/twice.tsv")
    options = ["--directed", "--score", "cn", "--explain", "--format", "jsonl"]
    command = ["predict", "hdfs:///twice.tsv", "--exclude", "hdfs:///twice.tsv", *options]
    command += ["-r", "hadoop", "--work-dir", "hdfs:///damaged"]
    cli(*command, "--plan")
    stored = cluster.fs("-ls", "-C", "/damaged/*/row_normalize-*/*/out/_files/graph").decode().strip()
    whole = cluster.fs("-cat", stored)
    cluster.fs("-put", "-f", Path(write("graph", whole[:8192] + bytes(4096) + whole[12288:])).resolve(), stored)
    outcome = cli(*command)
    assert "was damaged, so it was rebuilt" in outcome.err
    assert outcome.out == cli("predict", graph, "--exclude", graph, *options).out


def test_evaluate_with_the_learned_ranker(cluster, real_links):
    files = [
        write(name, rows)
        for name, rows in (
            ("train.tsv", real_links[:-1000]),
            ("test.tsv", real_links[-1000:]),
            ("negatives.tsv", random_links(1)),
        )
    ]
    command = [
        "evaluate",
        files[0],
        "--test",
        files[1],
        "--negatives",
        files[2],
        "--score",
        "learned",
        "--json",
        "--sample",
        300,
    ]
    found = json.loads(cli(*command, "-r", "hadoop").out)
    assert found["learned"]["importance"]
    assert found == json.loads(cli(*command).out)


def test_a_failed_step_shows_the_tasks_own_error(cluster):
    assert "bad.txt, line 3: 'oops' has one field" in refusal(
        "predict", write("bad.txt", "a b\nb c\noops\n"), "-r", "hadoop"
    )
    cluster.fs("-mkdir", "/small")
    cluster.run("hdfs.tools.DFSAdmin", "-setSpaceQuota", "1k", "/small")
    assert (
        "the disk is full"
        in cli("predict", FOLLOWS, "-r", "hadoop", "--work-dir", "hdfs:///small", "-o", "out.tsv", status=1).err
    )
    assert not Path("out.tsv").exists()


def test_emr_with_its_steps_carried_out_on_this_cluster(cluster, monkeypatch):
    def carry_out(arguments):
        assert arguments[0] == "hadoop-streaming"
        done = cluster.run("jar", cluster.streaming_jar, *arguments[1:], check=False)
        os.write(2, done.stderr[-3000:] * bool(done.returncode))
        return not done.returncode

    with mock_aws(monkeypatch, S3_PORT) as aws:
        node = {"memory.mb": 8192, "cores": 2, "hadoop.bin": str(cluster.command)}
        aws.configure(python_bin=sys.executable, jobconf={f"mrlink.node.{name}": value for name, value in node.items()})
        aws.carry_out = carry_out
        aws.s3.put_object(Bucket="bucket", Key="follows/part-0", Body=FOLLOWS.read_bytes())
        aws.s3.put_object(Bucket="bucket", Key="follows/part-1.gz", Body=gzip.compress(b"new_sam\tride_jo\n"))
        cli("predict", "s3://bucket/follows/", "-r", "emr", "--tasks", 2, "--iterations", 2, "-o", "s3://bucket/out/")
        expected = cli("predict", FOLLOWS, write("more.tsv", "new_sam\tride_jo\n"), "--iterations", 2).out
        assert b"".join(aws.objects("out/part-").values()) == expected
        assert list(aws.objects("out/")) == ["out/_SUCCESS", "out/part-00000.tsv", "out/part-00001.tsv"]
        assert [each.state for each in aws.clusters] == ["TERMINATED"]
        assert not aws.objects("tmp/")
