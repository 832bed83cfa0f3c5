"""X_0 = I, cut into blocks of sources that are about equal work.

In:     one line for each scoring task: "i/n" asks for the i-th of n shares, from 0
Out:    blocks of rows of the identity matrix, consecutive in output order
Memory: arrays with one entry for each node
"""

import dataclasses
from itertools import pairwise
from typing import Any

import numpy as np
from mrjob.protocol import RawValueProtocol
from mrjob.step import MRStep

from mrlink.mr_jobs.core.arrays import Array, even_cuts, scramble
from mrlink.mr_jobs.core.sparse import diagonal, pack
from mrlink.mr_jobs.scores.methods import Scoring
from mrlink.mr_jobs.scores.work import source_work
from mrlink.mr_jobs.task.job import Records
from mrlink.mr_jobs.task.scoring import ScoringJob

_BLOCK_WORK = 50e6  # a few hundredths of a second
_BLOCK_ROWS = 1 << 15
_MAX_BLOCKS = 500  # in a task, unless rows ask for more
_MIN_BLOCK_WORK = 2e6
_BLOCKS_PER_THREAD = 8


@dataclasses.dataclass
class Starting(Scoring):
    having: str | None = None  # only sources with an entry in this matrix
    sample: int | None = None
    seed: int = 1
    whole_rows: bool = False
    block_rows: int | None = None


class StartMatrix(ScoringJob):
    SETTINGS = Starting

    def input_protocol(self) -> Any:
        return RawValueProtocol()

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper_init=self.open_graph, mapper=self.mapper_diagonal_blocks)]

    def mapper_diagonal_blocks(self, _: None, line: str) -> Records:
        task, tasks = map(int, line.split("/"))
        sources = self._sources()
        work = source_work(self.graph, sources, self.settings, self.settings.whole_rows)
        first, last = even_cuts(work, tasks)[task : task + 2].tolist()
        self.summary["task work"] = {str(task): float(work[first:last].sum())}
        if not task:
            self.summary.update(sources=len(sources), work=float(work.sum()))
        cuts = (first + self._block_cuts(work[first:last])).tolist()
        if len(cuts) < 2 and not task:
            cuts = [0, 0]  # an empty first block still makes the header appear
        for start, end in pairwise(cuts):
            block = {"sources": sources[start:end], "work": float(work[start:end].sum()), "multiplied": 0}
            block |= {"first": start, "share": start / max(len(sources), 1)}
            yield f"{start:010d}", block | pack("start", diagonal(sources[start:end]))

    def _sources(self) -> Array:
        graph, settings = self.graph, self.settings
        listed = self.listed_nodes("sources")
        sources = graph.in_output_order() if listed is None else listed[np.argsort(graph.position[listed])]
        if settings.having:
            sources = sources[graph.degree(settings.having)[sources] > 0]
        if settings.sample is not None and settings.sample < len(sources):
            luck = scramble(scramble(graph.hashes(sources)), settings.seed)
            sources = sources[np.sort(np.argsort(luck, kind="stable")[: settings.sample])]
        return sources

    def _block_cuts(self, work: Array) -> Array:
        if self.settings.block_rows:
            return np.append(np.arange(0, len(work), self.settings.block_rows), len(work))
        total = work.sum()
        to_share = min(total / _MIN_BLOCK_WORK, _BLOCKS_PER_THREAD * self.threads)
        limit = np.inf if self.settings.threshold is not None or self.settings.top_k > 100 else _MAX_BLOCKS
        blocks = max(to_share, min(total / _BLOCK_WORK, limit, len(work)), len(work) / _BLOCK_ROWS)
        return np.unique(even_cuts(work, int(blocks) + 1))


if __name__ == "__main__":
    StartMatrix.run()
