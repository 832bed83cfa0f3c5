"""The learned score, inside a task: candidates, their features, and the trees."""

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, batches, row_numbers, run_starts
from mrlink.mr_jobs.core.sparse import Matrix, pairs_of, stack
from mrlink.mr_jobs.scores.learned.features import Features, Inputs, as_matrix
from mrlink.mr_jobs.scores.learned.model import Model
from mrlink.mr_jobs.scores.learned.trees import margins, read_trees
from mrlink.mr_jobs.scores.scorer import Scorer
from mrlink.mr_jobs.scores.workspace import Selection

_SOURCES_AT_ONCE = 512


class Ranker:
    def __init__(self, model: Model) -> None:
        self.fallback: str | None = model["fallback"]  # a single score that stands in for the trees
        self.inputs = Inputs(model["graph"]["reposts"], model["graph"]["times"])
        self.names: list[str] = model["features"]
        self.trees = None if self.fallback else read_trees(model["trees"], len(self.names))

    def _scores(self, columns: dict[str, Array], rows: Array | slice = slice(None)) -> Array:
        """Between 0 and 1, in the order of the trees' margin. Plain arithmetic gives the same bits everywhere."""
        assert self.trees
        margin = margins(self.trees, as_matrix(columns, self.names)[rows])
        return 0.5 + 0.5 * margin / np.sqrt(4 + margin * margin)

    def lists(self, scorer: Scorer, sources: Array, selection: Selection) -> Matrix:
        features = Features(scorer, self.inputs)
        if self.fallback:
            return features.scorer.lists([self.fallback], sources, selection)[self.fallback]
        found = []
        for part in batches(np.ones(len(sources)), _SOURCES_AT_ONCE):
            pairs, columns = features.candidates(sources[part], selection, at_least=scorer.scoring.top_k)
            found.append(scorer.select(sources[part], selection, pairs._replace(values=self._scores(columns))))
        return stack(found)

    def pairs(self, scorer: Scorer, sources: Array, asked: Matrix) -> Array:
        """Scores of any pairs, whether or not they would have been candidates."""
        features = Features(scorer, self.inputs)
        if self.fallback:
            return features.scorer.raw_pairs([self.fallback], *pairs_of(asked, sources))[self.fallback]
        keys, copies = np.unique(row_numbers(asked.indptr) << 32 | asked.indices, return_inverse=True)
        starts, scores = np.append(run_starts(keys >> 32), len(keys)), np.empty(len(keys))
        for part in batches(np.diff(starts) + 100, 100 * _SOURCES_AT_ONCE):
            first, last = starts[part.start], starts[part.stop]
            numbered = Matrix(
                starts[part.start : part.stop + 1] - first,
                keys[first:last].astype(np.uint32),
                np.arange(first, last) + 1.0,
            )
            pairs, columns = features.candidates(sources[part], scorer.candidates, numbered)
            rows = np.flatnonzero(pairs.values)
            scores[pairs.values[rows].astype(np.int64) - 1] = self._scores(columns, rows)
        return scores[copies]
