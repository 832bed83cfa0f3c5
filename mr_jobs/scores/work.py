"""How much work each source is: the paths that lead away from it. Blocks and tasks are balanced by this."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.graph.graph import Graph
from mrlink.mr_jobs.graph.schema import GraphSummary, PathKind
from mrlink.mr_jobs.graph.survey import path_kinds
from mrlink.mr_jobs.scores.score import Reach, Score, parts_of, passes
from mrlink.mr_jobs.scores.settings import Scoring

# Work is counted in two-hop paths. These are rough ratios of measured times.
_ROW = 200
RESULT_WORK = 50
WORK_PER_CORE_SECOND = 400e6
_READ_OF_A_LIST = 4000  # about as many entries as a search for the best reads of a longer one


def work_of(reach: Reach, scores: Sequence[Score], scoring: Scoring, whole_rows: bool) -> Any:
    """Of following the paths, without the work on each row and result."""
    whole_rows = whole_rows or scoring.lists_everything
    own = sum(
        first.work(reach, scoring, whole_rows) * (first.panel_slowdown if reach.in_panels else 1)
        for first, *_ in passes(scores)
    )
    return own + sum(together[0].work(reach, scoring, True) for together in passes(parts_of(scores)))


def mean_work(graph: GraphSummary, scores: Sequence[Score], scoring: Scoring, whole_rows: bool) -> float:
    """Of a source, as far as the driver can tell."""
    nodes = max(graph.nodes, 1)
    paths: Mapping[PathKind, float] = {kind: total / nodes for kind, total in graph.paths.items()}
    links = graph.entries / nodes
    short_paths = min(paths["any"], links * _READ_OF_A_LIST)
    reach = Reach(paths, links, short_paths, graph.entries, nodes, graph.panels > 1, graph.list_beside_hubs)
    return float(work_of(reach, scores, scoring, whole_rows)) + _row_overhead(scores, scoring)


def _row_overhead(scores: Sequence[Score], scoring: Scoring) -> float:
    return _ROW + sum(RESULT_WORK * min(scoring.top_k, 100) + score.row_work for score in scores)


def source_work(graph: Graph, sources: Array, scores: Sequence[Score], scoring: Scoring, whole_rows: bool) -> Array:
    kinds, degree = path_kinds(graph.directed, graph.has("reposted")), graph.degree()
    paths = {kind: graph.paths(kind)[sources].astype(float) for kind in kinds}
    short_paths = paths["any"]
    if degree[:1].sum() > _READ_OF_A_LIST:
        from mrlink.mr_jobs.kernels.matrix import row_sums

        read = np.minimum(degree, _READ_OF_A_LIST, dtype=np.float32)
        if graph.is_whole:
            row_sums(graph.matrix("neighbours"), sources, read, short_paths := np.empty(len(sources)))
        else:
            short_paths = degree[sources] * graph.mean_along_links("neighbours", read)
    of_the_graph = float(degree.sum()), graph.size, not graph.is_whole, graph.list_beside_hubs
    reach = Reach(paths, degree[sources], short_paths, *of_the_graph)
    return work_of(reach, scores, scoring, whole_rows) + np.full(len(sources), float(_row_overhead(scores, scoring)))


def row_sizes(graph: Graph, sources: Array, scores: Sequence[Score], scoring: Scoring) -> Array:
    """At most about how many entries the whole rows of these scores hold for each source."""
    sizes = np.ones(len(sources))
    for score in dict.fromkeys([*scores, *parts_of(scores)]):
        sizes += np.minimum(score.row_size(graph, sources, scoring), graph.size)
    return sizes
