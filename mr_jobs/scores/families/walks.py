"""Scores from walks of several steps. Each is a recurrence X_t = restart * I + X_(t-1) @ diag(scale) @ A."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, inverse
from mrlink.mr_jobs.core.sparse import NO_ROWS, NODE, Matrix, by_source, diagonal
from mrlink.mr_jobs.graph.graph import Graph
from mrlink.mr_jobs.graph.schema import MatrixName, PathKind
from mrlink.mr_jobs.scores.candidates import Selection, all_candidates
from mrlink.mr_jobs.scores.families.neighbours import RA
from mrlink.mr_jobs.scores.newcomer import Newcomer
from mrlink.mr_jobs.scores.score import Lister, Score, Why
from mrlink.mr_jobs.scores.scorer import Scorer
from mrlink.mr_jobs.scores.settings import Scoring
from mrlink.mr_jobs.scores.two_hop import checking_finite

if TYPE_CHECKING:
    from mrlink.mr_jobs.kernels.walks import Giant, Walk

GIANT_DEGREE = 50_000

# Rough ratios of measured times, to that of a two-hop path.
_SECOND_HOP = 6
_PRUNED_THIRD_HOP = 0.02


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class WalkScore(Score):
    name: str
    title: str  # of its multiplies in the chain; empty if it has to run in one piece
    factor: Callable[[Scoring], float]  # on every step
    restart: Callable[[Scoring], float]
    spreads: bool = True  # a node divides what it has among its links, instead of giving it to each
    flows: bool = False  # it keeps to the links' direction, and a node passes on only what first reaches it
    symmetric: bool = False

    pair_slowdown = 20  # a pair costs a walk from its source
    heap_bytes = thread_bytes = 24

    def _start(self, scorer: Scorer, sources: Array) -> tuple["Walk", Matrix, int]:
        """The walk, its first row for each source, and the multiplies that remain."""
        factor, restart, origin = self.factor(scorer.scoring), self.restart(scorer.scoring), scorer.origin
        walk = scorer.once(_walk, self, factor, restart)
        if not isinstance(origin, Newcomer):
            return walk, diagonal(sources), scorer.scoring.iterations
        # Its first multiply, and every restart, lead to the given links.
        links = origin.links[::-1].copy()
        first = Matrix(
            np.array([0, len(links)]), links, np.full(len(links), factor / (len(links) if self.spreads else 1))
        )
        return walk._replace(seeds=first._replace(values=first.values * restart)), first, scorer.scoring.iterations - 1

    def multiply(self, scorer: Scorer, sources: Array, x: Matrix, steps: int) -> Matrix:
        """All of X after so many more multiplies."""
        from mrlink.mr_jobs.kernels.walks import walk_rows

        walk, space, everyone = self._start(scorer, sources)[0], scorer.workspace, all_candidates(scorer.graph)
        return space.bind_kernel(walk_rows, sources, everyone, [True], x, steps, walk, space.walker)()[0]

    def lister(
        self, scorer: Scorer, together: Sequence[Any], sources: Array, selection: Selection,
        resume: tuple[Matrix, int] | None = None,
    ) -> Lister:  # fmt: skip
        """`resume` is X as an earlier step of the chain left it, and the multiplies that remain."""
        from mrlink.mr_jobs.kernels.last_multiply import walk_lists

        (walk, *start), space = self._start(scorer, sources), scorer.workspace
        fill = space.bind_kernel(walk_lists, sources, selection, [False], *resume or start, walk, space.walker)
        return fill if self.spreads else checking_finite(fill)

    def pairs(self, scorer: Scorer, together: Sequence[Any], sources: Array, targets: Array) -> Sequence[Array]:
        from mrlink.mr_jobs.kernels.walks import walk_pairs

        distinct, asked, place = by_source(sources, targets)
        walk, x, steps = self._start(scorer, distinct)
        walk_pairs(distinct, asked, x, steps, walk, scorer.workspace.walker)
        return [asked.values[place]]

    def why(self, graph: Graph) -> Why:
        """A walk passes through a shared neighbour much as ra does."""
        return Why(follow_back=not self.flows, middles=((RA, "path" if self.flows else "any"),))

    def work(self, paths: Mapping[PathKind, Any], scoring: Scoring, whole_rows: bool) -> Any:
        far = max(scoring.iterations - 3, 0) * 2 + (scoring.iterations > 2) * (1 if whole_rows else _PRUNED_THIRD_HOP)
        return paths["any"] * _SECOND_HOP + paths["three hops"] * far

    def row_size(self, graph: Graph, sources: Array, scoring: Scoring) -> Array:
        if scoring.iterations <= 2:
            return graph.paths("any")[sources]
        return graph.paths("three hops")[sources] * float((scoring.iterations - 2) ** 4)

    def matrices(self, scoring: Scoring) -> Iterable[MatrixName]:
        return self.directions

    @property
    def directions(self) -> tuple[MatrixName, MatrixName]:
        """The links that it follows, and their transpose."""
        return ("out", "in") if self.flows else ("neighbours", "neighbours")


def _walk(scorer: Scorer, score: WalkScore, factor: float, restart: float) -> "Walk":
    from mrlink.mr_jobs.kernels.walks import BIN_SHIFT, BINS, NO_NODE, OUTLET, Walk

    graph, (forward, backward) = scorer.graph, score.directions
    scale = factor * inverse(graph.strength(forward)) if score.spreads else np.full(graph.size, float(factor))
    links, strength = graph.matrix(forward), graph.strength(backward)
    outlets, starts, sizes = np.empty(len(scale), OUTLET), links.indptr[:-1], np.diff(links.indptr)
    outlets["scale"], outlets["start"], outlets["size"], outlets["first"] = scale, starts, sizes, NO_NODE
    outlets["first"][sizes > 0] = links.indices[starts[sizes > 0]]
    edges = (np.arange(BINS) << BIN_SHIFT).view(float)
    reaching = graph.size - np.searchsorted(np.maximum.accumulate(strength[::-1]), edges, side="right")
    return Walk(
        forward=links,
        backward=graph.matrix(backward),
        outlets=outlets,
        restart=float(restart),
        flows=score.flows,
        reaching=reaching.astype(NODE),
        mean_weight=float(strength.sum() / max(len(links.indices), 1)),
        giant=_giant(graph, score, scale),
        seeds=NO_ROWS,
    )


def _giant(graph: Graph, score: WalkScore, scale: Array) -> "Giant":
    from mrlink.mr_jobs.kernels.matrix import row_sums
    from mrlink.mr_jobs.kernels.walks import Giant

    if score.flows or graph.weighted or graph.degree()[:1].sum() < GIANT_DEGREE:
        return Giant(np.zeros(0, bool), np.zeros(0), np.zeros(0, NODE))
    links, linked, gain = graph.matrix("neighbours"), np.zeros(graph.size, bool), np.empty(graph.size)
    linked[links.indices[: links.indptr[1]]] = True
    row_sums(links, np.arange(graph.size, dtype=NODE), (scale * linked / scale.max()).astype(np.float32), gain)
    return Giant(linked, gain * scale.max(), np.argsort(-gain, kind="stable").astype(NODE))


# Personalized PageRank: X_t = (1 - α) I + α X_(t-1) P, where P is N with each row scaled to sum 1. Page et al. 1999.
PPR = WalkScore("ppr", "PPR", factor=lambda scoring: scoring.alpha, restart=lambda scoring: 1.0 - scoring.alpha)

# The sum over l of β^l times the walks of length l, which by Horner's rule is Y_t = I + β Y_(t-1) N. Katz 1953.
KATZ = WalkScore("katz", "Katz", lambda scoring: scoring.beta, lambda scoring: 1.0, spreads=False, symmetric=True)

# All that v receives of a flow of 1 from u. Lichtenwalter, Lussier and Chawla 2010.
PROPFLOW = WalkScore("propflow", "", factor=lambda scoring: 1.0, restart=lambda scoring: 0.0, flows=True)

SCORES = [PPR, KATZ, PROPFLOW]


def multiplied(scores: Iterable[Score]) -> list[WalkScore]:
    """Those that the chain works out in steps of their own."""
    listed = list(scores)
    return [score for score in SCORES if score.title and score in listed]
