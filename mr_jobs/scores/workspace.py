"""The memory that kernels work in. One for each thread; most of its pages are never touched."""

from collections.abc import Callable

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.lazy import lazy
from mrlink.mr_jobs.core.sparse import NODE, Matrix
from mrlink.mr_jobs.kernels.accumulator import Sums
from mrlink.mr_jobs.kernels.best import NOT_A_TARGET, Best
from mrlink.mr_jobs.kernels.last_multiply import QUEUE
from mrlink.mr_jobs.kernels.two_hop import BATCH
from mrlink.mr_jobs.kernels.walks import BINS, GROUP_WORDS, Walker
from mrlink.mr_jobs.scores.candidates import Selection, Targets
from mrlink.mr_jobs.scores.score import SCORES_PER_PASS, Lister


def _aligned_zeros(size: int) -> Array:
    """From the start of a cache line, so that no node's four sums lie across two."""
    spacious = np.zeros(size + 7)
    return spacious[-spacious.ctypes.data % 64 // 8 :][:size]


class Workspace:
    def __init__(self, nodes: int) -> None:
        self.nodes = nodes
        self._barred: dict[Targets | None, Array] = {}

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
            words=np.zeros(GROUP_WORDS + 1, NODE),
            busy=np.zeros(n + 1, NODE),
            finalists=np.zeros(n + 1, NODE),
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

    def _barred_nodes(self, targets: Targets | None) -> Array:
        if targets not in self._barred:
            barred = self._barred[targets] = np.zeros(self.nodes + 1, np.uint8)
            if targets:
                barred[:] = NOT_A_TARGET
                barred[targets.nodes] = 0
        return self._barred[targets]

    def bind_kernel(
        self, kernel: Callable[..., int], sources: Array, selection: Selection, in_full: list[bool], *arguments: object
    ) -> Lister:
        """For a kernel that fills a list for each source and method. Each call overwrites the lists of the last."""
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

        def fill() -> list[Matrix]:
            nonlocal best
            row = 0
            best.start.fill(0)
            while (row := kernel(best, sources, row, *arguments)) < len(sources):
                best = _with_more_room(best)
            ends = enumerate(best.start.tolist())
            return [Matrix(best.ends[m], best.nodes[m, :end], best.scores[m, :end]) for m, end in ends]

        return fill


def _with_more_room(best: Best) -> Best:
    used = int(best.start.max())
    shape = len(best.start), 3 * used + best.k
    larger = best._replace(nodes=np.empty(shape, NODE), scores=np.empty(shape))
    larger.nodes[:, :used], larger.scores[:, :used] = best.nodes[:, :used], best.scores[:, :used]
    return larger
