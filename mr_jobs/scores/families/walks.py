"""Scores from walks of several steps. Each is a recurrence X_t = restart * I + X_(t-1) @ diag(scale) @ A."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, inverse
from mrlink.mr_jobs.core.blocks import unnest
from mrlink.mr_jobs.core.sparse import (
    NO_ROWS,
    NODE,
    Matrix,
    by_source,
    diagonal,
    keep,
    pairs_of,
    reduced_rows,
    rows_of,
    side_by_side,
)
from mrlink.mr_jobs.core.threads import check_not_stopped, stop_flag
from mrlink.mr_jobs.graph.graph import Graph
from mrlink.mr_jobs.graph.schema import MatrixName
from mrlink.mr_jobs.scores.candidates import Selection, Targets
from mrlink.mr_jobs.scores.carried import Carried
from mrlink.mr_jobs.scores.families.neighbours import RA
from mrlink.mr_jobs.scores.hubs import count_costly, count_giants, count_hubs, vector_bytes, vector_length
from mrlink.mr_jobs.scores.newcomer import Newcomer
from mrlink.mr_jobs.scores.score import CACHED_NODES, Lister, Reach, Score, Why
from mrlink.mr_jobs.scores.scorer import Scorer
from mrlink.mr_jobs.scores.settings import Scoring
from mrlink.mr_jobs.scores.two_hop import checking_finite

if TYPE_CHECKING:
    from mrlink.mr_jobs.kernels.pending import Vectors
    from mrlink.mr_jobs.kernels.walks import Walk
    from mrlink.mr_jobs.scores.hub_vectors import HubVectors

_STEPS_WITH_HUBS = 3  # a hub's vector stands for the two multiplies after the first
_PUSHED_IN_A_PANEL = 128  # it sums few nodes in full, and seldom a later giant

# Rough ratios of measured times, to that of a two-hop path.
_BEST_OF_THREE_STEPS, _BEST_OF_FEWER = 600, 100  # for each link of the source
_SECOND_HOP = 3
_PRUNED = 0.05  # of a last multiply
_UNCACHED = 2.5
_FAR_THIRD_HOP = 1.5  # for each link that leads on from a far path
_HOPS_TO_FILL, _FULL = 30, 100


_Recurrence = tuple["WalkScore", float, float, bool]  # the score, its factor and restart, and whether it has hubs


def _in_equal_parts(strength: Array) -> Array:
    """A node then passes on no more than it has, so no score can overflow."""
    return strength


class _Start(NamedTuple):
    walk: "Walk"
    x: Matrix  # the first row of each source
    steps: int  # the multiplies that remain
    scale: float  # of a newcomer's links


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class WalkScore(Score):
    name: str
    title: str  # of its multiplies in the chain; empty if it has to run in one piece
    factor: Callable[[Scoring], float]  # on every step
    restart: Callable[[Scoring], float]
    divisor: Callable[[Array], Array] = _in_equal_parts  # of what a node gives to each of its links
    flows: bool = False  # it keeps to the links' direction, and a node passes on only what first reaches it
    symmetric: bool = False

    pair_slowdown = 20  # a pair costs a walk from its source
    panel_slowdown = 6
    iterates = True
    heap_bytes, thread_bytes = 46, 24

    @property
    def by_panels(self) -> bool:  # type: ignore[override]
        return bool(self.title)

    @property
    def reaches_items(self) -> bool:  # type: ignore[override]
        return not self.flows

    @property
    def finds_similar(self) -> bool:  # type: ignore[override]
        return self.iterates and not self.flows  # three steps always end at the other kind

    def iterations(self, scoring: Scoring) -> int:
        return scoring.iterations

    def _recurrence(self, scoring: Scoring) -> "_Recurrence":
        return self, self.factor(scoring), self.restart(scoring), self.has_hubs(scoring)

    def has_hubs(self, scoring: Scoring) -> bool:
        return self.iterations(scoring) == _STEPS_WITH_HUBS and not self.flows

    def _start(self, scorer: Scorer, sources: Array) -> "_Start":
        scoring, origin = scorer.scoring, scorer.origin
        factor, restart = self.factor(scoring), self.restart(scoring)
        walk = scorer.once(_walk, *self._recurrence(scoring))
        if isinstance(origin, Carried) and self.iterations(scoring) > 1:
            return _Start(walk, _first_multiply(walk, origin, sources), self.iterations(scoring) - 1, 0.0)
        if not isinstance(origin, Newcomer):
            return _Start(walk, diagonal(sources), self.iterations(scoring), 0.0)
        # Its first multiply, and every restart, lead to the given links.
        scale = factor / float(self.divisor(np.array(len(origin.links))))
        links = origin.links[origin.links >= walk.hubs]
        first = Matrix(np.array([0, len(links)]), links, np.full(len(links), scale))
        walk = walk._replace(seeds=first._replace(values=first.values * restart))
        return _Start(walk, first, self.iterations(scoring) - 1, scale)

    def hub_vectors(self, scorer: Scorer, length: int, targets: Targets | None = None) -> "HubVectors":
        return scorer.once(_hub_vectors, self._recurrence(scorer.scoring), length, targets)

    def _vectors_for(self, scorer: Scorer, sources: Array, start: "_Start", hubs: "HubVectors") -> "Vectors":
        first_hop, own_rows = scorer.origin.own_rows(self.directions[0]), scorer.origin.row_of(sources)
        return hubs.vectors._replace(first_hop=first_hop, own_rows=own_rows, first_scale=start.scale)

    def multiply(self, scorer: Scorer, sources: Array, x: Matrix | None, steps: int) -> Matrix:
        """X after so many more multiplies, without the hubs' shares. With None, it begins where a walk does."""
        from mrlink.mr_jobs.kernels.walks import walk_rows

        start, space, everyone = self._start(scorer, sources), scorer.workspace, Selection(scorer.graph.size)
        walking = x or start.x, steps, start.walk, space.walker, space.sums
        return space.bind_kernel(walk_rows, sources, everyone, [True], *walking)()[0]

    def lister(
        self, scorer: Scorer, together: Sequence[Any], sources: Array, selection: Selection,
        resume: tuple[Matrix, int] | None = None,
    ) -> Lister:  # fmt: skip
        """`resume` is X as an earlier step of the chain left it, and the multiplies that remain."""
        from mrlink.mr_jobs.kernels.last_multiply import walk_lists
        from mrlink.mr_jobs.kernels.walk_scores import walk_whole_rows

        start, space = self._start(scorer, sources), scorer.workspace
        length = vector_length(selection.k if selection.k < scorer.graph.size else 1, scorer.scoring)
        hubs = self.hub_vectors(scorer, length, selection.targets)
        vectors = self._vectors_for(scorer, sources, start, hubs)
        walking = *(resume or (start.x, start.steps)), start.walk, vectors, space.walker, space.shares, space.sums
        if selection.k >= scorer.graph.size and selection.floor <= 0 and not len(selection.floors):
            fill = space.bind_kernel(
                walk_whole_rows, sources, selection, [False], *walking, space.marks, space.spare_nodes
            )
        else:
            contesting = hubs.twins, space.contest, scorer.once(count_costly) if selection.bounds_will_do else 0
            fill = space.bind_kernel(walk_lists, sources, selection, [False], *walking, *contesting)

        def lists() -> list[Matrix]:
            hubs.fill_in(scorer, vectors.first_hop, vectors.own_rows)
            return fill()

        return lists if self.divisor is _in_equal_parts else checking_finite(lists)

    def pairs(self, scorer: Scorer, together: Sequence[Any], sources: Array, targets: Array) -> Sequence[Array]:
        distinct, asked, place = by_source(sources, targets)
        return [self.entries(scorer, distinct, asked)[place]]

    def entries(self, scorer: Scorer, sources: Array, asked: Matrix, resume: tuple[Matrix, int] | None = None) -> Array:
        """The scores of the nodes in each source's row."""
        from mrlink.mr_jobs.kernels.walk_scores import walk_pairs

        start, space = self._start(scorer, sources), scorer.workspace
        hubs = self.hub_vectors(scorer, length=0)
        vectors = self._vectors_for(scorer, sources, start, hubs)
        asked = asked._replace(values=np.zeros(len(asked.indices)))
        hubs.fill_in(scorer, vectors.first_hop, pairs_of(asked, vectors.own_rows)[0][asked.indices < start.walk.giants])
        scratch = space.walker, space.shares, space.sums, stop_flag.get()
        walk_pairs(sources, asked, *(resume or (start.x, start.steps)), start.walk, vectors, *scratch)
        check_not_stopped(stop_flag.get())
        return asked.values

    def why(self, graph: Graph) -> Why:
        """A walk passes through a shared neighbour much as ra does."""
        return Why(follow_back=not self.flows, middles=((RA, "path" if self.flows else "any"),))

    def work(self, reach: Reach, scoring: Scoring, whole_rows: bool) -> Any:
        two, three = reach.paths["any"], reach.paths["three hops"]
        if not (whole_rows or self.reads_hubs(scoring)):
            per_link = _BEST_OF_THREE_STEPS if self.iterations(scoring) == _STEPS_WITH_HUBS else _BEST_OF_FEWER
            onward = reach.entries / max(reach.nodes, 1) if self.iterations(scoring) == _STEPS_WITH_HUBS else 1
            work = per_link * reach.links + reach.short_paths / 4 + _FAR_THIRD_HOP * onward * reach.far_paths
            return work * max(scoring.top_k / 10, 1) ** 0.6
        # Walks multiply at each hop, until a hop reads the whole graph.
        growth, hops = np.maximum(three / np.maximum(two, 1), 1), [reach.links, two, three]
        while len(hops) < min(self.iterations(scoring), _HOPS_TO_FILL):
            hops.append(np.minimum(hops[-1] * growth, _FULL * reach.entries))
        read = [walks / (1 + walks / max(reach.entries, 1)) for walks in hops[: self.iterations(scoring)]]
        total = sum(read[:-1]) + read[-1] * (
            max(self.iterations(scoring) - len(read), 0) + (2 if whole_rows else _PRUNED)
        )
        total *= 1 if reach.nodes < CACHED_NODES else _UNCACHED
        return _SECOND_HOP * two * (self.iterations(scoring) > 1) + (
            np.minimum(total, reach.entries) if self.flows else total
        )

    def why_slow(self, scoring: Scoring) -> str | None:
        if self.iterations(scoring) <= _STEPS_WITH_HUBS:
            return None
        return (
            f"Each iteration after the third reads up to the whole graph for each source. --iterations "
            f"{_STEPS_WITH_HUBS} would spare that, or --sources would ask for fewer."
        )

    def reads_hubs(self, scoring: Scoring) -> bool:
        return self.flows or self.iterations(scoring) > _STEPS_WITH_HUBS

    def row_size(self, graph: Graph, sources: Array, scoring: Scoring) -> Array:
        if self.iterations(scoring) <= 2:
            return graph.paths("any")[sources]
        return graph.paths("three hops")[sources] * float((self.iterations(scoring) - 2) ** 4)

    def table_bytes(self, nodes: int, scoring: Scoring) -> int:
        return vector_bytes(nodes, scoring) if self.has_hubs(scoring) else 0

    def matrices(self, scoring: Scoring) -> Iterable[MatrixName]:
        return self.directions

    @property
    def directions(self) -> tuple[MatrixName, MatrixName]:
        """The links that it follows, and their transpose."""
        return ("out", "in") if self.flows else ("neighbours", "neighbours")


class _ThreeSteps(WalkScore):
    """Always of three steps, of which the first is not divided."""

    iterates = False

    def iterations(self, scoring: Scoring) -> int:
        return _STEPS_WITH_HUBS

    def _start(self, scorer: Scorer, sources: Array) -> _Start:
        start = super()._start(scorer, sources)
        values = np.ones(len(start.x.values)) if start.scale else inverse(start.walk.scale[sources])
        return start._replace(x=start.x._replace(values=values), scale=1.0)

    def lister(self, *arguments: Any, **more: Any) -> Lister:
        """Its start depends on the sources, which may change between calls."""
        return lambda: WalkScore.lister(self, *arguments, **more)()

    def why(self, graph: Graph) -> Why:
        return Why(follow_back=True)


def _first_multiply(walk: "Walk", origin: Carried, sources: Array) -> Matrix:
    """A panel lacks most of a source's links, so X_1 is made from those that its block carries."""
    from mrlink.mr_jobs.kernels.walks import TINY

    links = rows_of(origin.own_rows("neighbours"), origin.row_of(sources))
    links = keep(links, links.indices >= walk.hubs)
    rates = walk.scale[pairs_of(links, sources)[0]] * (links.values if len(links.values) else 1)
    restarts = diagonal(sources)._replace(values=np.full(len(sources), walk.restart))
    return side_by_side([links._replace(values=np.maximum(rates, TINY)), restarts])


def _walk(scorer: Scorer, score: WalkScore, factor: float, restart: float, with_hubs: bool) -> "Walk":
    from mrlink.mr_jobs.kernels.pending import BIN_SHIFT, BINS
    from mrlink.mr_jobs.kernels.walks import NO_NODE, OUTLET, Walk

    graph, (forward, backward) = scorer.graph, score.directions
    scale = factor * inverse(score.divisor(graph.strength(forward)))
    links, arriving, own = graph.matrix(forward), graph.columns(backward), graph.own_nodes
    strength = graph.strength(backward) if graph.is_whole else _row_totals(arriving)
    starts = links.indptr[own]
    sizes, outlets = links.indptr[1:][own] - starts, np.zeros(len(starts) + 1, OUTLET)
    outlets["factor"][:-1], outlets["start"][:-1], outlets["size"][:-1] = scale[own], starts, sizes
    outlets["first"] = NO_NODE
    outlets["first"][:-1][sizes > 0] = links.indices[starts[sizes > 0]]
    edges = (np.arange(BINS) << BIN_SHIFT).view(float)
    reaching = graph.size - np.searchsorted(np.maximum.accumulate(strength[::-1]), edges, side="right")
    return Walk(
        forward=links,
        backward=arriving,
        early=graph.columns(forward),
        panel=NODE(graph.panel),
        panels=NODE(graph.panels),
        outlets=outlets,
        restart=float(restart),
        flows=score.flows,
        reaching=reaching.astype(NODE),
        mean_weight=float(strength.sum() / max(len(links.indices), 1)),
        hubs=count_hubs(graph) if with_hubs else 0,
        giants=count_giants(graph),
        most_pushed=count_giants(graph) if graph.is_whole else min(count_giants(graph), _PUSHED_IN_A_PANEL),
        scale=scale,
        worth_reading=_worth_reading(graph),
        seeds=NO_ROWS,
    )


def _row_totals(matrix: Matrix) -> Array:
    if len(matrix.values):
        return reduced_rows(np.add, matrix.indptr, matrix.values)
    return np.diff(matrix.indptr).astype(float)


def _worth_reading(graph: Graph) -> int:
    """A look-up reads a list for each neighbour of a finalist. Hubs' own lists are cheap while sums fit the cache."""
    return int(32 * graph.degree().mean() ** 2) if 0 < graph.size < CACHED_NODES else 4000


def _hub_vectors(scorer: Scorer, recurrence: "_Recurrence", length: int, targets: Targets | None) -> "HubVectors":
    from mrlink.mr_jobs.scores.hub_vectors import HubVectors
    from mrlink.mr_jobs.scores.twins import NO_TWINS, find_twins

    walk = scorer.once(_walk, *recurrence)
    twins = NO_TWINS if walk.flows or not length else scorer.once(find_twins, walk.giants, targets)
    vectors = HubVectors(scorer, walk, twins, length, targets)
    if ready := unnest(recurrence[0].name, scorer.hub_vectors):
        vectors.take_over(ready)
    return vectors


# Personalized PageRank: X_t = (1 - α) I + α X_(t-1) P, where P is N with each row scaled to sum 1. Page et al. 1999.
PPR = WalkScore("ppr", "PPR", factor=lambda scoring: scoring.alpha, restart=lambda scoring: 1.0 - scoring.alpha)

# The sum over l of β^l times the walks of length l, which by Horner's rule is Y_t = I + β Y_(t-1) N. Katz 1953.
KATZ = WalkScore("katz", "Katz", lambda scoring: scoring.beta, lambda scoring: 1.0, np.ones_like, symmetric=True)

# All that v receives of a flow of 1 from u. Lichtenwalter, Lussier and Chawla 2010.
PROPFLOW = WalkScore("propflow", "", factor=lambda scoring: 1.0, restart=lambda scoring: 0.0, flows=True)

# The sum over the walks u, a, b, v along N of 1 / sqrt(d(a) d(b)). Kovács et al. 2019.
L3 = _ThreeSteps("l3", "", lambda scoring: 1.0, lambda scoring: 0.0, np.sqrt, symmetric=True)

SCORES = [PPR, KATZ, PROPFLOW, L3]


def multiplied(scores: Iterable[Score]) -> list[WalkScore]:
    """Those that the chain works out in steps of their own."""
    listed = list(scores)
    return [score for score in SCORES if score.title and score in listed]
