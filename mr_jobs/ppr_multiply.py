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
from mrlink.mr_jobs.scores.families.walks import multiplied
from mrlink.mr_jobs.scores.settings import Scoring
from mrlink.mr_jobs.task.job import BlockJob, NoSummary, Records
from mrlink.mr_jobs.task.opening import SCORING_FILES, open_suggester


@dataclasses.dataclass
class Multiplying(Scoring):
    merged: list[int] | None = None  # how many iterations each step does; by default one


class PPRMultiply(BlockJob[Multiplying, NoSummary]):
    SETTINGS, SIDE_FILES = Multiplying, SCORING_FILES

    def steps(self) -> list[MRStep]:
        return [
            MRStep(mapper_init=self.open, mapper=functools.partial(self.mapper_multiply, iterations))
            for iterations in self.settings.merged or [1] * self.settings.iterations
        ]

    def open(self) -> None:
        self.suggester = open_suggester(self)

    def mapper_multiply(self, iterations: int, key: str, block: Block) -> Records:
        result = {name: value for name, value in block.items() if "/" not in name}
        result["multiplied"] += iterations
        last = result["multiplied"] == self.settings.iterations
        scorer, sources = self.suggester.scorer, block["sources"]
        for walk in multiplied(self.suggester.methods):
            x = unpack(f"x/{walk}", block) or unpack("start", block)
            assert x
            if last:
                [lists] = walk.lister(scorer, [walk], sources, self.suggester.selection(walk), (x, iterations))()
                result |= pack(f"lists/{walk}", lists)
            else:
                result |= pack(f"x/{walk}", walk.multiply(scorer, sources, x, iterations))
        self.advance(block["work"] * last)
        yield key, result


if __name__ == "__main__":
    PPRMultiply.run()
