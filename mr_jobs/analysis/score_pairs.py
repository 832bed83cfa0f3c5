"""Scores of given pairs, in the order of their file.

In:     pieces of the file of pairs
Out:    rows of source, target and one score for each method
Memory: a few chunks of pairs
"""

import dataclasses
import itertools
from typing import TYPE_CHECKING, Any

import numpy as np
from mrjob.step import MRStep

from mrlink.mr_jobs.core.blocks import Block, nest, unnest
from mrlink.mr_jobs.core.sparse import NODE
from mrlink.mr_jobs.scores.methods import Scoring
from mrlink.mr_jobs.task.job import Records
from mrlink.mr_jobs.task.reading import Reading, ReadingJob
from mrlink.mr_jobs.task.scoring import ScoringJob
from mrlink.mr_jobs.task.writing import Writing, WritingJob, printable

if TYPE_CHECKING:
    from mrlink.mr_jobs.formats.rows import Rows


@dataclasses.dataclass
class PairScoring(Scoring, Reading, Writing):
    pass


class ScorePairs(ReadingJob, WritingJob, ScoringJob):
    SETTINGS = PairScoring

    def steps(self) -> list[MRStep]:
        return [
            MRStep(mapper_init=self.open_scorer, mapper=self.mapper_score_pairs, reducer=self.reducer_in_file_order)
        ]

    def mapper_score_pairs(self, place: tuple[int, int, int], chunk: Any) -> Records:
        from mrlink.mr_jobs.core.strings import from_strings
        from mrlink.mr_jobs.formats.reader import parse

        file, start, number = place
        sizes = [each["size"] for each in self.settings.inputs]
        share = (sum(sizes[:file]) + start) / max(sum(sizes), 1) if sizes else 0
        for section, rows in enumerate(parse(chunk)):
            rows.drop(rows.columns["target"].is_null())
            if not (start or number or chunk.dialect.like):
                self._check_reading(rows)
            ids = {end: from_strings(rows.columns[end]) for end in ("source", "target")}
            u, v = (self.graph.find(names) for names in ids.values())
            known = (u >= 0) & (v >= 0)
            usable = known & (u != v)
            counts = {"unknown pairs": int((~known).sum()), "self pairs": int((known & ~usable).sum())}
            block = nest("source", ids["source"]) | nest("target", ids["target"])
            block["counts"] = counts | {"skipped lines": rows.dropped["skipped lines"]}
            block["integer type"] = rows.integer_type if len(sizes) == 1 else None  # several files may differ
            found = self.scorer.pairs(self.settings.methods, u[usable].astype(NODE), v[usable].astype(NODE))
            for name, scores in found.items():
                block[f"scores/{name}"] = np.zeros(len(u))
                block[f"scores/{name}"][usable] = printable(scores, self.scorer.in_full(name))
            yield self.key_for(f"{file:06d}-{start:015d}-{number:08d}-{section:04d}", share), block
        self.advance(chunk.size)

    def _check_reading(self, rows: "Rows") -> None:
        """The pairs do not pass through the job that numbers ids, so their first chunk is judged here."""
        import pyarrow as pa

        from mrlink.mr_jobs.core.strings import from_strings
        from mrlink.mr_jobs.formats import evidence

        dialect = rows.chunk.dialect
        ids = list(itertools.chain(dialect.doubtful_first_row, *dialect.sample))
        known = self.graph.find(from_strings(pa.array(ids, pa.string()))) >= 0
        uses = {name: evidence.Use(found, found) for name, found in zip(ids, known.tolist())}
        tally = evidence.Tally(dialect, links=len(rows), sources=len(rows.columns["source"].unique()))
        evidence.check_side_file(tally, uses)
        evidence.check_first_row(dialect, [name for name in dialect.doubtful_first_row if uses[name].mentions])

    def reducer_in_file_order(self, key: str, blocks: list[Block]) -> Records:
        from mrlink.mr_jobs.core.strings import to_strings

        for block in blocks:
            ids = {end: to_strings(unnest(end, block)) for end in ("source", "target")}
            key, result = self.encoded(key, ids | unnest("scores", block), block["integer type"])
            yield key, result | {"counts": block["counts"]}


if __name__ == "__main__":
    ScorePairs.run()
