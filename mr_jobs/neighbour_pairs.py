"""CN, AA, RA and their kin, from one pass over the two-hop paths: S = A[sources] @ diag(share) @ A.

In:     blocks of sources, with any lists that the multiplies found
Out:    the same blocks, with each row's best candidates under every method; a mapper finds those of its panel
Memory: one block, and an accumulator with one entry for each node on each thread

Pairs are summed and cut to the best K here, so that none of them crosses the shuffle. PropFlow, combinations and
the learned ranker also run in this step, since each needs all of a source's candidates in one place.

In the chain, this mapper and the top-K reducer make one step, which top_k.py runs.
"""

from mrjob.step import MRStep

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.blocks import Block
from mrlink.mr_jobs.core.sparse import Matrix, matrix_in, pack, stack
from mrlink.mr_jobs.scores.candidates import Selection
from mrlink.mr_jobs.scores.carried import OWN
from mrlink.mr_jobs.scores.score import Score
from mrlink.mr_jobs.scores.settings import Scoring
from mrlink.mr_jobs.suggest.suggester import Suggester
from mrlink.mr_jobs.task.job import BlockJob, NoSummary, Records
from mrlink.mr_jobs.task.joining import joined, share_of
from mrlink.mr_jobs.task.opening import SCORING_FILES, open_suggester


class NeighbourPairs(BlockJob[Scoring, NoSummary]):
    """For lists that are to be judged, or for running this stage alone. TopK does the same, and then writes them."""

    SETTINGS, SIDE_FILES = Scoring, SCORING_FILES

    def steps(self) -> list[MRStep]:
        return [
            MRStep(
                mapper_init=self.open,
                mapper=self.mapper_neighbour_pairs,
                reducer_init=self.open,
                reducer=self.reducer_merge_panels,
            )
        ]

    def open(self) -> None:
        self.suggester = open_suggester(self)

    def mapper_neighbour_pairs(self, _: str, block: Block) -> Records:
        yield share_of(self, block, packed(all_lists(self.suggester.for_block(block), block)), keeping=(OWN,))
        self.advance(block["work"])

    def reducer_merge_panels(self, key: str, shares: list[Block]) -> Records:
        block, found = joined(shares)
        yield key, block | packed(best_of_panels(self.suggester, block["sources"], found))
        self.advance(0)


def all_lists(suggester: Suggester, block: Block) -> dict[Score, Matrix]:
    """The lists that the block brings along, and those of every other method."""
    known = {method: lists for method in suggester.methods if (lists := suggester.brought(method, block))}
    return suggester.lists(block["sources"], known)


def packed(lists: dict[Score, Matrix]) -> Block:
    return {name: each for method in lists for name, each in pack(f"lists/{method}", lists[method]).items()}


def best_of_panels(suggester: Suggester, sources: Array, found: list[Block]) -> dict[Score, Matrix]:
    best = {}
    for method in suggester.methods:
        lists = stack([matrix_in(each, f"lists/{method}") for each in found])
        cut = Selection(suggester.cut(method).k)
        best[method] = suggester.scorer.select(sources, cut, lists, in_full=True) if len(found) > 1 else lists
    return best


if __name__ == "__main__":
    NeighbourPairs.run()
