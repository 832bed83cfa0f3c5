"""CN, AA, RA and their kin, from one pass over the two-hop paths: S = A[sources] @ diag(share) @ A.

In:     blocks of sources, with any lists that the multiplies found
Out:    the same blocks, with each row's best candidates under every method
Memory: one block, and an accumulator with one entry for each node on each thread

Pairs are summed and cut to the best K here, so that none of them crosses the shuffle. PropFlow, combinations and
the learned ranker also run in this step, since each needs all of a source's candidates in one place.
"""

from typing import Any, ClassVar

from mrjob.step import MRStep

from mrlink.mr_jobs.core.blocks import Block
from mrlink.mr_jobs.core.sparse import Matrix, pack, unpack
from mrlink.mr_jobs.scores.methods import Scoring
from mrlink.mr_jobs.task.job import Records
from mrlink.mr_jobs.task.scoring import ScoringJob


class NeighbourPairs(ScoringJob):
    SETTINGS: ClassVar[Any] = Scoring

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper_init=self.open_scorer, mapper=self.mapper_neighbour_pairs)]

    def mapper_neighbour_pairs(self, _: str, block: Block) -> Records:
        result = {name: value for name, value in block.items() if "/" not in name}
        for name, lists in self.best_candidates(block).items():
            result |= pack(f"lists/{name}", lists)
        self.advance(block["work"])
        yield self.key_for(f"{block['first']:010d}", block["share"]), result

    def best_candidates(self, block: Block) -> dict[str, Matrix]:
        found = {name: lists for name in self.settings.methods if (lists := unpack(f"lists/{name}", block))}
        passes: dict[tuple[float, int], list[str]] = {}
        for name in self.settings.methods:
            if name not in found:
                selection = self.selection(name)
                passes.setdefault((selection.floor, len(selection.mirror)), []).append(name)
        for names in passes.values():
            found |= self.scorer.lists(names, block["sources"], self.selection(names[0]))
        return {name: found[name] for name in self.settings.methods}


if __name__ == "__main__":
    NeighbourPairs.run()
