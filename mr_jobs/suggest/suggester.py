"""Each source's best candidates under the user's rules."""

import dataclasses

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, row_numbers
from mrlink.mr_jobs.core.lazy import lazy
from mrlink.mr_jobs.core.sparse import NO_ROWS, NODE, Matrix, keep, pairs_of
from mrlink.mr_jobs.scores.candidates import NOBODY, Selection, Targets, best_candidates
from mrlink.mr_jobs.scores.families.attachment import most_popular
from mrlink.mr_jobs.scores.registry import methods_of
from mrlink.mr_jobs.scores.score import Score
from mrlink.mr_jobs.scores.scorer import Scorer


@dataclasses.dataclass
class Suggester:
    scorer: Scorer
    sources: Array | None = None  # None: every node
    targets: Targets | None = None
    excluded: Matrix = NO_ROWS

    @lazy
    def methods(self) -> list[Score]:
        return methods_of(self.scorer.scoring)

    def selection(self, method: Score) -> Selection:
        """What the user's options keep of a method's rows."""
        scorer, graph, scoring = self.scorer, self.scorer.graph, self.scorer.scoring
        lists = best_candidates(scorer.origin, scoring.top_k, scoring.keep_existing)
        lists = lists._replace(excluded=self.excluded, targets=self.targets)
        if scoring.top_n is None and scoring.threshold is None:
            return lists
        floor = scorer.rounded(method, np.array([max(scoring.threshold or 0, 0)], float))[0]
        mirror = self._places_in_output if method.symmetric and not graph.directed else NOBODY
        return lists._replace(k=scoring.top_n or graph.size, floor=float(floor), mirror=mirror)

    @lazy
    def _places_in_output(self) -> Array:
        graph = self.scorer.graph
        if self.sources is None:
            return graph.position
        places = np.full(graph.size, np.iinfo(NODE).max, NODE)
        places[self.sources] = graph.position[self.sources]
        return places

    def lists(self, sources: Array, known: dict[Score, Matrix]) -> dict[Score, Matrix]:
        """Under every method, of which some may be known already."""
        alike: dict[tuple[float, int], list[Score]] = {}
        for method in (method for method in self.methods if method not in known):
            selection = self.selection(method)
            alike.setdefault((selection.floor, len(selection.mirror)), []).append(method)
        for methods in alike.values():
            known = known | self.scorer.lists(methods, sources, self.selection(methods[0]))
        return {method: known[method] for method in self.methods}

    def filled(self, method: Score, lists: Matrix, sources: Array) -> Matrix:
        """Short lists padded with the most followed accounts, which get the score 0."""
        [popular] = most_popular(self.scorer, sources, self.selection(method), "in")()
        listed, offered = (
            u.astype(np.int64) << 32 | v for u, v in (pairs_of(each, sources) for each in (lists, popular))
        )
        popular = keep(popular, ~np.isin(offered, listed))
        rows = np.append(row_numbers(lists.indptr), row_numbers(popular.indptr))
        order = np.argsort(rows, kind="stable")
        indptr = lists.indptr + popular.indptr
        both = Matrix(
            indptr, np.append(lists.indices, popular.indices)[order], np.append(lists.values, popular.values * 0)[order]
        )
        return keep(both, np.arange(len(order)) - indptr[rows[order]] < self.scorer.scoring.top_k)


def as_printed(scores: Array, in_full: bool) -> Array:
    """Scores as users get them: to ten digits, unless they are to be given in full."""
    from mrlink.mr_jobs.kernels.digits import to_ten_digits

    if in_full:
        return scores
    to_ten_digits(scores, printed := np.empty(len(scores)))
    return printed
