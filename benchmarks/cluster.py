"""ego-twitter on the test cluster, from HDFS to HDFS, step by step, and Spark SQL on the same cores."""

import os
import shutil
import tempfile
import uuid
from pathlib import Path
from unittest import mock

from benchmarks import inputs
from benchmarks.measure import OURS, THEIRS, check_same_scores, heading, predict, row, run, timed
from tests.cluster.hadoop import Cluster

LINKS = "hdfs:///data/links.tsv"
REPEATS = 3


def on_hadoop(cluster, *options):
    """The run, and how many JVMs its driver started. It must give the bytes that this machine has left in OURS."""
    output, starts = f"hdfs:///data/{uuid.uuid4().hex}", cluster.home / uuid.uuid4().hex
    with mock.patch.dict(os.environ, JVM_STARTS=str(starts)):
        timing = timed("predict", LINKS, *options, "-r", "hadoop", "-c", cluster.home / "mrjob.conf", "-o", output)
    if cluster.fs("-cat", f"{output}/part-*") != OURS.read_bytes():
        raise SystemExit("the cluster and this machine disagree")
    return timing, len(starts.read_text().splitlines())


def steps(cluster, title, *options):
    here = predict(inputs.medium(), *options, repeats=REPEATS)
    on_hadoop(cluster, *options)  # compiles the kernels that only a cluster needs
    cluster.share_kernels()
    runs = sorted((on_hadoop(cluster, *options) for _ in range(REPEATS)), key=lambda each: each[0].seconds)
    timing, starts = runs[REPEATS // 2]
    heading(title, "step", "s")
    timed_steps = {step: seconds for step, seconds in timing.steps.items() if step != "in all"}
    for step, seconds in timed_steps.items():
        row(step, seconds)
    row("between steps", timing.seconds - sum(timed_steps.values()))
    row("whole process", timing.seconds)
    row("the same run on one machine", here.seconds)
    row("JVMs that the driver starts", starts)
    return timing.seconds


def main():
    with tempfile.TemporaryDirectory() as home, Cluster(Path(home)).running() as cluster:
        (cluster.home / "mrjob.conf").write_text(cluster.mrjob_conf())
        cluster.fs("-put", inputs.medium(), LINKS)
        steps(cluster, "The default scores on Hadoop")
        ours = steps(cluster, "ra on Hadoop", "--score", "ra")
    links = shutil.copyfile(inputs.medium(), inputs.FOLDER / "links.tsv")  # Spark skips a name that begins with _
    spark = run(Path(__file__).with_name("spark_job.py"), links, THEIRS).seconds
    check_same_scores()
    heading("ra against Spark SQL", "mrlink on Hadoop, s", "Spark on one machine, s", "ratio", "target")
    row(ours, spark, spark / ours, 5)
