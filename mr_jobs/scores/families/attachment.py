"""Preferential attachment: |out(u)| |in(v)|, for every candidate. Liben-Nowell and Kleinberg 2004."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, batches
from mrlink.mr_jobs.core.sparse import NO_ROWS, NODE, Matrix
from mrlink.mr_jobs.graph.graph import Graph
from mrlink.mr_jobs.graph.schema import VIA, MatrixName
from mrlink.mr_jobs.scores.candidates import Selection, Targets, non_candidates
from mrlink.mr_jobs.scores.score import Lister, Score, Why
from mrlink.mr_jobs.scores.scorer import Scorer
from mrlink.mr_jobs.scores.settings import Scoring
from mrlink.mr_jobs.scores.two_hop import set_sizes_without_link


class _Attachment(Score):
    name = "pa"
    symmetric = dense = leaves_links_out = by_panels = reaches_items = True

    def lister(self, scorer: Scorer, together: Sequence[Any], sources: Array, selection: Selection) -> Lister:
        first, _, arriving = VIA[scorer.scoring.via]
        return most_popular(scorer, sources, selection, arriving, scorer.origin.own_rows(first))

    def pairs(self, scorer: Scorer, together: Sequence[Any], sources: Array, targets: Array) -> Sequence[Array]:
        first, _, arriving = VIA[scorer.scoring.via]
        return [scorer.origin.own_degree(first, sources) * scorer.graph.degree(arriving)[targets]]

    def without_link(self, scorer: Scorer, together: Sequence[Any], sources: Array, targets: Array) -> Sequence[Array]:
        return [np.multiply(*set_sizes_without_link(scorer, VIA[scorer.scoring.via], sources, targets))]

    def tally(self, scorer: Scorer, sources: Array) -> tuple[dict[str, Any], Array]:
        """Pairs are counted by the degrees of their ends, less the few that are not candidates."""
        from mrlink.mr_jobs.scores.statistics import merge_tallies, tally_counts

        first, _, arriving = VIA[scorer.scoring.via]
        left = scorer.graph.degree(first)[sources]
        degrees, members = scorer.once(_degree_classes, arriving)
        row, left_out = non_candidates(scorer.graph, sources)
        their_degrees = scorer.graph.degree(arriving)[left_out]

        own_degrees, own_members = np.unique(left, return_counts=True)
        tallies = [tally_counts(np.zeros(0), np.zeros(0, np.int64))]
        for part in batches(np.full(len(own_degrees), len(degrees)), 1 << 21):
            low, high = own_degrees[part][[0, -1]]
            inside = (left[row] >= low) & (left[row] <= high)
            values = np.append(np.outer(own_degrees[part], degrees), (left[row] * their_degrees)[inside])
            counts = np.append(np.outer(own_members[part], members), np.full(inside.sum(), -1))
            tallies.append(tally_counts(values, counts))

        def moment(power: int) -> Array:
            of_all = float(members @ (degrees**power).astype(np.int64))
            return left**power * (of_all - np.bincount(row, their_degrees**power, len(sources)))

        return merge_tallies(tallies), np.column_stack([moment(1), moment(2)])

    def in_full(self, graph: Graph) -> bool:
        return True

    def why(self, graph: Graph) -> Why:
        return Why(popularity=True)

    def row_size(self, graph: Graph, sources: Array, scoring: Scoring) -> float:
        return graph.size

    def own_matrices(self, scoring: Scoring) -> Iterable[MatrixName]:
        return [VIA[scoring.via].first]


def most_popular(scorer: Scorer, sources: Array, selection: Selection, by: MatrixName, own: Matrix = NO_ROWS) -> Lister:
    """The candidates with the longest rows in a matrix. Their score is that length, times that of the source's own."""
    from mrlink.mr_jobs.kernels.best import by_popularity

    order = scorer.once(_by_falling_degree, by, selection.targets)
    return scorer.workspace.bind_kernel(by_popularity, sources, selection, [True], own, scorer.graph.degree(by), order)


def _by_falling_degree(scorer: Scorer, matrix: MatrixName, targets: Targets | None) -> Array:
    graph = scorer.graph
    nodes = np.unique(targets.nodes[graph.holds(targets.nodes)]) if targets else np.arange(graph.size)[graph.own_nodes]
    return nodes[np.argsort(-graph.degree(matrix)[nodes], kind="stable")].astype(NODE)


def _degree_classes(scorer: Scorer, matrix: MatrixName) -> tuple[Array, Array]:
    return np.unique(scorer.graph.degree(matrix), return_counts=True)


PA = _Attachment()

SCORES = [PA]
