"""Examples for the learned ranker: each candidate's features, and whether it is one of the hidden links.

In:     blocks of a bounded sample of the sources that have hidden links
Out:    publishes "examples", with each source's average precision under every single score, to compare against
Memory: the examples, in the one reducer
"""

import dataclasses
from collections.abc import Iterable

import numpy as np
from mrjob.step import MRStep

from mrlink.mr_jobs.analysis.list_metrics import Judging, ListMetrics
from mrlink.mr_jobs.core.blocks import Block, save_block
from mrlink.mr_jobs.core.sparse import pairs_of
from mrlink.mr_jobs.task.job import Records


@dataclasses.dataclass
class Teaching(Judging):
    reposts: bool = False
    times: bool = False


class TrainingRows(ListMetrics):
    SETTINGS = Teaching

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper_init=self.open_scorer, mapper=self.mapper_examples, reducer=self.reducer_publish)]

    def mapper_examples(self, key: str, block: Block) -> Records:
        from mrlink.mr_jobs.scores.learned.features import Features, Inputs, as_matrix

        sources, features = block["sources"], Features(self.scorer, Inputs(self.settings.reposts, self.settings.times))
        pairs, columns = features.candidates(sources, self.scorer.candidates)
        by_pair = {
            "features": as_matrix(columns, sorted(columns)),
            "hidden": self.scorer.entries("test", *pairs_of(pairs, sources), values="none") > 0,
        }
        by_source = {
            "sizes": np.diff(pairs.indptr),
            "wanted": self.graph.degree("test")[sources],
            "hashes": self.graph.hashes(sources),
        }
        by_source["singles"] = np.column_stack(
            [self.judge(lists, sources)[0] for lists in self.best_candidates(block).values()]
        )
        self.advance(block["work"])
        yield key, by_pair | by_source | {"names": sorted(columns), "first": block["first"]}

    def folded(self, blocks: Iterable[Block]) -> list[Block]:
        return list(blocks)  # they must be joined in order, which only the reducer can do

    def reducer_publish(self, _: str, blocks: Iterable[Block]) -> None:
        parts = sorted(blocks, key=lambda block: block["first"])
        joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0].keys() - {"names", "first"}}
        save_block(self.publish("examples"), joined | {"names": parts[0]["names"]})


if __name__ == "__main__":
    TrainingRows.run()
