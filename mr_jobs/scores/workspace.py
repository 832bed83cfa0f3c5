"""The memory that kernels work in. One for each thread; most of its pages are never touched."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.lazy import lazy
from mrlink.mr_jobs.core.sparse import NO_ROWS, NODE, Matrix
from mrlink.mr_jobs.kernels.best import NOT_A_TARGET, Best
from mrlink.mr_jobs.kernels.last_multiply import QUEUE
from mrlink.mr_jobs.kernels.two_hop import BATCH, Sums
from mrlink.mr_jobs.kernels.walks import BINS, GROUP_WORDS, Walker
from mrlink.mr_jobs.scores.definitions import SCORES_PER_PASS

NOBODY = np.zeros(0, NODE)


class Selection(NamedTuple):
    """Which entries of each row to keep."""

    k: int
    floor: float = 0.0
    ranked: bool = True  # false for rows that feed further arithmetic: unsorted and unrounded
    existing: Matrix = NO_ROWS
    excluded: Matrix = NO_ROWS
    targets: Array | None = None
    mirror: Array = NOBODY


def _aligned_zeros(size: int) -> Array:
    """From the start of a cache line, so that no node's four sums lie across two."""
    spacious = np.zeros(size + 7)
    return spacious[-spacious.ctypes.data % 64 // 8 :][:size]


class Workspace:
    def __init__(self, nodes: int) -> None:
        self.nodes = nodes
        self._barred: dict[int, Array] = {}

    @lazy
    def sums(self) -> Sums:
        places = self.nodes + BATCH
        return Sums(
            slot=np.zeros(self.nodes, np.uint32),
            clock=np.ones(1, np.int64),
            nodes=np.zeros(places, NODE),
            values=_aligned_zeros(places * SCORES_PER_PASS),
            bound=np.zeros(SCORES_PER_PASS),
            bars=np.zeros((2, SCORES_PER_PASS)),
            hopefuls=np.zeros(BATCH, np.uint32),
        )

    @lazy
    def walker(self) -> Walker:
        n, groups = self.nodes, self.nodes // (64 * GROUP_WORDS) + 1
        return Walker(
            nodes=np.zeros(n + 1, NODE),
            values=np.zeros(n),
            touched=np.zeros(n + 1, NODE),
            partial=np.zeros(n),
            chosen=np.zeros(n + 1 + GROUP_WORDS, NODE),
            sums=np.zeros(n),
            rate=np.zeros(n + 1),
            received=np.zeros(n),
            reached=np.zeros(n + 1, NODE),
            cursor=np.zeros(n, np.uint64),
            next_node=np.zeros(n, NODE),
            bin=np.zeros(n, np.uint16),
            counts=np.zeros(BINS, np.uint32),
            limits=np.zeros(BINS, NODE),
            queued_nodes=np.zeros(QUEUE, NODE),
            queued_amounts=np.zeros(QUEUE),
            owed=np.zeros(1),
            bits=np.zeros(groups * GROUP_WORDS, np.uint64),
            groups=np.zeros(groups, bool),
        )

    @lazy
    def through(self) -> Array:
        return np.zeros((self.nodes + 1, 8), np.float32)

    def _barred_nodes(self, targets: Array | None) -> Array:
        if id(targets) not in self._barred:
            barred = self._barred[id(targets)] = np.zeros(self.nodes, np.uint8)
            if targets is not None:
                barred[:] = NOT_A_TARGET
                barred[targets] = 0
        return self._barred[id(targets)]

    def fill(
        self, kernel: Callable[..., int], sources: Array, selection: Selection, in_full: list[bool], *arguments: object
    ) -> list[Matrix]:
        """Run a kernel that fills a list for each source and method, and give it more room whenever it asks."""
        methods, k = len(in_full), min(selection.k, self.nodes)
        room = min(len(sources) * k, k + (1 << 20))
        best = Best(
            k=k,
            ranked=selection.ranked,
            floor=np.full(methods, float(selection.floor)),
            unrounded=np.array(in_full) | (not selection.ranked),
            bar=np.full(SCORES_PER_PASS, np.inf),
            high_bar=np.full(SCORES_PER_PASS, np.inf),
            last=np.zeros(SCORES_PER_PASS, NODE),
            start=np.zeros(methods, np.int64),
            size=np.zeros(methods, np.int64),
            ends=np.zeros((methods, len(sources) + 1), np.int64),
            nodes=np.empty((methods, room), NODE),
            scores=np.empty((methods, room)),
            barred=self._barred_nodes(selection.targets),
            existing=selection.existing,
            excluded=selection.excluded,
            mirror=selection.mirror,
            source=np.zeros(1, NODE),
        )
        row = 0
        while (row := kernel(best, sources, row, *arguments)) < len(sources):
            used = int(best.start.max())
            larger = best._replace(
                nodes=np.empty((methods, 3 * used + k), NODE), scores=np.empty((methods, 3 * used + k))
            )
            larger.nodes[:, :used], larger.scores[:, :used] = best.nodes[:, :used], best.scores[:, :used]
            best = larger
        return [Matrix(best.ends[m], best.nodes[m, :end], best.scores[m, :end]) for m, end in enumerate(best.start)]
