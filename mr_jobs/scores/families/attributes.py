"""The sum of 1 / ln(nodes that have it) over the attributes that two nodes share. Adamic and Adar 2003."""

from typing import Any

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, inverse, logarithm
from mrlink.mr_jobs.graph.graph import Graph
from mrlink.mr_jobs.graph.schema import THROUGH_ATTRIBUTES, MatrixName, Steps
from mrlink.mr_jobs.scores.score import Reach, Why
from mrlink.mr_jobs.scores.settings import Scoring
from mrlink.mr_jobs.scores.two_hop import Nodes, TwoHopScore

_READ_FOR_A_LIST = 20_000  # roughly


class _AttributeScore(TwoHopScore):
    """As a path, u → attribute → v."""

    symmetric = needs_attributes = True
    by_panels = finds_similar = False

    def steps(self, scoring: Scoring) -> Steps:
        return THROUGH_ATTRIBUTES

    def why(self, graph: Graph) -> Why:
        return Why(middles=((self, None),))

    def work(self, reach: Reach, scoring: Scoring, whole_rows: bool) -> Any:
        return 4 * reach.nodes if whole_rows else min(reach.nodes, _READ_FOR_A_LIST)

    def row_size(self, graph: Graph, sources: Array, scoring: Scoring) -> float:
        return graph.size


def _one_over_log_holders(graph: Graph, onward: MatrixName, attributes: Nodes) -> Array:
    return inverse(logarithm(np.maximum(graph.degree(onward)[attributes], 2)))  # one holder shares it with nobody


ATTR = _AttributeScore("attr", share=_one_over_log_holders)

SCORES = [ATTR]
