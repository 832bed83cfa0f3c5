"""X_0 = I, cut into blocks of sources that are about equal work.

In:     one line for each scoring task: "i/n" asks for the i-th of n shares, from 0
Out:    blocks of rows of the identity matrix, consecutive in output order
Memory: arrays with one entry for each node
"""

import dataclasses
from itertools import pairwise

import numpy as np
from mrjob.step import MRStep

from mrlink.mr_jobs.core.arrays import Array, even_cuts, scramble
from mrlink.mr_jobs.core.sparse import diagonal, pack
from mrlink.mr_jobs.graph.graph import Graph
from mrlink.mr_jobs.graph.schema import MatrixName
from mrlink.mr_jobs.scores.candidates import possible
from mrlink.mr_jobs.scores.registry import methods_of
from mrlink.mr_jobs.scores.settings import Scoring
from mrlink.mr_jobs.scores.work import RESULT_WORK, WORK_PER_CORE_SECOND, row_sizes, source_work
from mrlink.mr_jobs.task.job import BlockJob, Records
from mrlink.mr_jobs.task.opening import SCORING_FILES, listed_nodes, open_graph, open_suggester

_BLOCK_WORK = 50e6  # a few hundredths of a second
_BLOCK_ROWS = 1 << 15
_CARRYING_ROWS = 128
_MAX_BLOCKS = 500  # in a task, unless rows ask for more
_MIN_BLOCK_WORK = 2e6
_BLOCKS_PER_THREAD = 8
_SOURCES_AT_ONCE = 1 << 22
_LISTED_WORK = 2 * RESULT_WORK
_TRIAL_ABOVE, _TRIAL_SOURCES = 20e6, 32  # rows


@dataclasses.dataclass
class Starting(Scoring):
    having: MatrixName | None = None  # only sources with an entry in this matrix
    listing: MatrixName | None = None  # its rows are to be written out, which is work too
    sample: int | None = None
    seed: int = 1
    whole_rows: bool = False
    tries_out: bool = False  # it has all the side files of scoring, and may score a few sources
    block_rows: int | None = None


@dataclasses.dataclass
class Started:
    sources: int = 0
    work: float = 0.0
    unnamed: int = 0  # nodes
    rows: float = 0.0  # expected in the output, where lists are long
    task_work: dict[str, float] = dataclasses.field(default_factory=dict)


class StartMatrix(BlockJob[Starting, Started]):
    SETTINGS, SUMMARY, SIDE_FILES = Starting, Started, SCORING_FILES
    INPUT = "lines"

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper=self.mapper_diagonal_blocks)]

    def mapper_diagonal_blocks(self, _: None, line: str) -> Records:
        task, tasks = map(int, line.split("/"))
        graph, settings = open_graph(self), self.settings
        sources = self._sources(graph)
        work = np.empty(len(sources))
        for at in range(0, len(sources), _SOURCES_AT_ONCE):
            part = slice(at, at + _SOURCES_AT_ONCE)
            work[part] = source_work(graph, sources[part], methods_of(settings), settings, settings.whole_rows)
        rows = self._expected_rows(graph, sources) if settings.has_long_lists else np.zeros(len(sources))
        work += _LISTED_WORK * rows  # which also keeps a block's results small
        if settings.listing:
            work += RESULT_WORK * graph.degree(settings.listing)[sources]
        first, last = even_cuts(work, tasks)[task : task + 2].tolist()
        self.summary.task_work[str(task)] = float(work[first:last].sum())
        if not task:
            self.summary.sources, self.summary.work, self.summary.rows = len(sources), float(work.sum()), rows.sum()
            unnamed = listed_nodes(self, graph, "unnamed")
            self.summary.unnamed = 0 if unnamed is None else len(unnamed)
        cuts = (first + self._block_cuts(work[first:last], graph.panels)).tolist()
        if len(cuts) < 2 and not task:
            cuts = [0, 0]  # an empty first block still makes the header appear
        for start, end in pairwise(cuts):
            block = {"sources": sources[start:end], "work": float(work[start:end].sum()), "multiplied": 0}
            block |= {"first": start, "position": start / max(len(sources), 1)}
            yield f"{start:010d}", block | pack("start", diagonal(sources[start:end]))

    def _sources(self, graph: Graph) -> Array:
        settings, listed = self.settings, listed_nodes(self, graph, "sources")
        sources = graph.in_output_order() if listed is None else listed[np.argsort(graph.position[listed])]
        if graph.bipartite:
            sources = sources[possible(graph, settings.via, "source")[sources]]
        if settings.having:
            sources = sources[graph.degree(settings.having)[sources] > 0]
        if settings.sample is not None and settings.sample < len(sources):
            luck = scramble(scramble(graph.hashes(sources)), settings.seed)
            sources = sources[np.sort(np.argsort(luck, kind="stable")[: settings.sample])]
        return sources

    def _expected_rows(self, graph: Graph, sources: Array) -> Array:
        """For each source. Where the bound from its paths is large, a few sources are scored to see how loose it is."""
        settings, methods = self.settings, methods_of(self.settings)
        longest = graph.size if settings.threshold is not None else settings.top_k
        most = np.minimum(row_sizes(graph, sources, methods, settings), longest * len(methods))
        if most.sum() < _TRIAL_ABOVE or not settings.tries_out:
            return most
        suggester, shares = open_suggester(self), []
        for at in np.searchsorted(np.cumsum(most), (np.arange(_TRIAL_SOURCES) + 0.5) / _TRIAL_SOURCES * most.sum()):
            lists = suggester.lists(sources[at : at + 1], {})
            shares.append(sum(len(each.indices) for each in lists.values()) / most[at])
        return most * max(float(np.mean(shares)), 0.001)

    def _block_cuts(self, work: Array, panels: int) -> Array:
        if self.settings.block_rows:
            return np.append(np.arange(0, len(work), self.settings.block_rows), len(work))
        total = work.sum() / panels  # a mapper does one panel's share of a block
        to_share = min(total / _MIN_BLOCK_WORK, _BLOCKS_PER_THREAD * self.threads)
        # Records grow with the rows of a block, where those have long lists or carry their links.
        limit = np.inf if self.settings.has_long_lists else max(_MAX_BLOCKS, len(work) / _CARRYING_ROWS * (panels > 1))
        # A task in another process stops only between blocks, so long work gets some more of them.
        limit = max(limit, min(total / WORK_PER_CORE_SECOND, 10 * _MAX_BLOCKS))
        blocks = max(to_share, min(total / _BLOCK_WORK, limit, len(work)), len(work) / _BLOCK_ROWS)
        return np.unique(even_cuts(work, int(blocks) + 1))


if __name__ == "__main__":
    StartMatrix.run()
