"""How much work each source is: the paths that lead away from it. Blocks and tasks are balanced by this."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.graph.graph import Graph
from mrlink.mr_jobs.graph.schema import PathKind
from mrlink.mr_jobs.graph.survey import path_kinds
from mrlink.mr_jobs.scores.score import Score, parts_of, passes
from mrlink.mr_jobs.scores.settings import Scoring

# Work is counted in two-hop paths. These are rough ratios of measured times.
_ROW = 200
RESULT_WORK = 50


def paths_followed(paths: Mapping[PathKind, Any], scores: Sequence[Score], scoring: Scoring, whole_rows: bool) -> Any:
    """From the path counts of each node, or their totals, the work of following them."""
    own = sum(together[0].work(paths, scoring, whole_rows) for together in passes(scores))
    return own + sum(together[0].work(paths, scoring, True) for together in passes(parts_of(scores)))


def row_overhead(scores: Sequence[Score], scoring: Scoring) -> float:
    return _ROW + sum(RESULT_WORK * min(scoring.top_k, 100) + score.row_work for score in scores)


def source_work(graph: Graph, sources: Array, scores: Sequence[Score], scoring: Scoring, whole_rows: bool) -> Array:
    kinds = path_kinds(graph.directed, graph.has("reposted"))
    paths = {kind: graph.paths(kind)[sources].astype(float) for kind in kinds}
    work = paths_followed(paths, scores, scoring, whole_rows) + np.full(
        len(sources), float(row_overhead(scores, scoring))
    )
    if scoring.threshold is not None or scoring.top_k > 100:  # long lists: keep a block's results small
        longest = graph.size if scoring.threshold is not None else scoring.top_k
        work += RESULT_WORK * np.minimum(row_sizes(graph, sources, scores, scoring), longest * len(scores))
    return work


def row_sizes(graph: Graph, sources: Array, scores: Sequence[Score], scoring: Scoring) -> Array:
    """About how many entries the whole rows of these scores hold for each source."""
    sizes = np.ones(len(sources))
    for score in dict.fromkeys([*scores, *parts_of(scores)]):
        sizes += np.minimum(score.row_size(graph, sources, scoring), graph.size)
    return sizes
