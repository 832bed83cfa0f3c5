"""The scores that are a sum over the paths u → z → v, and so share one kernel. Two families are built on this."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.sparse import NO_ROWS, NODE, Matrix
from mrlink.mr_jobs.graph.graph import Graph
from mrlink.mr_jobs.graph.schema import MatrixName, Steps
from mrlink.mr_jobs.scores.candidates import NOBODY, Selection
from mrlink.mr_jobs.scores.carried import Carried
from mrlink.mr_jobs.scores.hubs import MAX_HUBS
from mrlink.mr_jobs.scores.score import SCORES_PER_PASS, Lister, Score
from mrlink.mr_jobs.scores.scorer import Scorer, check_finite
from mrlink.mr_jobs.scores.settings import Scoring

if TYPE_CHECKING:
    from mrlink.mr_jobs.kernels.paths import Paths

Nodes = Array | slice


class Mix(NamedTuple):
    """Where links have weights, a path counts first * w(u, z) + second * w(z, v) + fixed."""

    first: float = 0.0
    second: float = 0.0
    fixed: float = 0.0


class Divisor(NamedTuple):
    """With L and R nodes at the two ends, the sum S is divided by sizes * (L + R) + shared * S + root * √(L R)."""

    sizes: float = 0.0
    shared: float = 0.0
    root: float = 0.0


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class TwoHopScore(Score):
    name: str
    share: Callable[[Graph, MatrixName, Nodes], Array | float] = lambda *_: 1.0  # of each z, given its onward links
    mix: Mix = Mix(0.5, 0.5)  # noqa: RUF009
    divisor: Divisor = Divisor()  # noqa: RUF009
    counts: str = ""

    by_panels = True

    def steps(self, scoring: Scoring) -> Steps:
        raise NotImplementedError

    def first_hop(self, scorer: Scorer) -> Matrix:
        return scorer.origin.own_rows(self.steps(scorer.scoring).first)

    def paths(self, scorer: Scorer, together: Sequence["TwoHopScore"]) -> "Paths":
        steps, first = self.steps(scorer.scoring), self.first_hop(scorer)
        paths = scorer.once(_paths, tuple(together), steps)._replace(first=first)
        if not isinstance(scorer.origin, Carried):
            return paths._replace(share=scorer.once(_shares, tuple(together), steps))
        hubs = min(scorer.graph.size, MAX_HUBS)  # a panel spares the memory for the nodes that its block lacks
        share = _shares(scorer, together, steps, np.append(np.arange(hubs), first.indices))
        return paths._replace(share=share, share_rows=np.arange(hubs, len(share), dtype=NODE))

    def paths_from_both_ends(self, scorer: Scorer, together: Sequence["TwoHopScore"]) -> "Paths":
        paths = self.paths(scorer, together)
        return paths._replace(second=paths.arriving)

    def lister(self, scorer: Scorer, together: Sequence["TwoHopScore"], sources: Array, selection: Selection) -> Lister:
        from mrlink.mr_jobs.kernels.two_hop import two_hop_lists
        from mrlink.mr_jobs.scores.hub_lists import hub_lists_for

        paths = self.paths(scorer, together)
        lists = hub_lists_for(scorer, self.steps(scorer.scoring), selection, divided=len(paths.divisor) > 0)
        in_full, space = [each.in_full(scorer.graph) for each in together], scorer.workspace
        fill = space.bind_kernel(two_hop_lists, sources, selection, in_full, paths, lists, space.sums, space.search)
        return checking_finite(fill) if scorer.graph.weighted else fill

    def pairs(
        self, scorer: Scorer, together: Sequence["TwoHopScore"], sources: Array, targets: Array,
        set_sizes: tuple[Array, Array] | None = None,
    ) -> Sequence[Array]:  # fmt: skip
        from mrlink.mr_jobs.kernels.pairs import divide_pairs, two_hop_pairs

        paths, sums = self.paths_from_both_ends(scorer, together), np.zeros((len(together), len(sources)))
        two_hop_pairs(scorer.origin.row_of(sources), targets, paths, sums)
        if len(paths.divisor):
            first, _, arriving = self.steps(scorer.scoring)
            left, right = set_sizes or (
                scorer.origin.own_degree(first, sources),
                scorer.graph.degree(arriving)[targets],
            )
            divide_pairs(paths.divisor, left, right, sums)
        return list(sums)

    def matrices(self, scoring: Scoring) -> Iterable[MatrixName]:
        return self.steps(scoring)


def checking_finite(fill: Lister) -> Lister:
    def checked() -> list[Matrix]:
        found = fill()
        check_finite(*(each.values for each in found))
        return found

    return checked


def _shares(scorer: Scorer, together: Sequence[TwoHopScore], steps: Steps, nodes: Array | None = None) -> Array:
    """Of these nodes, or of all."""
    graph = scorer.graph
    middles = len(graph.degree(steps.second) if nodes is None else nodes)
    share = np.zeros((middles, 1 if len(together) == 1 else SCORES_PER_PASS))
    for column, score in enumerate(together):
        share[:, column] = score.share(graph, steps.second, slice(None) if nodes is None else nodes)
    return share


def _paths(scorer: Scorer, together: tuple[TwoHopScore, ...], steps: Steps) -> "Paths":
    from mrlink.mr_jobs.kernels.paths import SIZE_GROUP, Paths

    graph, onward = scorer.graph, scorer.graph.columns(steps.second)
    weighted, divided = len(onward.values) > 0, any(any(score.divisor) for score in together)
    mix = np.array([score.mix for score in together] if weighted else [], float).reshape(-1, 3)
    divisor = np.array([score.divisor for score in together] if divided else [], float).reshape(-1, 3)
    least_arriving = np.zeros(0)
    if divided:
        least_arriving = np.minimum.reduceat(graph.degree(steps.arriving), np.arange(0, graph.size, SIZE_GROUP))
    return Paths(NO_ROWS, onward, graph.matrix(steps.arriving), np.zeros((0, 0)), NOBODY, mix, divisor, least_arriving)


def set_sizes_without_link(scorer: Scorer, steps: Steps, sources: Array, targets: Array) -> tuple[Array, Array]:
    """No path u → z → v uses the link u → v, so only the two ends' sets change without it."""
    graph = scorer.graph
    one_way = scorer.entries("out", targets, sources) == 0
    left, right = graph.degree(steps.first)[sources], graph.degree(steps.arriving)[targets]
    if not graph.directed:
        return left - 1, right - 1
    return (
        left - (one_way if steps.first == "neighbours" else steps.first == "out"),
        right - (one_way if steps.arriving == "neighbours" else steps.arriving == "in"),
    )
