"""Judge the lists that predict would deliver against the test links.

In:     blocks of the sources that have test links
Out:    publishes "metrics": sums by bucket of sources, by degree and by activity
Memory: one block of lists on each thread

Sums are kept in fixed point, so that they do not depend on the order of adding. The driver resamples the buckets
for its intervals, and never sees a source.
"""

import dataclasses
from collections.abc import Iterable

import numpy as np
from mrjob.step import MRStep

from mrlink.mr_jobs.analysis.metrics import list_metrics
from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.blocks import Block, save_block
from mrlink.mr_jobs.core.sparse import Matrix, pairs_of
from mrlink.mr_jobs.neighbour_pairs import NeighbourPairs
from mrlink.mr_jobs.scores.methods import Scoring
from mrlink.mr_jobs.task.job import Records
from mrlink.mr_jobs.task.scoring import SummingJob

UNIT = 2**32
_BUCKETS = 2048
_CLASSES = 40  # 0, 1, 2 to 3, 4 to 7, ...


@dataclasses.dataclass
class Judging(Scoring):
    truth: str = "test"  # the matrix of right answers


class ListMetrics(SummingJob, NeighbourPairs):
    SETTINGS = Judging

    def steps(self) -> list[MRStep]:
        return [
            MRStep(
                mapper_init=self.open_scorer,
                mapper=self.mapper_judge_lists,
                reducer_init=self.open_graph,
                reducer=self.reducer_publish,
            )
        ]

    def mapper_judge_lists(self, key: str, block: Block) -> Records:
        graph, sources, truth = self.graph, block["sources"], self.settings.truth
        wanted = graph.degree(truth)[sources]
        values = np.array([self.judge(lists, sources) for lists in self.best_candidates(block).values()])
        fixed = np.rint(values * UNIT).astype(np.int64)
        groups = {
            "bucket": ((block["first"] + np.arange(len(sources))) % _BUCKETS, _BUCKETS),
            "degree": (_size_class(graph.degree()[sources]), _CLASSES),
            "activity": (_size_class(graph.strength("reposted")[sources]), _CLASSES),
        }
        result: Block = {}
        for name, (group, size) in groups.items():
            result[f"{name}/sources"] = np.bincount(group, minlength=size)
            result[f"{name}/sums"] = np.zeros((size, *fixed.shape[:2]), np.int64)
            np.add.at(result[f"{name}/sums"], group, fixed.transpose(2, 0, 1))

        u, v = pairs_of(graph.rows(truth, sources), sources)
        candidates = graph.size - 1 - graph.degree("out")[sources] * (not self.settings.keep_existing)
        by_chance = wanted / np.maximum(candidates, self.settings.top_k)
        result["links"], result["by chance"] = len(u), int(np.rint(by_chance * UNIT).sum(dtype=np.int64))
        result["beyond two hops"] = int((self.scorer.raw_pairs(["cn"], u, v, via="any")["cn"] == 0).sum())
        self.advance(block["work"])
        yield key, result

    def judge(self, lists: Matrix, sources: Array) -> Array:
        """[metric, source], in the order of METRICS."""
        k, wanted = self.settings.top_k, self.graph.degree(self.settings.truth)[sources]
        hit = self.scorer.entries(self.settings.truth, *pairs_of(lists, sources), values="none") > 0
        return list_metrics(lists.indptr, hit, wanted, k)

    def fold(self, blocks: list[Block]) -> Block:
        return {name: sum(block[name] for block in blocks) for name in blocks[0]}

    def reducer_publish(self, _: str, blocks: Iterable[Block]) -> None:
        [total] = self.folded(blocks)
        save_block(self.publish("metrics"), total | self._gains_by_degree())

    def _gains_by_degree(self) -> Block:
        """For each degree, how many nodes had it and how many new links they gained."""
        degrees, group, members = np.unique(self.graph.degree("in"), return_inverse=True, return_counts=True)
        gains, targets = np.zeros(len(degrees), np.int64), self.graph.matrix("test").indices
        for at in range(0, len(targets), 1 << 22):
            gains += np.bincount(group[targets[at : at + (1 << 22)]], minlength=len(degrees))
        return {"growth/degree": degrees, "growth/nodes": members, "growth/gains": gains}


def _size_class(sizes: Array) -> Array:
    return np.minimum(np.frexp(sizes)[1], _CLASSES - 1)


if __name__ == "__main__":
    ListMetrics.run()
