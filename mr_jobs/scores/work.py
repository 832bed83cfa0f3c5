"""How much work each source is: the paths that lead away from it. Blocks and tasks are balanced by this."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, batches
from mrlink.mr_jobs.core.sparse import NODE
from mrlink.mr_jobs.core.threads import in_threads
from mrlink.mr_jobs.graph.graph import Graph
from mrlink.mr_jobs.scores.methods import MULTI_HOP_SCORES, NEIGHBOUR_SCORES, VIA, Scoring, is_combination, parts_of

# Work is counted in two-hop paths. The others are rough ratios of measured times.
_ROW = 200
_RESULT = 50
_WALK_PATH = 6
_PRUNED_SHARE = 0.02
_LEARNED_ROW = 100_000


def path_kinds(directed: bool, reposts: bool) -> dict[str, tuple[str, str]]:
    """The path counts that a graph stores, with the matrices of their first two steps."""
    kinds = {via: (first, second) for via, (first, second, _) in VIA.items() if directed or via == "any"}
    return kinds | ({"rtv": ("out", "reposted")} if reposts else {}) | {"three hops": ("neighbours", "any")}


def count_paths(graph: Graph, threads: int) -> Iterator[tuple[str, Array]]:
    """The caller stores each kind before the next is counted: the last builds on an earlier one."""
    from mrlink.mr_jobs.kernels.matrix import row_sums

    nodes = np.arange(graph.size, dtype=NODE)
    for kind, (first, second) in path_kinds(graph.directed, graph.has("reposted")).items():
        onward = graph.block["paths/any"] if second == "any" else graph.degree(second).astype(np.float32)
        sums = np.empty(graph.size)
        parts = batches(graph.degree(first) + 1, 1 << 22)
        arguments = [(graph.matrix(first), nodes[part], onward, sums[part]) for part in parts]
        list(in_threads(lambda each: row_sums(*each), arguments, threads))
        yield kind, sums


def paths_followed(paths: Mapping[str, Any], scoring: Scoring, whole_rows: bool) -> Any:
    """From path counts of each node, or their totals, the work of following them."""
    work = 0.0
    for scores, whole in ((set(scoring.methods), whole_rows), (set(parts_of(scoring.methods)), True)):
        if scores.intersection(NEIGHBOUR_SCORES):
            work = work + paths.get(scoring.via, paths["any"]) * (1 + 3 * whole)
        if "rtv" in scores:
            work = work + paths.get("rtv", 0)
        if walks := len(scores.intersection(MULTI_HOP_SCORES)) + 2 * ("learned" in scores):
            far = max(scoring.iterations - 3, 0) * 2 + (scoring.iterations > 2) * (1 if whole else _PRUNED_SHARE)
            work = work + walks * (paths["any"] * _WALK_PATH + paths["three hops"] * far)
    return work


def row_overhead(scoring: Scoring) -> float:
    return (
        _ROW + _RESULT * min(scoring.top_k, 100) * len(scoring.methods) + _LEARNED_ROW * ("learned" in scoring.methods)
    )


def source_work(graph: Graph, sources: Array, scoring: Scoring, whole_rows: bool = False) -> Array:
    paths = {name[6:]: graph.block[name][sources].astype(float) for name in graph.block if name.startswith("paths/")}
    work = paths_followed(paths, scoring, whole_rows) + np.full(len(sources), float(row_overhead(scoring)))
    if scoring.threshold is not None or scoring.top_k > 100:  # long lists: keep a block's results small
        longest = graph.size if scoring.threshold is not None else scoring.top_k
        work += _RESULT * np.minimum(
            row_sizes(graph, sources, scoring.methods, scoring), longest * len(scoring.methods)
        )
    return work


def row_sizes(graph: Graph, sources: Array, methods: list[str], scoring: Scoring) -> Array:
    """About how many entries the whole rows of these methods hold for each source."""
    sizes = np.ones(len(sources))
    for name in {*methods, *parts_of(methods)}:
        if name == "pa":
            sizes += graph.size
        elif not is_combination(name):
            far = name in MULTI_HOP_SCORES and scoring.iterations > 2
            kind = "three hops" if far else "rtv" if name == "rtv" and graph.has("reposted") else "any"
            paths = graph.degree("reposted") if name == "rtp" else graph.block[f"paths/{kind}"]
            sizes += np.minimum(paths[sources] * float(max(scoring.iterations - 2, 1) ** 4 if far else 1), graph.size)
    return sizes
