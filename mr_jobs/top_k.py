"""The end of the chain: ranked lists with the users' own ids.

In:     blocks of sources; the mapper adds whatever candidates they still lack
Out:    rows of source, target, method, rank and score, in output order
Memory: a few blocks of lists
"""

import dataclasses
from collections.abc import Iterable

import numpy as np
from mrjob.step import MRStep

from mrlink.mr_jobs.core.arrays import offsets, ranges
from mrlink.mr_jobs.core.blocks import Block
from mrlink.mr_jobs.neighbour_pairs import all_lists, with_all_lists
from mrlink.mr_jobs.scores.settings import Scoring
from mrlink.mr_jobs.suggest.suggester import as_printed
from mrlink.mr_jobs.suggest.table import Suggestions, columns_of
from mrlink.mr_jobs.task.job import BlockJob, Records
from mrlink.mr_jobs.task.opening import SCORING_FILES, open_suggester
from mrlink.mr_jobs.task.writing import PartWriter, Writing, Written


@dataclasses.dataclass
class Suggesting(Scoring, Writing):
    explain: bool = False
    fill: bool = False


class TopK(BlockJob[Suggesting, Written]):
    SETTINGS, SUMMARY, SIDE_FILES = Suggesting, Written, SCORING_FILES

    def steps(self) -> list[MRStep]:
        return [
            MRStep(
                mapper_init=self.open,
                mapper=self.mapper_neighbour_pairs,
                reducer_init=self.open,
                reducer=self.reducer_top_k,
            )
        ]

    def open(self) -> None:
        self.suggester = open_suggester(self)

    def mapper_neighbour_pairs(self, _: str, block: Block) -> Records:
        yield self.key_for(f"{block['first']:010d}", block["position"]), with_all_lists(self.suggester, block)
        self.advance(block["work"])

    def reduce_pairs(self, pairs: Iterable[tuple[str, Block]], step_num: int = 0) -> Records:
        self.writer = PartWriter(self)
        return self.writer.write(super().reduce_pairs(pairs, step_num))

    def reducer_top_k(self, key: str, blocks: list[Block]) -> Records:
        block = max(blocks, key=lambda block: len(block["sources"]))  # any other is the empty one, for the header
        rows, settings = self._in_output_order(block), self.settings
        columns = columns_of(self.suggester, rows, settings.explain, settings.fill, settings.holds_lists)
        yield key, self.writer.encoded(columns, filled=int((rows.score == 0).sum()))
        self.advance(0)  # no work to report, but this is where a task learns that it should stop

    def _in_output_order(self, block: Block) -> Suggestions:
        """By source, then by method, then by rank. The mapper has already found the lists and cut them to K."""
        suggester, sources, lists = self.suggester, block["sources"], all_lists(self.suggester, block)
        if self.settings.fill:
            lists = {method: suggester.filled(method, each, sources) for method, each in lists.items()}
        sizes = np.column_stack([np.diff(each.indptr) for each in lists.values()]).ravel()
        starts = offsets(sizes)
        targets, scores = np.empty(starts[-1], sources.dtype), np.empty(starts[-1])
        for at, (method, each) in enumerate(lists.items()):
            places = ranges(starts[at : -1 : len(lists)], np.diff(each.indptr))
            targets[places], scores[places] = (
                each.indices,
                as_printed(each.values, method.in_full(suggester.scorer.graph)),
            )
        source = np.repeat(np.arange(len(sources), dtype=np.int32), np.diff(starts[:: len(lists)]))
        methods = np.repeat(np.tile(np.arange(len(lists), dtype=np.int32), len(sources)), sizes)
        return Suggestions(sources, source, targets, methods, ranges(np.ones_like(sizes), sizes), scores)


if __name__ == "__main__":
    TopK.run()
