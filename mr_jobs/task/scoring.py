"""The base of the jobs that map the prepared graph."""

import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.blocks import Block, map_block
from mrlink.mr_jobs.core.sparse import NO_ROWS, NODE
from mrlink.mr_jobs.graph.graph import Graph
from mrlink.mr_jobs.scores.methods import SYMMETRIC_SCORES, scores_in
from mrlink.mr_jobs.task.job import BlockJob, Records

if TYPE_CHECKING:
    from mrlink.mr_jobs.scores.workspace import Selection

_FOLD_EVERY = 4


class ScoringJob(BlockJob):
    SIDE_FILES = ("graph", "sources", "targets", "statistics", "model")

    def open_graph(self) -> None:
        self.graph = Graph(map_block(self.required_file("graph")))

    def open_scorer(self) -> None:
        from mrlink.mr_jobs.scores.distribution import Statistics
        from mrlink.mr_jobs.scores.scorer import Scorer

        self.open_graph()
        statistics, model = self.side_file("statistics"), self.side_file("model")
        self.scorer = Scorer(self.graph, self.settings, Statistics(map_block(statistics)) if statistics else None)
        if model:
            from mrlink.mr_jobs.scores.learned.model import load_model
            from mrlink.mr_jobs.scores.learned.ranker import Ranker

            self.scorer.ranker = Ranker(load_model(model))

    def listed_nodes(self, name: str) -> Array | None:
        """The nodes in the side file of sources or of targets, if there is one."""
        path = self.side_file(name)
        if not path:
            return None
        found = self.graph.find(map_block(path))
        return found[found >= 0].astype(NODE)

    def selection(self, method: str) -> "Selection":
        """What the user's options keep of a method's rows."""
        from mrlink.mr_jobs.scores.workspace import NOBODY, Selection

        graph, settings, scorer = self.graph, self.settings, self.scorer
        overall = settings.top_n is not None or settings.threshold is not None
        once = overall and not graph.directed and scores_in([method]) <= set(SYMMETRIC_SCORES)
        return Selection(
            k=settings.top_n or (graph.size if overall else settings.top_k),
            floor=float(scorer.rounded(method, np.array([max(settings.threshold or 0, 0)], float))[0])
            if overall
            else 0.0,
            existing=NO_ROWS if settings.keep_existing else graph.matrix("out"),
            excluded=graph.matrix("exclude") if graph.has("exclude") else NO_ROWS,
            targets=scorer.once("targets", lambda: self.listed_nodes("targets")),
            mirror=scorer.once("mirror", self._source_positions) if once else NOBODY,
        )

    def _source_positions(self) -> Array:
        sources = self.listed_nodes("sources")
        if sources is None:
            return self.graph.position
        positions = np.full(self.graph.size, np.iinfo(NODE).max, NODE)
        positions[sources] = self.graph.position[sources]
        return positions


class SummingJob(ScoringJob):
    """Its mappers' blocks fold into one: first inside each mapper, as a combiner would, then in a single reducer."""

    def fold(self, blocks: list[Block]) -> Block:
        raise NotImplementedError

    def folded(self, blocks: Iterable[Block]) -> list[Block]:
        """One block, or none if there were none."""
        total: list[Block] = []
        remaining = iter(blocks)
        while more := list(itertools.islice(remaining, _FOLD_EVERY)):
            total = [self.fold(total + more)]
        return total

    def map_pairs(self, pairs: Iterable[tuple[Any, Any]], step_num: int = 0) -> Records:
        blocks = (block for _, block in super().map_pairs(pairs, step_num))
        return (("all", block) for block in self.folded(blocks))

    def reduce_pairs(self, pairs: Iterable[tuple[str, Block]], step_num: int = 0) -> Records:
        return self.stream_pairs(pairs, step_num)
