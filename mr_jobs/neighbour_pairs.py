"""CN, AA, RA and their kin, from one pass over the two-hop paths: S = A[sources] @ diag(share) @ A.

In:     blocks of sources, with any lists that the multiplies found
Out:    the same blocks, with each row's best candidates under every method
Memory: one block, and an accumulator with one entry for each node on each thread

Pairs are summed and cut to the best K here, so that none of them crosses the shuffle. PropFlow, combinations and
the learned ranker also run in this step, since each needs all of a source's candidates in one place.

In the chain, this mapper and the top-K reducer make one step, which top_k.py runs.
"""

from mrjob.step import MRStep

from mrlink.mr_jobs.core.blocks import Block
from mrlink.mr_jobs.core.sparse import Matrix, pack, unpack
from mrlink.mr_jobs.scores.score import Score
from mrlink.mr_jobs.scores.settings import Scoring
from mrlink.mr_jobs.suggest.suggester import Suggester
from mrlink.mr_jobs.task.job import BlockJob, NoSummary, Records
from mrlink.mr_jobs.task.opening import SCORING_FILES, open_suggester


class NeighbourPairs(BlockJob[Scoring, NoSummary]):
    """For running this stage alone. The chain runs TopK, which has the same mapper."""

    SETTINGS, SIDE_FILES = Scoring, SCORING_FILES

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper_init=self.open, mapper=self.mapper_neighbour_pairs)]

    def open(self) -> None:
        self.suggester = open_suggester(self)

    def mapper_neighbour_pairs(self, key: str, block: Block) -> Records:
        yield key, with_all_lists(self.suggester, block)
        self.advance(block["work"])


def all_lists(suggester: Suggester, block: Block) -> dict[Score, Matrix]:
    """The lists that the block brings along, and those of every other method."""
    known = {method: lists for method in suggester.methods if (lists := unpack(f"lists/{method}", block))}
    return suggester.lists(block["sources"], known)


def with_all_lists(suggester: Suggester, block: Block) -> Block:
    result = {name: value for name, value in block.items() if "/" not in name}
    for method, lists in all_lists(suggester, block).items():
        result |= pack(f"lists/{method}", lists)
    return result


if __name__ == "__main__":
    NeighbourPairs.run()
