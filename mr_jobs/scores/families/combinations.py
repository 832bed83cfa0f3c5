"""Weighted sums of other scores: of each over its σ (combine), or of its ranks (borda). Tsugawa and Kito 2017.

Both need a pass over all candidate pairs first, for the statistics of their parts.
"""

import bisect
import functools
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, row_numbers
from mrlink.mr_jobs.core.errors import InputError
from mrlink.mr_jobs.core.sparse import Matrix, stack
from mrlink.mr_jobs.graph.graph import Graph
from mrlink.mr_jobs.graph.schema import MatrixName
from mrlink.mr_jobs.scores.candidates import Selection
from mrlink.mr_jobs.scores.score import Lister, Score, Why
from mrlink.mr_jobs.scores.scorer import Scorer
from mrlink.mr_jobs.scores.settings import Scoring

KINDS = ("combine", "borda")
_MAX_WEIGHT = 1e100


class Combination(Score):
    def __init__(self, name: str, score_named: Callable[[str], Score]) -> None:
        """From a name such as borda:ra=0.5,rtp=0.5."""
        kind, _, text = name.partition(":")
        terms = [term.partition("=") for term in text.split(",")]
        parts = [score_named(part) for part, _, _ in terms]
        try:
            weights = dict(zip(parts, (float(weight) for _, _, weight in terms)))
        except ValueError:
            weights = {}
        usable = all(0 <= weight < math.inf for weight in weights.values()) and any(weights.values())
        if len(weights) < max(len(terms), 2) or not usable:
            raise InputError(
                f"--{kind} {text}: give two or more different scores and their weights, as in ra=0.5,rtp=0.5"
            )
        if max(weights.values()) > _MAX_WEIGHT:
            raise InputError(f"--{kind} {text}: a weight is past the limit of {_MAX_WEIGHT}; scale them all down")
        for part in (part for part in parts if part.needs_model):
            raise InputError(f"--{kind} {text}: {part} already combines the other scores; use --score {part}")
        self.name, self.by_rank, self.weights, self.parts = name, kind == "borda", weights, tuple(parts)
        self.symmetric = all(part.symmetric for part in parts)
        self.pair_slowdown = 20

    def shares_pass(self) -> Hashable:
        return self.parts

    def lister(self, scorer: Scorer, together: Sequence["Combination"], sources: Array, selection: Selection) -> Lister:
        return lambda: self._lists(scorer, together, sources, selection)

    def _lists(
        self, scorer: Scorer, together: Sequence["Combination"], sources: Array, selection: Selection
    ) -> list[Matrix]:
        """Over all candidates: the parts' whole rows, lined up and added, and only then cut."""
        found: list[list[Matrix]] = [[] for _ in together]
        whole = selection._replace(k=scorer.graph.size, floor=0.0, ranked=False)
        sparse, dense = ([part for part in self.parts if part.dense == kind] for kind in (False, True))
        for batch in scorer.in_batches(self.parts if selection.k >= scorer.graph.size else sparse, sources):
            rows = scorer.lists(sparse, batch, whole)
            for part in dense:  # everyone has such a score, but among those with no other, only the best can win
                floor = min(scorer.once(_least_alone, each, part, selection.floor) for each in together)
                rows |= scorer.lists([part], batch, selection._replace(floor=floor))
            indptr, nodes, values = scorer.join(list(rows.values()))
            columns = dict(zip(rows, values))
            if dense:
                columns |= scorer.raw_pairs(dense, batch[row_numbers(indptr)], nodes)
            for lists, each, scores in zip(found, together, _combined(scorer, together, columns)):
                lists.append(scorer.select(batch, selection, Matrix(indptr, nodes, scores), each.by_rank))
        return list(map(stack, found))

    def pairs(
        self, scorer: Scorer, together: Sequence["Combination"], sources: Array, targets: Array
    ) -> Sequence[Array]:
        return list(_combined(scorer, together, scorer.raw_pairs(self.parts, sources, targets)))

    def in_full(self, graph: Graph) -> bool:
        return self.by_rank

    def why(self, graph: Graph) -> Why:
        whys = [part.why(graph) for part in self.parts]
        middles = sorted((each for why in whys for each in why.middles), key=lambda each: (each[1] or "", each[0].name))
        return Why(
            follow_back=any(why.follow_back for why in whys),
            own_reposts=any(why.own_reposts for why in whys),
            reposters=next((why.reposters for why in whys if why.reposters), None),
            middles=tuple(middles),
            popularity=any(why.popularity for why in whys),
        )

    def row_size(self, graph: Graph, sources: Array, scoring: Scoring) -> float:
        return 0.0  # its parts are counted

    def matrices(self, scoring: Scoring) -> Iterable[MatrixName]:
        return [name for part in self.parts for name in part.matrices(scoring)]


def _combined(scorer: Scorer, together: Sequence[Combination], columns: dict[Score, Array]) -> Iterator[Array]:
    statistics = scorer.statistics
    assert statistics

    @functools.cache
    def standardized(part: Score, by_rank: bool) -> Array:
        return statistics.standardized(part.name, by_rank, np.maximum(columns[part], 0))  # as in whole rows

    for each in together:
        yield functools.reduce(
            np.add, (weight * standardized(part, each.by_rank) for part, weight in each.weights.items())
        )


def _least_alone(scorer: Scorer, combination: Combination, part: Score, floor: float) -> float:
    """The least whole-number score of this part that reaches the floor with no help from the others."""

    def alone(value: int) -> float:
        columns = {each: np.array([float(value * (each is part))]) for each in combination.parts}
        return float(next(_combined(scorer, [combination], columns))[0])

    return bisect.bisect_left(range(1 << 62), floor * (1 - 1e-9), key=alone) if floor else 0
