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
from mrlink.mr_jobs.analysis.overall import NO_PAIRS, as_pairs, best_pairs, floor_of
from mrlink.mr_jobs.analysis.score_statistics import ScoreStatistics
from mrlink.mr_jobs.core.arrays import Array, batches
from mrlink.mr_jobs.core.blocks import Block, nest, unnest
from mrlink.mr_jobs.core.sparse import pairs_of
from mrlink.mr_jobs.scores.methods import Scoring
from mrlink.mr_jobs.task.job import Records

COMPARED_PAIRS = 2000


@dataclasses.dataclass
class Analysing(Scoring):
    auc_only: bool = False


class PairCurves(ScoreStatistics):
    SETTINGS = Analysing

    def steps(self) -> list[MRStep]:
        self.best_floors: dict[str, float] = {}
        return [
            MRStep(
                mapper_init=self.open_tallies,
                mapper=self.mapper_all_pairs,
                reducer_init=self.open_scorer,
                reducer=self.reducer_curves,
            )
        ]

    @property
    def directions(self) -> int:
        """How many ordered pairs make one link."""
        return 1 if self.graph.directed else 2

    def mapper_all_pairs(self, key: str, block: Block) -> Records:
        graph, scorer, sources = self.graph, self.scorer, block["sources"]
        result: Block = {"pairs": int((graph.size - 1 - graph.degree("out")[sources]).astype(np.int64).sum())}
        positives = {name: [np.zeros(0)] for name in self.settings.methods}
        best = dict.fromkeys(self.settings.methods, NO_PAIRS)
        wanted = COMPARED_PAIRS * self.directions

        def floor(name: str) -> float:
            self.best_floors[name] = max(self.best_floors.get(name, 0.0), floor_of(best[name], wanted))
            return self.best_floors[name]

        for name, batch, rows in self.tally(sources, result):
            tests = graph.rows("test", batch)
            scores, tested = scorer.join([rows, tests._replace(values=np.ones(len(tests.indices)))])[2]
            positives[name].append(scores[tested > 0])
            if not self.settings.auc_only:
                pairs = as_pairs(rows, batch, floor(name) * (1 - 1e-9))
                best[name] = best_pairs(
                    graph, [best[name], pairs | {"scores": scorer.rounded(name, pairs["scores"])}], wanted
                )
        if "pa" in best:
            positives["pa"].append(scorer.pairs(["pa"], *pairs_of(graph.rows("test", sources), sources))["pa"])
            for part in [] if self.settings.auc_only else batches(np.ones(len(sources)), 256):
                lists = scorer.lists(["pa"], sources[part], scorer.candidates._replace(k=wanted, floor=floor("pa")))
                best["pa"] = best_pairs(graph, [best["pa"], as_pairs(lists["pa"], sources[part])], wanted)
        for name in best:
            result |= nest(f"best/{name}", best[name]) | {f"positives/{name}": np.concatenate(positives[name])}
        self.advance(block["work"])
        yield key, result

    def fold(self, blocks: list[Block]) -> Block:
        result = super().fold(blocks)
        for name in self.settings.methods:
            best = best_pairs(
                self.graph, [unnest(f"best/{name}", block) for block in blocks], COMPARED_PAIRS * self.directions
            )
            result |= nest(f"best/{name}", best)
            result[f"positives/{name}"] = np.concatenate([block[f"positives/{name}"] for block in blocks])
        return result

    def reducer_curves(self, _: str, blocks: Iterable[Block]) -> None:
        from mrlink.mr_jobs.scores.distribution import Distribution

        [total] = self.folded(blocks)
        methods: dict[str, dict[str, Any]] = {}
        for name in self.settings.methods:
            spread = Distribution(unnest(name, total), total["pairs"], self.scorer.in_full(name))
            pairs = np.append(spread.zeros, spread.counts)
            true = np.bincount(spread.level_of(total[f"positives/{name}"]), minlength=len(pairs))
            levels = np.append(0.0, spread.levels)
            methods[name] = {"auc": metrics.auc(true, pairs - true), "binned": spread.binned > 0}
            if not self.settings.auc_only:
                methods[name]["curve"] = metrics.precision_recall(levels, true, pairs, self.scorer.in_full(name))
                methods[name]["top"] = metrics.precision_of_top(true, pairs, self.directions)
                if name in ("cn", "rtp"):
                    methods[name]["chance"] = metrics.chance_by_count(levels, true, pairs)
        self.summary.update({"pairs": total["pairs"], "test links": int(true.sum())})
        self.summary["methods"] = methods
        self.summary["overlap"] = {"rows": [] if self.settings.auc_only else self._overlap(total)}

    def _overlap(self, total: Block) -> list[dict[str, Any]]:
        best: dict[str, Array] = {}
        for name in self.settings.methods:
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
