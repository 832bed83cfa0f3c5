"""The end of the chain: ranked lists with the users' own ids.

In:     blocks of sources; the mapper adds whatever candidates they still lack
Out:    rows of source, target, method, rank and score, in output order
Memory: a few blocks of lists
"""

import dataclasses
from typing import Any

import numpy as np
from mrjob.step import MRStep

from mrlink.mr_jobs.core.arrays import Array, offsets, ranges, row_numbers
from mrlink.mr_jobs.core.blocks import Block
from mrlink.mr_jobs.core.sparse import Matrix, keep, pairs_of, unpack
from mrlink.mr_jobs.neighbour_pairs import NeighbourPairs
from mrlink.mr_jobs.scores.methods import Scoring, in_full
from mrlink.mr_jobs.task.job import Records
from mrlink.mr_jobs.task.writing import Writing, WritingJob, printable


@dataclasses.dataclass
class Suggesting(Scoring, Writing):
    explain: bool = False
    fill: bool = False


class TopK(WritingJob, NeighbourPairs):
    SETTINGS = Suggesting

    def steps(self) -> list[MRStep]:
        return [
            MRStep(
                mapper_init=self.open_scorer,
                mapper=self.mapper_neighbour_pairs,
                reducer_init=self.open_scorer if self.settings.explain or self.settings.fill else self.open_graph,
                reducer=self.reducer_top_k,
            )
        ]

    def reducer_top_k(self, key: str, blocks: list[Block]) -> Records:
        block = max(blocks, key=lambda block: len(block["sources"]))
        sources, methods = block["sources"], self.settings.methods
        lists = [self._lists(name, block) for name in methods]
        sizes = np.column_stack([np.diff(each.indptr) for each in lists]).ravel()
        starts = offsets(sizes)
        targets, scores = np.empty(starts[-1], sources.dtype), np.empty(starts[-1])
        for at, each in enumerate(lists):
            places = ranges(starts[at : -1 : len(methods)], np.diff(each.indptr))
            targets[places], scores[places] = (
                each.indices,
                printable(each.values, in_full(methods[at], self.graph.weighted)),
            )
        row = np.repeat(np.arange(len(sources), dtype=np.int32), np.diff(starts[:: len(methods)]))
        method = np.repeat(np.tile(np.arange(len(methods), dtype=np.int32), len(sources)), sizes)
        yield self.suggestions(key, sources, row, targets, method, ranges(np.ones_like(sizes), sizes), scores)
        self.advance(0)  # no work to report, but this is where a task learns that it should stop

    def _lists(self, method: str, block: Block) -> Matrix:
        lists = unpack(f"lists/{method}", block)
        assert lists
        return self._filled(method, lists, block["sources"]) if self.settings.fill else lists

    def _filled(self, method: str, lists: Matrix, sources: Array) -> Matrix:
        """Pad short lists with the most followed accounts, which get the score 0."""
        ones = self.scorer.once("ones", lambda: np.ones(self.graph.size))
        popular = self.scorer.by_popularity(sources, self.selection(method), ones, self.graph.degree("in"))
        listed, offered = (
            u.astype(np.int64) << 32 | v for u, v in (pairs_of(each, sources) for each in (lists, popular))
        )
        popular = keep(popular, ~np.isin(offered, listed))
        rows = np.append(row_numbers(lists.indptr), row_numbers(popular.indptr))
        order = np.argsort(rows, kind="stable")
        indptr = lists.indptr + popular.indptr
        both = Matrix(
            indptr, np.append(lists.indices, popular.indices)[order], np.append(lists.values, popular.values * 0)[order]
        )
        return keep(both, np.arange(len(order)) - indptr[rows[order]] < self.settings.top_k)

    def suggestions(
        self, key: str, sources: Array, row: Array, targets: Array, method: Array, rank: Array, scores: Array
    ) -> tuple[str, Block]:
        """Output rows. row and method index the sources and the settings' methods."""
        import pyarrow as pa

        columns = {
            "source": pa.DictionaryArray.from_arrays(row, self.graph.ids(sources), safe=False),
            "target": self.graph.ids(targets),
            "method": pa.DictionaryArray.from_arrays(method, pa.array(self.settings.methods), safe=False),
            "rank": rank,
            "score": scores,
        }
        if self.settings.explain or self.settings.fill:
            columns |= self._reasons(sources[row], targets, method, scores)
        key, result = self.encoded(key, columns)
        return key, result | {"counts": {"filled": int((scores == 0).sum())}}

    def _reasons(self, sources: Array, targets: Array, method: Array, scores: Array) -> dict[str, Any]:
        from mrlink.mr_jobs.suggest import reasons

        found = reasons.no_reasons(len(scores))
        found.kinds[scores == 0] = reasons.popular(1).kinds
        for at, name in enumerate(self.settings.methods if self.settings.explain else []):
            own = (method == at) & (scores > 0)
            found.kinds[own], found.values[own] = reasons.find_reasons(self.scorer, name, sources[own], targets[own])
        columns = {"reason": reasons.as_text(self.graph, found)}
        if self.settings.explain and self.settings.holds_lists:
            columns["because"] = reasons.as_data(self.graph, found)
        return columns


if __name__ == "__main__":
    TopK.run()
