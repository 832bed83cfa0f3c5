"""AUC, MRR and hits of the test links against a fixed list of non-links.

In:     blocks of sources
Out:    a summary with those figures for each method
Memory: the distinct scores of the test links and the negatives, with their counts
"""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np
from mrjob.step import MRStep

from mrlink.mr_jobs.analysis import metrics
from mrlink.mr_jobs.core.blocks import Block, nest, unnest
from mrlink.mr_jobs.core.sparse import pairs_of
from mrlink.mr_jobs.graph.schema import MatrixName
from mrlink.mr_jobs.scores.settings import Scoring
from mrlink.mr_jobs.task.folding import folded, for_one_reducer
from mrlink.mr_jobs.task.job import BlockJob, Records
from mrlink.mr_jobs.task.opening import SCORING_FILES, open_suggester

_SIDES: tuple[MatrixName, ...] = ("test", "negatives")


@dataclasses.dataclass
class Contrasting(Scoring):
    negatives: int = 0  # lines in their file; those that are not in the graph score 0


@dataclasses.dataclass
class Ranked:
    test_links: float = 0  # among the negatives
    methods: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)


class RankNegatives(BlockJob[Contrasting, Ranked]):
    SETTINGS, SUMMARY, SIDE_FILES = Contrasting, Ranked, SCORING_FILES
    STREAMS_VALUES = True

    def steps(self) -> list[MRStep]:
        return [
            MRStep(
                mapper_init=self.open,
                mapper=self.mapper_score_both_sides,
                reducer_init=self.open,
                reducer=self.reducer_rank,
            )
        ]

    def open(self) -> None:
        self.suggester = open_suggester(self)

    def map_pairs(self, pairs: Iterable[Any], step_num: int = 0) -> Records:
        return for_one_reducer(self.fold, super().map_pairs(pairs, step_num))

    def mapper_score_both_sides(self, key: str, block: Block) -> Records:
        scorer, sources = self.suggester.scorer, block["sources"]
        result: Block = {}
        for side in _SIDES:
            rows = scorer.graph.rows(side, sources)
            counts = rows.values if side == "negatives" else np.ones(len(rows.indices))
            for method, scores in scorer.pairs(self.suggester.methods, *pairs_of(rows, sources)).items():
                result |= nest(f"{side}/{method}", {"scores": scores, "counts": counts})
        rows = scorer.graph.rows("negatives", sources)
        result["tested"] = float(rows.values @ scorer.entries("test", *pairs_of(rows, sources), values="none"))
        self.advance(block["work"])
        yield key, result

    def fold(self, blocks: list[Block]) -> Block:
        from mrlink.mr_jobs.scores.statistics import summed_by_value

        result: Block = {"tested": sum(block["tested"] for block in blocks)}
        for prefix in (f"{side}/{name}" for side in _SIDES for name in self.settings.names):
            columns = [
                np.concatenate([block[f"{prefix}/{column}"] for block in blocks]) for column in ("scores", "counts")
            ]
            result |= nest(prefix, dict(zip(("scores", "counts"), summed_by_value(*columns))))
        return result

    def reducer_rank(self, _: str, blocks: Iterable[Block]) -> None:
        [total] = folded(self.fold, blocks)
        directions = 2 - self.suggester.scorer.graph.directed
        self.summary.test_links = total["tested"] / directions
        for name in self.settings.names:
            sides = [unnest(f"{side}/{name}", total) for side in _SIDES]
            levels = np.unique(np.concatenate([[0.0], *(side["scores"] for side in sides)]))
            # An undirected pair was scored from both ends, and each counts one half.
            true, false = (
                np.bincount(np.searchsorted(levels, side["scores"]), side["counts"], len(levels)) / directions
                for side in sides
            )
            false[np.searchsorted(levels, 0)] += max(self.settings.negatives - false.sum(), 0)
            found = metrics.auc(true, false, squares=false)
            self.summary.methods[name] = found | metrics.among_negatives(true, false, self.settings.top_k)


if __name__ == "__main__":
    RankNegatives.run()
