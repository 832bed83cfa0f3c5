"""What is worked out about a graph once its matrices are written: its paths, and the facts for its summary."""

from collections.abc import Iterator

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, batches
from mrlink.mr_jobs.core.sparse import NODE, pairs_of
from mrlink.mr_jobs.core.threads import in_threads
from mrlink.mr_jobs.graph.graph import Graph
from mrlink.mr_jobs.graph.schema import PATHS, GraphSummary, PathKind, Steps

_TIME_SAMPLE = 1 << 16
_BATCH_ENTRIES = 1 << 22
_NAMED_HUBS = 5


def path_kinds(directed: bool, reposts: bool) -> dict[PathKind, Steps]:
    """The counts of paths that a graph stores. Three hops are one step more than those of "any"."""
    needless = ("path", "followees", "followers") * (not directed) + ("to reposts",) * (not reposts)
    return {kind: steps for kind, steps in PATHS.items() if kind not in needless}


def count_paths(graph: Graph, threads: int) -> None:
    """Fill in the graph's counts of paths."""
    from mrlink.mr_jobs.kernels.matrix import row_sums

    nodes = np.arange(graph.size, dtype=NODE)
    for kind, steps in path_kinds(graph.directed, graph.has("reposted")).items():
        onward = graph.paths("any") if kind == "three hops" else graph.degree(steps.second).astype(np.float32)
        sums = np.empty(graph.size)
        parts = batches(graph.degree(steps.first) + 1, _BATCH_ENTRIES)
        arguments = [(graph.matrix(steps.first), nodes[part], onward, sums[part]) for part in parts]
        list(in_threads(lambda each: row_sums(*each), arguments, threads))
        graph.paths(kind)[:] = sums


def add_facts(graph: Graph, summary: GraphSummary) -> None:
    degree = graph.degree()
    summary.nodes, summary.entries, summary.panels = graph.size, int(degree.sum()), graph.panels
    if graph.bipartite:
        items = graph.of_kind(items=True)
        summary.items, summary.known_items = int(items.sum()), int((items & graph.known).sum())
    kinds, summary.list_beside_hubs = path_kinds(graph.directed, graph.has("reposted")), graph.list_beside_hubs
    summary.paths = {kind: float(graph.paths(kind).sum(dtype=float)) for kind in kinds}
    for name, array in graph.block.items():
        if "/" in name:
            group = name.partition("/")[0]
            summary.matrix_bytes[group] = summary.matrix_bytes.get(group, 0) + array.nbytes
    # A node of degree d is the middle of d² paths.
    top = np.arange(min(graph.size, _NAMED_HUBS))
    share = degree[top] ** 2 / max((degree**2).sum(), 1)
    summary.hubs = list(zip(graph.ids(top).to_pylist(), degree[top].tolist(), share.tolist()))
    if len(times := graph.matrix("neighbours", "time").values):
        sample = times[:: len(times) // _TIME_SAMPLE + 1]
        summary.time_percentiles = np.quantile(sample, np.linspace(0, 1, 101), method="lower").tolist()


def add_test_links(graph: Graph, summary: GraphSummary) -> None:
    """Those of this panel."""
    by_known_ends = sum(_known_ends_of_test_links(graph), np.zeros(3, np.int64))
    summary.test_links_of_unseen_nodes += int(by_known_ends[:2].sum())
    summary.test_links_of_known_nodes += int(by_known_ends[1:].sum())


def _known_ends_of_test_links(graph: Graph) -> Iterator[Array]:
    """For each batch of them, how many have no, one and two ends that training knows."""
    for part in batches(graph.degree("test"), _BATCH_ENTRIES) if graph.has("test") else ():
        nodes = np.arange(part.start, part.stop)
        u, v = pairs_of(graph.rows("test", nodes), nodes)
        yield np.bincount((graph.known[u].astype(np.int8) + graph.known[v])[graph.directed | (u < v)], minlength=3)
