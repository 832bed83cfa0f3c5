"""Judge scores over all candidate pairs of some sources: AUC, curves over the threshold, and the very best pairs.

In:     blocks of sources
Out:    a summary with each method's AUC and curves, and the overlap of their best pairs
Memory: as for the statistics of combinations, and the scores of these sources' test links
"""

import dataclasses
import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
from mrjob.step import MRStep

from mrlink.mr_jobs.analysis import metrics
from mrlink.mr_jobs.core.arrays import Array, batches
from mrlink.mr_jobs.core.blocks import Block, nest, unnest
from mrlink.mr_jobs.core.sparse import pairs_of
from mrlink.mr_jobs.scores.candidates import all_candidates, count_candidates
from mrlink.mr_jobs.scores.score import Score
from mrlink.mr_jobs.scores.settings import Scoring
from mrlink.mr_jobs.suggest.overall import NO_PAIRS, as_pairs, best_pairs, floor_of
from mrlink.mr_jobs.task.folding import folded, for_one_reducer
from mrlink.mr_jobs.task.job import BlockJob, Records
from mrlink.mr_jobs.task.opening import SCORING_FILES, open_suggester

COMPARED_PAIRS = 2000
_DENSE_SOURCES_AT_ONCE = 256


@dataclasses.dataclass
class Analysing(Scoring):
    auc_only: bool = False


@dataclasses.dataclass
class Curves:
    pairs: int = 0
    test_links: int = 0
    methods: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)  # as --json prints them
    overlap: list[dict[str, Any]] = dataclasses.field(default_factory=list)


class PairCurves(BlockJob[Analysing, Curves]):
    SETTINGS, SUMMARY, SIDE_FILES = Analysing, Curves, SCORING_FILES
    STREAMS_VALUES = True

    def steps(self) -> list[MRStep]:
        return [
            MRStep(
                mapper_init=self.open, mapper=self.mapper_all_pairs, reducer_init=self.open, reducer=self.reducer_curves
            )
        ]

    def open(self) -> None:
        from mrlink.mr_jobs.analysis.tallies import Tallies

        self.tallies = Tallies(open_suggester(self))
        self.scorer, self.graph, self.methods = self.tallies.scorer, self.tallies.scorer.graph, self.tallies.methods
        self.directions = 1 if self.graph.directed else 2  # ordered pairs that make one link
        self.floors: dict[Score, float] = {}

    def map_pairs(self, pairs: Iterable[Any], step_num: int = 0) -> Records:
        return for_one_reducer(self.fold, super().map_pairs(pairs, step_num))

    def mapper_all_pairs(self, key: str, block: Block) -> Records:
        graph, scorer, sources = self.graph, self.scorer, block["sources"]
        result: Block = {"pairs": int(count_candidates(scorer, sources).astype(np.int64).sum())}
        positives = {method: [np.zeros(0)] for method in self.methods}
        best = dict.fromkeys(self.methods, NO_PAIRS)
        wanted = COMPARED_PAIRS * self.directions

        def floor(method: Score) -> float:
            self.floors[method] = max(self.floors.get(method, 0.0), floor_of(best[method], wanted))
            return self.floors[method]

        for method, batch, rows in self.tallies.count(sources, result):
            tests = graph.rows("test", batch)
            scores, tested = scorer.join([rows, tests._replace(values=np.ones(len(tests.indices)))])[2]
            positives[method].append(scores[tested > 0])
            if not self.settings.auc_only:
                pairs = as_pairs(rows, batch, floor(method) * (1 - 1e-9))
                pairs["scores"] = scorer.rounded(method, pairs["scores"])
                best[method] = best_pairs(graph, [best[method], pairs], wanted)
        for method in (method for method in self.methods if method.dense):
            positives[method].append(scorer.pairs([method], *pairs_of(graph.rows("test", sources), sources))[method])
            for part in [] if self.settings.auc_only else batches(np.ones(len(sources)), _DENSE_SOURCES_AT_ONCE):
                lists = scorer.lists(
                    [method], sources[part], all_candidates(scorer)._replace(k=wanted, floor=floor(method))
                )
                best[method] = best_pairs(graph, [best[method], as_pairs(lists[method], sources[part])], wanted)
        for method in self.methods:
            result |= nest(f"best/{method}", best[method]) | {f"positives/{method}": np.concatenate(positives[method])}
        self.advance(block["work"])
        yield key, result

    def fold(self, blocks: list[Block]) -> Block:
        result = self.tallies.fold(blocks)
        for name in self.settings.names:
            parts = [unnest(f"best/{name}", block) for block in blocks]
            result |= nest(f"best/{name}", best_pairs(self.graph, parts, COMPARED_PAIRS * self.directions))
            result[f"positives/{name}"] = np.concatenate([block[f"positives/{name}"] for block in blocks])
        return result

    def reducer_curves(self, _: str, blocks: Iterable[Block]) -> None:
        from mrlink.mr_jobs.scores.statistics import Distribution

        [total] = folded(self.fold, blocks)
        for method in self.methods:
            in_full = method.in_full(self.graph)
            spread = Distribution(unnest(method.name, total), total["pairs"], in_full)
            pairs = np.append(spread.zeros, spread.counts)
            true = np.bincount(spread.level_of(total[f"positives/{method}"]), minlength=len(pairs))
            levels = np.append(0.0, spread.levels)
            found = metrics.auc(true, pairs - true, self.directions) | {"binned": spread.binned > 0}
            if not self.settings.auc_only:
                found["curve"] = metrics.precision_recall(levels, true, pairs, in_full)
                found["top"] = metrics.precision_of_top(true, pairs, self.directions)
                found |= {"chance": metrics.chance_by_count(levels, true, pairs)} if method.counts else {}
                if method.gives_chances(self.scorer):
                    found["calibration"] = metrics.calibration(levels[1:], true[1:], pairs[1:])
            self.summary.methods[method.name] = found
        self.summary.pairs, self.summary.test_links = total["pairs"], int(true.sum())
        self.summary.overlap = [] if self.settings.auc_only else self._overlap(total)

    def _overlap(self, total: Block) -> list[dict[str, Any]]:
        best: dict[str, Array] = {}
        for name in self.settings.names:
            u, v = (total[f"best/{name}/{end}"].astype(np.int64) for end in ("sources", "targets"))
            keys = u << 32 | v if self.graph.directed else np.minimum(u, v) << 32 | np.maximum(u, v)
            best[name] = keys[np.sort(np.unique(keys, return_index=True)[1])[:COMPARED_PAIRS]]
        rows = []
        for one, other in itertools.combinations_with_replacement(best, 2):
            shared = np.intersect1d(best[one], best[other])
            right = self.scorer.entries(
                "test", (shared >> 32).astype(np.uint32), shared.astype(np.uint32), values="none"
            )
            rows.append({"methods": [one, other], "shared": len(shared), "right": int(right.sum())})
        return rows


if __name__ == "__main__":
    PairCurves.run()
