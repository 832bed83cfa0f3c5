"""AUC and MRR of the test links against a fixed list of non-links.

In:     blocks of sources
Out:    a summary with both figures for each method
Memory: the distinct scores of the test links and the negatives, with their counts
"""

import dataclasses
from collections.abc import Iterable

import numpy as np
from mrjob.step import MRStep

from mrlink.mr_jobs.analysis import metrics
from mrlink.mr_jobs.core.blocks import Block, nest, unnest
from mrlink.mr_jobs.core.sparse import pairs_of
from mrlink.mr_jobs.scores.methods import Scoring
from mrlink.mr_jobs.task.job import Records
from mrlink.mr_jobs.task.scoring import SummingJob

_SIDES = ("test", "negatives")


@dataclasses.dataclass
class Contrasting(Scoring):
    negatives: int = 0  # lines in their file; those that are not in the graph score 0


class RankNegatives(SummingJob):
    SETTINGS = Contrasting

    def steps(self) -> list[MRStep]:
        return [
            MRStep(
                mapper_init=self.open_scorer,
                mapper=self.mapper_score_both_sides,
                reducer_init=self.open_graph,
                reducer=self.reducer_rank,
            )
        ]

    def mapper_score_both_sides(self, key: str, block: Block) -> Records:
        result: Block = {}
        for side in _SIDES:
            rows = self.graph.rows(side, block["sources"])
            counts = rows.values if side == "negatives" else np.ones(len(rows.indices))
            for name, scores in self.scorer.pairs(self.settings.methods, *pairs_of(rows, block["sources"])).items():
                result |= nest(f"{side}/{name}", {"scores": scores, "counts": counts})
        self.advance(block["work"])
        yield key, result

    def fold(self, blocks: list[Block]) -> Block:
        from mrlink.mr_jobs.scores.distribution import summed_by_value

        result: Block = {}
        for prefix in (f"{side}/{name}" for side in _SIDES for name in self.settings.methods):
            columns = [
                np.concatenate([block[f"{prefix}/{column}"] for block in blocks]) for column in ("scores", "counts")
            ]
            result |= nest(prefix, dict(zip(("scores", "counts"), summed_by_value(*columns))))
        return result

    def reducer_rank(self, _: str, blocks: Iterable[Block]) -> None:
        [total] = self.folded(blocks)
        methods = {}
        for name in self.settings.methods:
            sides = [unnest(f"{side}/{name}", total) for side in _SIDES]
            levels = np.unique(np.concatenate([[0.0], *(side["scores"] for side in sides)]))
            # An undirected pair was scored from both ends, and each counts one half.
            true, false = (
                np.bincount(np.searchsorted(levels, side["scores"]), side["counts"], len(levels))
                / (2 - self.graph.directed)
                for side in sides
            )
            false[0] += max(self.settings.negatives - false.sum(), 0)
            methods[name] = {"auc": metrics.auc(true, false), "mrr": metrics.mean_reciprocal_rank(true, false)}
        self.summary["methods"] = methods


if __name__ == "__main__":
    RankNegatives.run()
