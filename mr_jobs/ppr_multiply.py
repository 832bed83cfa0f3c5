"""X_t = (1 - α) * I + α * X_(t-1) @ P, once for each iteration. Katz takes the same steps with other factors.

In:     blocks of rows of X
Out:    the same blocks, one iteration on; after the last, each row's best candidates
Memory: one block, and a few accumulators with one entry for each node on each thread
"""

import dataclasses
import functools

from mrjob.step import MRStep

from mrlink.mr_jobs.core.blocks import Block
from mrlink.mr_jobs.core.sparse import pack, unpack
from mrlink.mr_jobs.scores.methods import WALKS, Scoring
from mrlink.mr_jobs.task.job import Records
from mrlink.mr_jobs.task.scoring import ScoringJob


@dataclasses.dataclass
class Multiplying(Scoring):
    merged: list[int] | None = None  # how many iterations each step does; by default one


class PPRMultiply(ScoringJob):
    SETTINGS = Multiplying

    def steps(self) -> list[MRStep]:
        return [
            MRStep(mapper_init=self.open_scorer, mapper=functools.partial(self.mapper_multiply, iterations))
            for iterations in self.settings.merged or [1] * self.settings.iterations
        ]

    def mapper_multiply(self, iterations: int, key: str, block: Block) -> Records:
        result = {name: value for name, value in block.items() if "/" not in name}
        result["multiplied"] += iterations
        last = result["multiplied"] == self.settings.iterations
        for name in WALKS:
            if name in self.settings.methods:
                x = unpack(f"x/{name}", block) or unpack("start", block)
                assert x
                if last:
                    lists = self.scorer.walk_lists(name, block["sources"], self.selection(name), x, iterations)
                    result |= pack(f"lists/{name}", lists)
                else:
                    result |= pack(f"x/{name}", self.scorer.multiply(name, block["sources"], x, iterations))
        self.advance(block["work"] * last)
        yield key, result


if __name__ == "__main__":
    PPRMultiply.run()
