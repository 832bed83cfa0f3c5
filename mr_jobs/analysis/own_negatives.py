"""Rank each test link among negatives of its own.

In:     pieces of the files that have a test link and one of its negatives in each row
Out:    a summary with each method's AUC, MRR and hits
Memory: a few chunks in a mapper; three counts for each test link and method in the one reducer
"""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np
from mrjob.step import MRStep

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.blocks import Block
from mrlink.mr_jobs.core.sparse import NODE
from mrlink.mr_jobs.scores.settings import Scoring
from mrlink.mr_jobs.task.folding import folded, for_one_reducer
from mrlink.mr_jobs.task.job import BlockJob, Records
from mrlink.mr_jobs.task.opening import SCORING_FILES, open_suggester
from mrlink.mr_jobs.task.reading import Place, Reading, chunks_of, nodes_in, pairs_in


@dataclasses.dataclass
class Contrasting(Scoring, Reading):
    pass


@dataclasses.dataclass
class RankedAlone:
    methods: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)
    test_links: int = 0  # that have negatives
    other_rows: int = 0  # whose link is no test link


class OwnNegatives(BlockJob[Contrasting, RankedAlone]):
    SETTINGS, SUMMARY, SIDE_FILES = Contrasting, RankedAlone, SCORING_FILES
    INPUT = "files"
    STREAMS_VALUES = True

    def steps(self) -> list[MRStep]:
        return [
            MRStep(mapper_init=self.open, mapper=self.mapper_compare, reducer_init=self.open, reducer=self.reducer_rank)
        ]

    def open(self) -> None:
        self.suggester = open_suggester(self)
        self.scorer, self.graph = self.suggester.scorer, self.suggester.scorer.graph

    def map_pairs(self, pairs: Iterable[Any], step_num: int = 0) -> Records:
        return for_one_reducer(self.fold, super().map_pairs(chunks_of(self, pairs), step_num))

    def mapper_compare(self, place: Place, chunk: Any) -> Records:
        for rows in pairs_in(place, chunk, self.graph):
            ends = np.array(nodes_in(rows, self.graph))
            ends = ends[:, (ends[:2] >= 0).all(axis=0)]
            u, v = ends[:2].astype(NODE)
            ends = ends.compress(self.scorer.entries("test", u, v, values="none") > 0, axis=1)
            others = len(rows) - ends.shape[1]
            if not self.graph.directed:  # a pair is scored from both ends, and each counts one half
                ends = np.hstack([ends, ends[[1, 0, 3, 2]]])
            keys, link = np.unique(ends[0] << 32 | ends[1], return_inverse=True)
            own, negative = self._scores(keys >> 32, keys.astype(NODE))[link], self._scores(*ends[2:])
            counts = np.column_stack([np.ones(len(link), np.int32), negative > own, negative == own])
            yield "", self.fold([{"links": keys[link], "counts": counts, "others": others}])
        self.advance(chunk.size)

    def _scores(self, u: Array, v: Array) -> Array:
        """[pair, method]."""
        return np.column_stack(list(self.suggester.pairs(u, v).values()))

    def fold(self, blocks: list[Block]) -> Block:
        from mrlink.mr_jobs.scores.statistics import summed_by_value

        links, counts = summed_by_value(
            *(np.concatenate([each[key] for each in blocks]) for key in ("links", "counts"))
        )
        return {"links": links, "counts": counts, "others": sum(block["others"] for block in blocks)}

    def reducer_rank(self, _: str, blocks: Iterable[Block]) -> None:
        [total], names = folded(self.fold, blocks), self.settings.names
        negatives, higher, tied = np.split(total["counts"].T, [1, 1 + len(names)])
        links = len(total["links"]) // (2 - self.graph.directed)
        self.summary.test_links, self.summary.other_rows = links, total["others"]
        for name, ahead in zip(names, higher + tied / 2) if links else ():
            self.summary.methods[name] = {
                "auc": float(1 - np.mean(ahead / negatives)),
                "auc error": float(np.std(ahead / negatives) / np.sqrt(links)),
                "mrr": float(np.mean(1 / (1 + ahead))),
                f"hits@{self.settings.top_k}": float(np.mean(1 + ahead <= self.settings.top_k)),
            }


if __name__ == "__main__":
    OwnNegatives.run()
