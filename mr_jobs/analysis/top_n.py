"""The N best pairs over all sources, or the N least plausible links.

In:     blocks of sources
Out:    rows of source, target, method, rank and score; by method, and then by rank
Memory: N pairs for each method, and one batch of lists on each thread
"""

import dataclasses
from collections.abc import Iterable

import numpy as np
from mrjob.step import MRStep

from mrlink.mr_jobs.analysis.overall import NO_PAIRS, as_pairs, best_pairs, floor_of
from mrlink.mr_jobs.core.arrays import Array, batches
from mrlink.mr_jobs.core.blocks import Block, nest, unnest
from mrlink.mr_jobs.core.sparse import pairs_of
from mrlink.mr_jobs.scores.methods import VIA, in_full
from mrlink.mr_jobs.scores.work import row_sizes
from mrlink.mr_jobs.task.job import Records
from mrlink.mr_jobs.task.scoring import SummingJob
from mrlink.mr_jobs.task.writing import printable
from mrlink.mr_jobs.top_k import Suggesting, TopK

_BATCH_ENTRIES = 1 << 20


@dataclasses.dataclass
class Ranking(Suggesting):
    least_plausible: bool = False


class TopN(TopK, SummingJob):
    SETTINGS = Ranking

    def steps(self) -> list[MRStep]:
        self.floors: dict[str, float] = {}  # they only rise, and spare later blocks most of their work
        mapper = self.mapper_weakest_links if self.settings.least_plausible else self.mapper_best_pairs
        return [
            MRStep(
                mapper_init=self.open_scorer, mapper=mapper, reducer_init=self.open_scorer, reducer=self.reducer_top_n
            )
        ]

    def mapper_best_pairs(self, key: str, block: Block) -> Records:
        n, sources = self.settings.top_n, block["sources"]
        result: Block = {}
        for name in self.settings.methods:
            selection, best = self.selection(name), NO_PAIRS
            for part in batches(np.minimum(row_sizes(self.graph, sources, [name], self.settings), n), _BATCH_ENTRIES):
                floor = self.floors[name] = max(self.floors.get(name, selection.floor), floor_of(best, n))
                lists = self.scorer.lists([name], sources[part], selection._replace(floor=floor))[name]
                best = best_pairs(self.graph, [best, as_pairs(lists, sources[part])], n)
            self.floors[name] = max(self.floors.get(name, selection.floor), floor_of(best, n))
            result |= nest(name, best)
        self.advance(block["work"])
        yield key, result

    def mapper_weakest_links(self, key: str, block: Block) -> Records:
        """Scores are negated on the way, so that the weakest links are the best pairs."""
        sources, targets = pairs_of(self.graph.rows("out", block["sources"]), block["sources"])
        if not self.graph.directed:
            once = self.graph.position[sources] < self.graph.position[targets]
            sources, targets = sources[once], targets[once]
        result: Block = {}
        for name, scores in self._as_if_absent(sources, targets).items():
            pairs = {"sources": sources, "targets": targets, "scores": -self.scorer.rounded(name, scores)}
            result |= nest(name, best_pairs(self.graph, [pairs], self.settings.top_n))
        self.advance(block["work"])
        yield key, result

    def _as_if_absent(self, sources: Array, targets: Array) -> dict[str, Array]:
        """No path u → z → v uses the link u → v, so only the sizes of the two ends' sets change."""
        graph, methods = self.graph, self.settings.methods
        first, _, arriving = VIA[self.settings.via if graph.directed else "path"]
        one_way = self.scorer.entries("out", targets, sources) == 0
        left = graph.degree(first)[sources] - (one_way if first == "neighbours" else first == "out")
        right = graph.degree(arriving)[targets] - (one_way if arriving == "neighbours" else arriving == "in")
        scores = self.scorer.raw_pairs(methods, sources, targets) | {"pa": left * right}
        if "jaccard" in methods:
            sizes = graph.degree(first)[sources] + graph.degree(arriving)[targets]
            shared = np.rint(scores["jaccard"] * sizes / (1 + scores["jaccard"]))
            scores["jaccard"] = shared / np.maximum(left + right - shared, 1)
        return {name: scores[name] for name in methods}

    def fold(self, blocks: list[Block]) -> Block:
        result: Block = {}
        for name in self.settings.methods:
            result |= nest(name, best_pairs(self.graph, [unnest(name, block) for block in blocks], self.settings.top_n))
        return result

    def reducer_top_n(self, key: str, blocks: Iterable[Block]) -> Records:
        [total] = self.folded(blocks)
        for at, name in enumerate(self.settings.methods):
            best = unnest(name, total)
            rows = np.arange(len(best["scores"]), dtype=np.int32)
            scores = printable(np.abs(best["scores"]), in_full(name, self.graph.weighted))
            yield self.suggestions(
                key, best["sources"], rows, best["targets"], np.full_like(rows, at), rows + np.int64(1), scores
            )


if __name__ == "__main__":
    TopN.run()
