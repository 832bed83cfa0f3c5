"""Scores of given pairs, in the order of their file.

In:     pieces of the file of pairs
Out:    rows of source, target and one score for each method
Memory: a few chunks of pairs
"""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np
from mrjob.step import MRStep

from mrlink.mr_jobs.core.blocks import Block, nest, unnest
from mrlink.mr_jobs.core.sparse import NODE
from mrlink.mr_jobs.scores.settings import Scoring
from mrlink.mr_jobs.suggest.suggester import as_printed
from mrlink.mr_jobs.task.job import BlockJob, Records
from mrlink.mr_jobs.task.opening import SCORING_FILES, open_suggester
from mrlink.mr_jobs.task.reading import Place, Reading, chunks_of, pairs_in
from mrlink.mr_jobs.task.writing import PartWriter, Writing, Written


@dataclasses.dataclass
class PairScoring(Scoring, Reading, Writing):
    pass


class ScorePairs(BlockJob[PairScoring, Written]):
    SETTINGS, SUMMARY, SIDE_FILES = PairScoring, Written, SCORING_FILES
    INPUT = "files"

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper_init=self.open, mapper=self.mapper_score_pairs, reducer=self.reducer_in_file_order)]

    def open(self) -> None:
        self.suggester = open_suggester(self)

    def map_pairs(self, pairs: Iterable[Any], step_num: int = 0) -> Records:
        return super().map_pairs(chunks_of(self, pairs), step_num)

    def mapper_score_pairs(self, place: Place, chunk: Any) -> Records:
        from mrlink.mr_jobs.core.strings import from_strings

        (file, start, number), scorer = place, self.suggester.scorer
        sizes = [each["size"] for each in self.settings.inputs]
        share = (sum(sizes[:file]) + start) / max(sum(sizes), 1) if sizes else 0
        for section, rows in enumerate(pairs_in(place, chunk, scorer.graph)):
            ids = {end: from_strings(rows.columns[end]) for end in ("source", "target")}
            u, v = (scorer.graph.find(names) for names in ids.values())
            known = (u >= 0) & (v >= 0)
            linked = scorer.entries("out", u[known].astype(NODE), v[known].astype(NODE), values="none")
            counts = {"unknown_pairs": int((~known).sum()), "self_pairs": int((known & (u == v)).sum())}
            counts["linked_pairs"] = int(np.count_nonzero(linked))
            block = nest("source", ids["source"]) | nest("target", ids["target"])
            block["counts"] = counts | {"skipped_lines": rows.dropped["skipped lines"]}
            block["integer type"] = rows.integer_type if len(sizes) == 1 else None  # several files may differ
            for method, scores in self.suggester.pairs(u, v).items():
                block[f"scores/{method}"] = as_printed(scores, method.in_full(scorer.graph))
            yield self.key_for(f"{file:06d}-{start:015d}-{number:08d}-{section:04d}", share), block
        self.advance(chunk.size)

    def reduce_pairs(self, pairs: Iterable[tuple[str, Block]], step_num: int = 0) -> Records:
        self.writer = PartWriter(self)
        return self.writer.write(super().reduce_pairs(pairs, step_num))

    def reducer_in_file_order(self, key: str, blocks: list[Block]) -> Records:
        from mrlink.mr_jobs.core.strings import to_strings
        from mrlink.mr_jobs.formats.marks import unmarked

        for block in blocks:
            ids = {end: unmarked(to_strings(unnest(end, block))) for end in ("source", "target")}
            yield key, self.writer.encoded(ids | unnest("scores", block), block["integer type"], **block["counts"])


if __name__ == "__main__":
    ScorePairs.run()
