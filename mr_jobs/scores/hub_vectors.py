"""The vectors of a walk's hubs, each worked out when a source first needs it. kernels/pending.py uses them."""

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, ranks, row_numbers
from mrlink.mr_jobs.core.blocks import Block
from mrlink.mr_jobs.core.sparse import NO_ROWS, NODE, Matrix, reduced_rows
from mrlink.mr_jobs.kernels.hub_vectors import LONG_LIST, fill_vectors, lacking_hubs
from mrlink.mr_jobs.kernels.pending import Vectors
from mrlink.mr_jobs.kernels.twins import Twins
from mrlink.mr_jobs.kernels.walks import Walk
from mrlink.mr_jobs.scores.candidates import NOBODY, Selection, Targets
from mrlink.mr_jobs.scores.hubs import signatures
from mrlink.mr_jobs.scores.scorer import Scorer

_AT_ONCE = 64
_FILLED = ("at_giants", "at_itself", "nodes", "values", "missed")


class HubVectors:
    """Threads share this. Two may fill in the same hub at once, and then write the same values.

    With a length of 0 they hold only the values at giants, which is all that the score of a given pair needs.
    """

    def __init__(self, scorer: Scorer, walk: Walk, twins: Twins, length: int, targets: Targets | None) -> None:
        self.walk, self.twins, hubs, links = walk, twins, walk.hubs, walk.forward
        self.selection = Selection(max(length, 1), targets=targets)
        self.only_giants = length == 0
        self.ready, self.missing = np.zeros(hubs, bool), hubs
        self.vectors = Vectors(
            at_giants=np.zeros((hubs, walk.giants)),
            at_itself=np.zeros(hubs),
            nodes=np.zeros((hubs, length), NODE),
            values=np.zeros((hubs, length)),
            missed=np.zeros(hubs),
            signatures=scorer.once(signatures, "neighbours", hubs)[0],
            first_hop=NO_ROWS,
            own_rows=NOBODY,
            first_scale=0.0,
        )
        long = int(np.count_nonzero(scorer.graph.degree() > LONG_LIST)) if hubs else 0
        weighted = len(links.values) > 0
        self.heaviest = reduced_rows(np.maximum, links.indptr[: long + 1], links.values) if weighted else np.ones(long)

    def as_block(self) -> Block:
        return {name: getattr(self.vectors, name) for name in _FILLED}

    def take_over(self, block: Block) -> None:
        """All vectors, from an earlier job. They may have any length."""
        self.vectors, self.missing = self.vectors._replace(**block), 0

    def fill_in(self, scorer: Scorer, first_hop: Matrix, rows: Array) -> None:
        """For the sources with these rows."""
        if not self.missing:
            return
        lacking = scorer.workspace.spare_nodes
        hubs = lacking[: lacking_hubs(first_hop, rows, self.ready, lacking)].copy()
        while len(hubs):
            batch, hubs = hubs[:_AT_ONCE], hubs[_AT_ONCE:]
            self.fill(scorer, batch)
            hubs = hubs[~self.ready[hubs]]  # another thread may have got there first

    def fill(self, scorer: Scorer, hubs: Array) -> None:
        space, vectors = scorer.workspace, self.vectors
        scratch = space.sums, space.shares.sums[: self.walk.giants]
        arguments = self.walk, self.twins, vectors, self.heaviest, self.only_giants, *scratch
        [lists] = space.bind_kernel(fill_vectors, hubs, self.selection, [True], *arguments)()
        if not self.only_giants:
            places = hubs[row_numbers(lists.indptr)], ranks(lists.indptr) - 1
            vectors.nodes[places], vectors.values[places] = lists.indices, lists.values
        self.ready[hubs] = True
        self.missing = int(np.count_nonzero(~self.ready))
