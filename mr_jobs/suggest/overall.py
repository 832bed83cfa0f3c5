"""The best N pairs over all sources, where lists give the best K of each."""

from collections.abc import Callable

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, batches
from mrlink.mr_jobs.core.blocks import Block
from mrlink.mr_jobs.core.sparse import NO_VALUES, NODE, Matrix, keep, pairs_of
from mrlink.mr_jobs.graph.graph import Graph
from mrlink.mr_jobs.scores.candidates import Selection
from mrlink.mr_jobs.scores.score import Score
from mrlink.mr_jobs.scores.work import row_sizes
from mrlink.mr_jobs.suggest.suggester import Suggester

NO_PAIRS = {"sources": np.zeros(0, NODE), "targets": np.zeros(0, NODE), "scores": NO_VALUES}
_BATCH_ENTRIES = 1 << 20

Lists = Callable[[Array, Selection], Matrix]  # of some of the sources, given by their places


def as_pairs(lists: Matrix, sources: Array, floor: float = -np.inf) -> Block:
    lists = keep(lists, lists.values >= floor)
    return dict(zip(NO_PAIRS, (*pairs_of(lists, sources), lists.values)))


def best_pairs(graph: Graph, parts: list[Block], n: int) -> Block:
    """Best first. Ties go as in a list, and then by the source's id."""
    pairs = {name: np.concatenate([part[name] for part in [NO_PAIRS, *parts]]) for name in NO_PAIRS}
    if len(pairs["scores"]) > n:
        kept = pairs["scores"] >= np.partition(pairs["scores"], -n)[-n]
        pairs = {name: column[kept] for name, column in pairs.items()}
    order = np.lexsort((graph.position[pairs["sources"]], pairs["targets"], -pairs["scores"]))[:n]
    return {name: column[order] for name, column in pairs.items()}


def floor_of(pairs: Block, n: int) -> float:
    """The least score that could still join these best pairs."""
    return float(pairs["scores"][-1]) if len(pairs["scores"]) == n else 0.0


class BestOfAll:
    """One for each task. Its threads share it."""

    def __init__(self) -> None:
        self.floors: dict[Score, float] = {}  # they only rise, and spare later blocks most of their work

    def of(self, suggester: Suggester, method: Score, sources: Array, lists_of: Lists) -> Block:
        """These sources' best pairs."""
        scorer, selection, best = suggester.scorer, suggester.selection(method), NO_PAIRS
        sizes = np.minimum(row_sizes(scorer.graph, sources, [method], scorer.scoring), selection.k)
        self.floors.setdefault(method, selection.floor)
        for part in batches(sizes, _BATCH_ENTRIES):
            lists = lists_of(np.arange(part.start, part.stop), selection._replace(floor=self.floors[method]))
            best = best_pairs(scorer.graph, [best, as_pairs(lists, sources[part])], selection.k)
            self.floors[method] = max(self.floors[method], floor_of(best, selection.k))
        return best
