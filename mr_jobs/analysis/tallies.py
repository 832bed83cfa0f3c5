"""How each method's scores are spread over all candidates of some sources. Two jobs count them so."""

import threading
from collections.abc import Iterator

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.blocks import Block, nest, unnest
from mrlink.mr_jobs.core.sparse import Matrix
from mrlink.mr_jobs.scores.candidates import all_candidates
from mrlink.mr_jobs.scores.score import Score
from mrlink.mr_jobs.scores.statistics import Tally, floor_of_top, merge_tallies, row_moments
from mrlink.mr_jobs.suggest.suggester import Suggester


class Tallies:
    """One for each task. Its threads share it."""

    def __init__(self, suggester: Suggester) -> None:
        self.scorer, self.methods = suggester.scorer, suggester.methods
        self._own = threading.local()
        self._floors: dict[Score, float] = {}  # no lower score is among the best million

    def count(self, sources: Array, result: Block) -> Iterator[tuple[Score, Array, Matrix]]:
        """Put each method's tally into the result, and yield the batches of whole rows on the way."""
        scorer, sparse = self.scorer, [method for method in self.methods if not method.dense]
        if not hasattr(self._own, "tallies"):
            self._own.tallies = {method: Tally(method.in_full(scorer.graph)) for method in sparse}
        moments = {method: [np.zeros((0, 2))] for method in sparse}
        for batch in scorer.in_batches(sparse, sources):
            for method, rows in scorer.lists(sparse, batch, all_candidates(scorer)).items():
                self._own.tallies[method].add(rows.values, self._floors.get(method, 0.0))
                moments[method].append(row_moments(rows))
                yield method, batch, rows
        for method in self.methods:
            if method.dense:
                tally, own_moments = method.tally(scorer, sources)
            else:
                tally, own_moments = self._own.tallies[method].take(), np.concatenate(moments[method])
            result |= nest(method.name, tally | {"moments": own_moments})

    def fold(self, blocks: list[Block]) -> Block:
        result = {"pairs": sum(block["pairs"] for block in blocks)}
        for method in self.methods:
            parts = [unnest(method.name, block) for block in blocks]
            tally = merge_tallies(parts)
            result |= nest(method.name, tally | {"moments": np.concatenate([part["moments"] for part in parts])})
            self._floors[method] = floor_of_top(tally)
        return result
