"""σ and the ranks of each part of a combination, over all candidate pairs.

In:     blocks of sources
Out:    publishes "statistics": for each part its σ, its best million scores, and a histogram of the rest
Memory: one batch of whole rows and a histogram on each thread; two sums for each source
"""

import threading
from collections.abc import Iterable, Iterator

import numpy as np
from mrjob.step import MRStep

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.blocks import Block, nest, save_block, unnest
from mrlink.mr_jobs.core.sparse import Matrix
from mrlink.mr_jobs.scores.methods import Scoring
from mrlink.mr_jobs.task.job import Records
from mrlink.mr_jobs.task.scoring import SummingJob


class ScoreStatistics(SummingJob):
    SETTINGS = Scoring

    def steps(self) -> list[MRStep]:
        return [
            MRStep(
                mapper_init=self.open_tallies,
                mapper=self.mapper_tally,
                reducer_init=self.open_scorer,
                reducer=self.reducer_publish,
            )
        ]

    def open_tallies(self) -> None:
        self.open_scorer()
        self.own = threading.local()
        self.floors: dict[str, float] = {}

    def tally(self, sources: Array, result: Block) -> Iterator[tuple[str, Array, Matrix]]:
        """Put each method's tally into the result, and yield the batches of whole rows on the way."""
        from mrlink.mr_jobs.scores.attachment import tally_attachment
        from mrlink.mr_jobs.scores.distribution import Tally, row_moments

        scorer, methods = self.scorer, [name for name in self.settings.methods if name != "pa"]
        if not hasattr(self.own, "tallies"):
            self.own.tallies = {name: Tally(scorer.in_full(name)) for name in methods}
        moments = {name: [np.zeros((0, 2))] for name in methods}
        for batch in scorer.in_batches(methods, sources):
            for name, rows in scorer.lists(methods, batch, scorer.candidates).items():
                self.own.tallies[name].add(rows.values, self.floors.get(name, 0.0))
                moments[name].append(row_moments(rows))
                yield name, batch, rows
        for name in methods:
            result |= nest(name, self.own.tallies[name].take() | {"moments": np.concatenate(moments[name])})
        if "pa" in self.settings.methods:
            tally, pa_moments = tally_attachment(scorer, sources)
            result |= nest("pa", tally | {"moments": pa_moments})

    def mapper_tally(self, key: str, block: Block) -> Records:
        graph, sources = self.graph, block["sources"]
        # Nodes that only test links name must not move σ or a rank.
        others = self.scorer.once("known", lambda: int(graph.known.sum()) - 1)
        result = {"pairs": int((others - graph.degree("out")[sources[graph.known[sources]]]).astype(np.int64).sum())}
        for _batch in self.tally(sources, result):
            pass
        self.advance(block["work"])
        yield key, result

    def fold(self, blocks: list[Block]) -> Block:
        from mrlink.mr_jobs.scores.distribution import floor_of_top, merge_tallies

        result = {"pairs": sum(block["pairs"] for block in blocks)}
        for name in self.settings.methods:
            parts = [unnest(name, block) for block in blocks]
            tally = merge_tallies(parts)
            result |= nest(name, tally | {"moments": np.concatenate([part["moments"] for part in parts])})
            if self.options.run_mapper:
                self.floors[name] = floor_of_top(tally)
        return result

    def reducer_publish(self, _: str, blocks: Iterable[Block]) -> None:
        from mrlink.mr_jobs.scores.distribution import standard_deviation

        [total] = self.folded(blocks)
        methods = self.settings.methods
        total["sigma"] = {
            name: standard_deviation(total.pop(f"{name}/moments"), unnest(name, total), total["pairs"])
            for name in methods
        }
        total["in full"] = {name: self.scorer.in_full(name) for name in methods}
        save_block(self.publish("statistics"), total)
        binned = [name for name in methods if total[f"{name}/counts"].sum() > total[f"{name}/top counts"].sum()]
        self.summary["statistics"] = {"pairs": total["pairs"], "sigma": total["sigma"], "binned": binned}


if __name__ == "__main__":
    ScoreStatistics.run()
