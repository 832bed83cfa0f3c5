"""σ and the ranks of each part of a combination, over all candidate pairs.

In:     blocks of sources
Out:    publishes "statistics": for each part its σ, its best million scores, and a histogram of the rest
Memory: one batch of whole rows and a histogram on each thread; two sums for each source
"""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np
from mrjob.step import MRStep

from mrlink.mr_jobs.core.blocks import Block, save_block, unnest
from mrlink.mr_jobs.scores.candidates import count_candidates
from mrlink.mr_jobs.scores.settings import Scoring
from mrlink.mr_jobs.task.folding import folded, for_one_reducer
from mrlink.mr_jobs.task.job import BlockJob, Records
from mrlink.mr_jobs.task.opening import SCORING_FILES, open_suggester


@dataclasses.dataclass
class Tallied:
    binned: list[str] = dataclasses.field(default_factory=list)  # the scores whose lower ranks come from a histogram


class ScoreStatistics(BlockJob[Scoring, Tallied]):
    SETTINGS, SUMMARY, SIDE_FILES = Scoring, Tallied, SCORING_FILES
    STREAMS_VALUES = True

    def steps(self) -> list[MRStep]:
        return [
            MRStep(
                mapper_init=self.open, mapper=self.mapper_tally, reducer_init=self.open, reducer=self.reducer_publish
            )
        ]

    def open(self) -> None:
        from mrlink.mr_jobs.analysis.tallies import Tallies

        self.tallies = Tallies(open_suggester(self))
        self.scorer, self.graph, self.methods = self.tallies.scorer, self.tallies.scorer.graph, self.tallies.methods

    def map_pairs(self, pairs: Iterable[Any], step_num: int = 0) -> Records:
        return for_one_reducer(self.fold, super().map_pairs(pairs, step_num))

    def mapper_tally(self, key: str, block: Block) -> Records:
        graph, sources = self.graph, block["sources"]
        # Nodes that only test links name must not move σ or a rank.
        pairs = count_candidates(self.scorer, sources[graph.known[sources]], only_known=True)
        result = {"pairs": int(pairs.astype(np.int64).sum())}
        for _batch in self.tallies.count(sources, result):
            pass
        self.advance(block["work"])
        yield key, result

    def fold(self, blocks: list[Block]) -> Block:
        return self.tallies.fold(blocks)

    def reducer_publish(self, _: str, blocks: Iterable[Block]) -> None:
        from mrlink.mr_jobs.scores.statistics import standard_deviation

        [total], names = folded(self.fold, blocks), self.settings.names
        total["sigma"] = {
            name: standard_deviation(total.pop(f"{name}/moments"), unnest(name, total), total["pairs"])
            for name in names
        }
        total["in full"] = {method.name: method.in_full(self.graph) for method in self.methods}
        save_block(self.publish("statistics"), total)
        self.summary.binned = [
            name for name in names if total[f"{name}/counts"].sum() > total[f"{name}/top counts"].sum()
        ]


if __name__ == "__main__":
    ScoreStatistics.run()
