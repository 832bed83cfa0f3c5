"""Scores from Z, the middles of the paths u → z → v. `--via` says which way those links run."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, inverse, logarithm
from mrlink.mr_jobs.graph.graph import Graph
from mrlink.mr_jobs.graph.schema import VIA, MatrixName, Steps
from mrlink.mr_jobs.scores.score import Reach, Why
from mrlink.mr_jobs.scores.scorer import Scorer
from mrlink.mr_jobs.scores.settings import Scoring
from mrlink.mr_jobs.scores.two_hop import Divisor, Mix, Nodes, TwoHopScore, set_sizes_without_link

_WHOLE_ROW_SLOWDOWN = 4
_FAR_PATH = 8
_IGNORES_WEIGHTS = Mix(fixed=1)


class NeighbourScore(TwoHopScore):
    symmetric = True
    leaves_links_out = True

    def shares_pass(self) -> Hashable:
        return NeighbourScore

    def steps(self, scoring: Scoring) -> Steps:
        return VIA[scoring.via]

    def without_link(self, scorer: Scorer, together: Sequence[Any], sources: Array, targets: Array) -> Sequence[Array]:
        sizes = set_sizes_without_link(scorer, self.steps(scorer.scoring), sources, targets)
        return self.pairs(scorer, together, sources, targets, sizes)

    def in_full(self, graph: Graph) -> bool:
        return bool(self.counts) and not graph.weighted

    def why(self, graph: Graph) -> Why:
        return Why(middles=((self, None),))

    def work(self, reach: Reach, scoring: Scoring, whole_rows: bool) -> Any:
        paths = reach.paths.get(scoring.via, reach.paths["any"])
        if whole_rows:
            return paths * _WHOLE_ROW_SLOWDOWN
        return np.minimum(paths, reach.short_paths) + _FAR_PATH * np.minimum(paths, reach.far_paths)


class _NaiveBayes(NeighbourScore):
    """It takes links both ways, and needs all triangles. A neighbour that closes few counts against a pair."""

    leaves_links_out = by_panels = False
    heap_bytes = 40

    def shares_pass(self) -> Hashable:
        return self.name

    def steps(self, scoring: Scoring) -> Steps:
        return VIA["any"]

    def why(self, graph: Graph) -> Why:
        return Why(middles=((self, "any"),))

    def work(self, reach: Reach, scoring: Scoring, whole_rows: bool) -> Any:
        return super().work(reach, Scoring(via="any"), whole_rows)


def _log_odds_over_degree(graph: Graph, onward: MatrixName, nodes: Nodes) -> Array:
    from mrlink.mr_jobs.kernels.triangles import count_triangles

    count_triangles(graph.matrix(onward), np.zeros(graph.size, np.uint8), triangles := np.zeros(graph.size))
    degree, triangles, known = graph.degree()[nodes], triangles[nodes], float(np.count_nonzero(graph.known))
    linked = max(graph.degree().sum(), 1)
    unlinked = max(known * (known - 1) - linked, 1)  # 1 keeps the logarithm of a complete graph finite
    odds = unlinked * (triangles + 1) / (linked * (degree * (degree - 1) / 2 - triangles + 1))
    return logarithm(odds) * inverse(degree)


def _one_over_log_degree(graph: Graph, onward: MatrixName, nodes: Nodes) -> Array:
    if graph.weighted:
        return inverse(logarithm(graph.strength()[nodes], np.log1p))
    return inverse(logarithm(np.maximum(graph.degree()[nodes], 2)))  # d(z) is 1 only on a path back to the source


# |Z|. Liben-Nowell and Kleinberg 2004.
CN = NeighbourScore("cn", counts="common neighbours")

# The sum over Z of 1 / ln d(z). Adamic and Adar 2003.
AA = NeighbourScore("aa", share=_one_over_log_degree)

# The sum over Z of 1 / |out(z)|. Zhou, Lü and Zhang 2009.
RA = NeighbourScore("ra", share=lambda graph, onward, nodes: inverse(graph.strength(onward)[nodes]))

# |Z| / |out(u) ∪ in(v)|. Liben-Nowell and Kleinberg 2004.
JACCARD = NeighbourScore("jaccard", mix=_IGNORES_WEIGHTS, divisor=Divisor(sizes=1, shared=-1))

# |Z| / sqrt(|out(u)| |in(v)|). Salton and McGill 1983.
COSINE = NeighbourScore("cosine", mix=_IGNORES_WEIGHTS, divisor=Divisor(root=1))

# The sum over N(u) ∩ N(v) of ln(s R(z)) / d(z), where s is the odds against a link, and R(z) the odds of one between
# two neighbours of z. Local naive Bayes; Liu, Zhang, Lü and Zhou 2011.
LNB = _NaiveBayes("lnb", share=_log_odds_over_degree, mix=_IGNORES_WEIGHTS)

SCORES = [CN, AA, RA, JACCARD, COSINE, LNB]


def share_a_neighbour(scorer: Scorer, sources: Array, targets: Array) -> Array:
    """For each pair, whether any of these scores could reach it."""
    return scorer.but(scoring=Scoring(via="any")).raw_pairs([CN], sources, targets)[CN] > 0
