"""Which nodes count as hubs: the first ones, whose lists are too long to read again for each of their neighbours."""

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.graph.graph import Graph
from mrlink.mr_jobs.graph.schema import MATRICES, MatrixName
from mrlink.mr_jobs.scores.scorer import Scorer
from mrlink.mr_jobs.scores.settings import Scoring

MAX_HUBS = 1 << 14
LEAST_DEGREE = 64
GIANT_DEGREE = 256
LONG_LIST = 4000
CHEAP_TO_SUM = 16  # neighbours in one panel
_TIMES_THE_MEAN = 4  # where all degrees are high, lists overlap so much that reading them all costs less
_MAX_GIANTS = 1 << 12
_LEAST_LENGTH, _MAX_LENGTH = 256, 4096
_LONGER_FOR_GROUPS = 4  # all groups share a vector, so most of its nodes are of no use to any one source
_TABLE_ENTRIES = 1 << 24  # one for each hub and giant


def vector_length(k: int, scoring: Scoring) -> int:
    """How many of each hub's best to keep for lists of k. There are few lengths, so similar questions share them."""
    length = max(_LEAST_LENGTH, 1 << (3 * k).bit_length())
    return min(length * (_LONGER_FOR_GROUPS if scoring.same else 1), _MAX_LENGTH)


def vectors_name(panel: int) -> str:
    """Of the file that ppr_hubs publishes."""
    return f"vectors-{panel}"


def vector_bytes(nodes: int, scoring: Scoring) -> int:
    """At most, for one walk."""
    hubs = min(nodes // _TIMES_THE_MEAN, MAX_HUBS)
    return 8 * min(hubs * hubs, _TABLE_ENTRIES) + 12 * hubs * min(vector_length(scoring.top_k, scoring), nodes)


def count_giants(graph: Graph) -> int:
    return _count(graph, GIANT_DEGREE, _MAX_GIANTS)


def count_hubs(graph: Graph) -> int:
    """Of walks. Both counts depend on the graph alone, since the order of some sums depends on them."""
    return _count(graph, LEAST_DEGREE, min(MAX_HUBS, _TABLE_ENTRIES // max(count_giants(graph), 1)))


def count_costly(scorer: Scorer) -> int:
    """The nodes for which a panel proposes a bound, in place of its part of a walk's score."""
    return int(np.count_nonzero(scorer.graph.degree() > CHEAP_TO_SUM * scorer.graph.panels))


def count_long_lists(graph: Graph, onward: MatrixName, only_if_long: bool) -> int:
    """The hubs of two-hop sums. Past the first few, looking a hub up costs more, and pays only where lists are long."""
    from mrlink.mr_jobs.kernels.hubs import NAMED_HUBS

    degree = graph.degree(onward)[: min(graph.size, MAX_HUBS)]
    of_attributes = MATRICES[onward].nodes == "attributes"
    degree = degree[degree >= LEAST_DEGREE] if of_attributes else degree[: _count(graph, LEAST_DEGREE, MAX_HUBS)]
    named = min(len(degree), NAMED_HUBS)
    if np.count_nonzero(degree[named:] >= LONG_LIST) > named // 4:
        return int(np.flatnonzero(degree >= LONG_LIST / 2)[-1]) + 1
    return 0 if only_if_long and degree.max(initial=0) < LONG_LIST else named


def _count(graph: Graph, least: int, most: int) -> int:
    degree = graph.degree()
    mean = degree.sum() / max(np.count_nonzero(degree), 1)
    return int(np.count_nonzero(degree[:most] >= max(least, _TIMES_THE_MEAN * mean)))


def signatures(scorer: Scorer, onward: MatrixName, hubs: int) -> tuple[Array, Array]:
    """Each node's signature, as kernels/hubs.py defines it, and its number of hubs."""
    size = scorer.graph.size if hubs else 0
    words, counts = np.zeros(size, np.uint64), np.zeros(size, np.uint8)
    if hubs:
        from mrlink.mr_jobs.kernels.hubs import sign

        sign(scorer.graph.columns(onward), hubs, words, counts)
    return words, counts
