"""Examples for the learned ranker: each candidate's features, and whether it is one of the hidden links.

In:     blocks of a bounded sample of the sources that have hidden links
Out:    publishes "examples", with each source's average precision under every single score, to compare against
Memory: the examples, in the one reducer
"""

import dataclasses

import numpy as np
from mrjob.step import MRStep

from mrlink.mr_jobs.analysis import metrics
from mrlink.mr_jobs.core.blocks import Block, save_block
from mrlink.mr_jobs.core.sparse import pairs_of
from mrlink.mr_jobs.neighbour_pairs import all_lists
from mrlink.mr_jobs.scores.candidates import all_candidates
from mrlink.mr_jobs.scores.settings import Scoring
from mrlink.mr_jobs.task.job import BlockJob, NoSummary, Records
from mrlink.mr_jobs.task.opening import SCORING_FILES, open_suggester


@dataclasses.dataclass
class Teaching(Scoring):
    reposts: bool = False
    times: bool = False
    attributes: bool = False


class TrainingRows(BlockJob[Teaching, NoSummary]):
    SETTINGS, SIDE_FILES = Teaching, SCORING_FILES

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper_init=self.open, mapper=self.mapper_examples, reducer=self.reducer_publish)]

    def open(self) -> None:
        self.suggester = open_suggester(self)

    def mapper_examples(self, _: str, block: Block) -> Records:
        from mrlink.mr_jobs.scores.learned.features import Features, Inputs, as_matrix

        scorer, graph, sources = self.suggester.scorer, self.suggester.scorer.graph, block["sources"]
        features = Features(scorer, Inputs(self.settings.reposts, self.settings.times, self.settings.attributes))
        pairs, columns = features.candidates(sources, all_candidates(scorer))
        by_pair = {
            "features": as_matrix(columns, sorted(columns)),
            "hidden": scorer.entries("test", *pairs_of(pairs, sources), values="none") > 0,
        }
        singles = [
            metrics.judge_lists(scorer, "test", lists, sources)[0]
            for lists in all_lists(self.suggester, block).values()
        ]
        by_source = {
            "sizes": np.diff(pairs.indptr),
            "wanted": graph.degree("test")[sources],
            "hashes": graph.hashes(sources),
            "singles": np.column_stack(singles),
        }
        self.advance(block["work"])
        yield "all", by_pair | by_source | {"names": sorted(columns), "first": block["first"]}

    def reducer_publish(self, _: str, blocks: list[Block]) -> None:
        parts = sorted(blocks, key=lambda block: block["first"])
        joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0].keys() - {"names", "first"}}
        save_block(self.publish("examples"), joined | {"names": parts[0]["names"]})


if __name__ == "__main__":
    TrainingRows.run()
