"""For a graph in panels: the multiplies of ppr and katz after the first. Each is a join and a shuffle.

In:     blocks of sources with their own links, for each panel
Out:    the same blocks, one part of the work further
Memory: one block, and a few accumulators on each thread

In an early multiply, a panel gives its columns of X, and the reducer puts them side by side. The rows before and after
the last multiply are too large to send. So each panel takes the last two in one go, through its own nodes alone, which
gives it a part of every score. scores/partial_sums.py finds the best sums of those parts.
"""

import dataclasses
from typing import Literal

import numpy as np
from mrjob.step import MRStep

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.blocks import Block, nest, unnest
from mrlink.mr_jobs.core.sparse import NO_ROWS, Matrix, keep, matrix_in, pack, rows_of, side_by_side, spread, unpack
from mrlink.mr_jobs.scores import partial_sums
from mrlink.mr_jobs.scores.candidates import Selection
from mrlink.mr_jobs.scores.families.walks import WalkScore, multiplied
from mrlink.mr_jobs.scores.settings import Scoring
from mrlink.mr_jobs.suggest.overall import BestOfAll
from mrlink.mr_jobs.suggest.suggester import Suggester
from mrlink.mr_jobs.task.job import BlockJob, NoSummary, Records
from mrlink.mr_jobs.task.joining import joined, share_of
from mrlink.mr_jobs.task.opening import SCORING_FILES, open_suggester

Part = Literal["multiply", "propose", "complete"]
IN_ONE_GO = 2  # the last multiplies


@dataclasses.dataclass
class Joining(Scoring):
    part: Part = "propose"


class PPRJoin(BlockJob[Joining, NoSummary]):
    SETTINGS, SIDE_FILES = Joining, SCORING_FILES

    def steps(self) -> list[MRStep]:
        return [
            MRStep(
                mapper_init=self.open,
                mapper=self.mapper_one_panel,
                reducer_init=self.open,
                reducer=self.reducer_all_panels,
            )
        ]

    def open(self) -> None:
        self.suggester = open_suggester(self)
        self.walks, self.best_of_all = multiplied(self.suggester.methods), BestOfAll()

    def mapper_one_panel(self, _: str, block: Block) -> Records:
        work = {"multiply": self._multiply, "propose": self._propose, "complete": self._complete}[self.settings.part]
        suggester, found = self.suggester.for_block(block), Block()
        for walk in self.walks:
            found |= nest(walk.name, work(suggester, walk, block))
        self.advance(block["work"])
        yield share_of(self, block, found, keeping=("",))

    def reducer_all_panels(self, key: str, shares: list[Block]) -> Records:
        join = {"multiply": self._join_columns, "propose": self._pool, "complete": self._add_up}[self.settings.part]
        block, found = joined(shares)
        for walk in self.walks:
            block |= join(walk, block, [unnest(walk.name, each) for each in found])
        self.advance(0)
        yield key, block

    def _multiply(self, suggester: Suggester, walk: WalkScore, block: Block) -> Block:
        x = walk.multiply(suggester.scorer, block["sources"], unpack(f"x/{walk}", block), 1)
        return pack("x", keep(x, suggester.scorer.graph.holds(x.indices)))  # every panel has added the restart

    def _join_columns(self, walk: WalkScore, block: Block, found: list[Block]) -> Block:
        return pack(f"x/{walk}", side_by_side([matrix_in(each, "x") for each in found]))

    def _propose(self, suggester: Suggester, walk: WalkScore, block: Block) -> Block:
        scorer, graph, sources = suggester.scorer, suggester.scorer.graph, block["sources"]
        selection, rows, x = suggester.selection(walk), np.arange(len(sources)), unpack(f"x/{walk}", block)
        # Lists that end at a floor have no second round, which could mend a wrong estimate.
        selection = selection._replace(bounds_will_do=not self.settings.ranks_all_pairs)

        def lists_of(rows: Array, selection: Selection) -> Matrix:
            return walk.lister(scorer, [walk], sources[rows], selection, x and (rows_of(x, rows), IN_ONE_GO))()[0]

        if f"floors/{walk}" in block:
            floors = block[f"floors/{walk}"][graph.panel]
            rows = rows[floors != partial_sums.NO_FLOOR]
            selection = selection._replace(k=graph.size, floors=floors[rows])
        else:
            if self.settings.top_n:  # no pair's part is more than its score, so the N-th best part is a floor
                self.best_of_all.of(suggester, walk, sources, lists_of)
                selection = selection._replace(k=graph.size, floor=self.best_of_all.floors[walk])
            selection = partial_sums.first_selection(selection, graph.panels, graph.size)
            floors = selection.floor
        lists = lists_of(rows, selection) if len(rows) else NO_ROWS
        lists, unlisted, last = partial_sums.proposal(spread(lists, rows, len(sources)), selection.k, floors)
        return pack("lists", lists) | {"unlisted": unlisted, "last": last}

    def _pool(self, walk: WalkScore, block: Block, found: list[Block]) -> Block:
        proposals = [partial_sums.Proposal(matrix_in(each, "lists"), each["unlisted"], each["last"]) for each in found]
        k, so_far = self.suggester.cut(walk).k, unpack(f"lists/{walk}", block)
        pool, bounds = partial_sums.finalists(self.suggester.scorer, block["sources"], k, proposals, so_far)
        return pack(f"pool/{walk}", pool) | nest(f"bounds/{walk}", {} if so_far else bounds)

    def _complete(self, suggester: Suggester, walk: WalkScore, block: Block) -> Block:
        pool, x = matrix_in(block, f"pool/{walk}"), unpack(f"x/{walk}", block)
        if not len(pool.indices):
            return {"parts": pool.values}
        return {"parts": walk.entries(suggester.scorer, block["sources"], pool, x and (x, IN_ONE_GO))}

    def _add_up(self, walk: WalkScore, block: Block, found: list[Block]) -> Block:
        pool, bounds = Matrix(**_taken(f"pool/{walk}", block)), _taken(f"bounds/{walk}", block)
        cut, parts, so_far = self.suggester.cut(walk), [each["parts"] for each in found], unpack(f"lists/{walk}", block)
        lists = partial_sums.best_sums(self.suggester.scorer, block["sources"], cut, pool, parts, so_far)
        floors = {f"floors/{walk}": partial_sums.further_floors(lists, cut.k, **bounds)} if bounds else {}
        return pack(f"lists/{walk}", lists) | floors


def _taken(prefix: str, block: Block) -> Block:
    """Out of the block, as no later job needs it."""
    return {name: block.pop(f"{prefix}/{name}") for name in unnest(prefix, block)}


if __name__ == "__main__":
    PPRJoin.run()
