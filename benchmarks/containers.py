"""On the test cluster, a graph whose matrices are twice what a container has beyond the JVM and Python."""

import json
import re
import tempfile
from pathlib import Path

from benchmarks import inputs
from benchmarks.cluster import LINKS, on_hadoop
from benchmarks.measure import heading, predict, row, timed
from tests.cluster.hadoop import Cluster

CONTAINER_MB, OVERHEAD_MB = 2048, 1536
SIZE = 400_000, 24_000_000


def main():
    links = inputs.with_weights(inputs.generated(*SIZE, inputs.SEED))
    shape = ["--directed", "--weighted", "--columns", "source,target,weight"]
    options = ["--score", "cn,aa,ra", "--sources", inputs.sources_for(links, 10_000)]
    with tempfile.TemporaryDirectory() as home:
        timed("prepare", links, *shape, "-o", whole := Path(home, "graph"))
        sizes = json.loads((whole / "mrlink-graph.json").read_text())["derived"]["summary"]["matrix_bytes"]
        predict(whole, *options)  # the cluster must give these bytes
    with tempfile.TemporaryDirectory() as home, Cluster(Path(home)).running() as cluster:
        (cluster.home / "mrjob.conf").write_text(cluster.mrjob_conf(jobconf={"mrlink.node.memory.mb": CONTAINER_MB}))
        cluster.fs("-put", links, LINKS)
        cluster.share_kernels()
        done, _ = on_hadoop(cluster, *shape, *options)
        logs = "".join(worker.log("nodemanager") for worker in cluster.workers)
    if "Physical memory check enabled: true" not in logs:
        raise SystemExit("YARN did not check the containers' memory")
    heading("A graph larger than a container", "", "")
    row("matrices, MB", sum(sizes[name] for name in ("neighbours", "out", "in")) >> 20)
    row("a container beyond its overhead, MB", CONTAINER_MB - OVERHEAD_MB)
    row("panels", re.search(r"in (\d+) panels", done.log)[1])
    row("containers that YARN killed for their memory", len(re.findall(r"is running .*beyond", logs)))
    for step, seconds in done.steps.items():
        row(f"{step}, s", seconds)
