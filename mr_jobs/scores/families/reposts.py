"""Scores from who reposted whom. Tsugawa and Kito 2017."""

from typing import Any

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.sparse import NODE, Matrix, diagonal
from mrlink.mr_jobs.graph.graph import Graph
from mrlink.mr_jobs.graph.schema import TO_REPOSTS, Steps
from mrlink.mr_jobs.scores.carried import Carried
from mrlink.mr_jobs.scores.score import Reach, Why
from mrlink.mr_jobs.scores.scorer import Scorer
from mrlink.mr_jobs.scores.settings import Scoring
from mrlink.mr_jobs.scores.two_hop import Mix, TwoHopScore


class _RepostScore(TwoHopScore):
    needs_reposts = True
    finds_similar = False

    def steps(self, scoring: Scoring) -> Steps:
        return TO_REPOSTS

    def in_full(self, graph: Graph) -> bool:
        return True


class _OwnReposts(_RepostScore):
    """How often u reposted v. As a path, u → u → v."""

    def first_hop(self, scorer: Scorer) -> Matrix:
        return diagonal(scorer.origin.sources) if isinstance(scorer.origin, Carried) else scorer.once(_each_node_alone)

    def why(self, graph: Graph) -> Why:
        return Why(own_reposts=True)

    def row_size(self, graph: Graph, sources: Array, scoring: Scoring) -> Array:
        return graph.degree("reposted")[sources]


class _FolloweesReposts(_RepostScore):
    """How often u's followees reposted v."""

    def why(self, graph: Graph) -> Why:
        return Why(reposters=self)

    def work(self, reach: Reach, scoring: Scoring, whole_rows: bool) -> Any:
        return reach.paths.get("to reposts", 0.0)

    def row_size(self, graph: Graph, sources: Array, scoring: Scoring) -> Array:
        return graph.paths("to reposts" if graph.has("reposted") else "any")[sources]


def _each_node_alone(scorer: Scorer) -> Matrix:
    """The identity matrix, with an empty row more for a newcomer."""
    identity = diagonal(np.arange(scorer.graph.size, dtype=NODE))
    return identity._replace(indptr=np.append(identity.indptr, scorer.graph.size))


RTP = _OwnReposts("rtp", mix=Mix(second=1), counts="reposts")
RTV = _FolloweesReposts("rtv", mix=Mix(second=1))

SCORES = [RTP, RTV]
