"""Each source's best candidates under the user's rules."""

import dataclasses

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, ranks
from mrlink.mr_jobs.core.blocks import Block
from mrlink.mr_jobs.core.lazy import lazy
from mrlink.mr_jobs.core.sparse import NO_ROWS, NODE, Matrix, keep, keys_of, side_by_side, unpack
from mrlink.mr_jobs.scores.candidates import Selection, Targets, best_candidates, groups_by, possible_targets
from mrlink.mr_jobs.scores.carried import Carried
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

    def __post_init__(self) -> None:
        self.targets = self.targets or possible_targets(self.scorer)

    @lazy
    def methods(self) -> list[Score]:
        return methods_of(self.scorer.scoring)

    def for_block(self, block: Block) -> "Suggester":
        """Where the graph is in panels, the sources' links are those that the block carries."""
        graph = self.scorer.graph
        return (
            self if graph.is_whole else dataclasses.replace(self, scorer=self.scorer.but(origin=Carried(graph, block)))
        )

    def cut(self, method: Score) -> Selection:
        """Where the user's options end a method's lists."""
        scorer, scoring = self.scorer, self.scorer.scoring
        if not scoring.ranks_all_pairs:
            return Selection(scoring.top_k)
        floor = scorer.rounded(method, np.array([max(scoring.threshold or 0, 0)], float))[0]
        return Selection(scoring.top_n or scorer.graph.size, float(floor))

    def selection(self, method: Score) -> Selection:
        """What the user's options keep of a method's rows."""
        scorer, scoring, cut = self.scorer, self.scorer.scoring, self.cut(method)
        lists = best_candidates(scorer, cut.k, scoring.keep_existing)
        if scoring.ranks_all_pairs and method.symmetric and not scorer.graph.directed:
            lists = lists._replace(mirror=scorer.once(_places_in_output, sources=self.sources))
        groups = groups_by(scorer, scoring.same)
        return lists._replace(floor=cut.floor, excluded=self.excluded, targets=self.targets, groups=groups)

    def brought(self, method: Score, block: Block) -> Matrix | None:
        """The lists that an earlier job has found, as far as their nodes are this panel's."""
        lists, graph = unpack(f"lists/{method}", block), self.scorer.graph
        return keep(lists, graph.holds(lists.indices)) if lists and graph.panels > 1 else lists

    def lists(self, sources: Array, known: dict[Score, Matrix]) -> dict[Score, Matrix]:
        """Under every method, of which some may be known already."""
        alike: dict[tuple[float, int], list[Score]] = {}
        for method in (method for method in self.methods if method not in known):
            selection = self.selection(method)
            alike.setdefault((selection.floor, len(selection.mirror)), []).append(method)
        for methods in alike.values():
            known = known | self.scorer.lists(methods, sources, self.selection(methods[0]))
        return {method: known[method] for method in self.methods}

    def pairs(self, sources: Array, targets: Array) -> dict[Score, Array]:
        """Under every method. A pair scores 0 if it has an unknown node, which is -1, or one node twice."""
        usable = (sources >= 0) & (targets >= 0) & (sources != targets)
        found = self.scorer.pairs(self.methods, sources[usable].astype(NODE), targets[usable].astype(NODE))
        result = {method: np.zeros(len(usable)) for method in found}
        for method, scores in found.items():
            result[method][usable] = scores
        return result

    def filled(self, method: Score, lists: Matrix, sources: Array) -> Matrix:
        """Short lists padded with the most followed accounts, which get the score 0."""
        [popular] = most_popular(self.scorer, sources, self.selection(method), "in")()
        popular = keep(popular, ~np.isin(keys_of(popular), keys_of(lists)))
        both = side_by_side([lists, popular._replace(values=popular.values * 0)])
        return keep(both, ranks(both.indptr) <= self.scorer.scoring.top_k)


def _places_in_output(scorer: Scorer, sources: Array | None) -> Array:
    graph = scorer.graph
    if sources is None:
        return graph.position
    places = np.full(graph.size, np.iinfo(NODE).max, NODE)
    places[sources] = graph.position[sources]
    return places


def as_printed(scores: Array, in_full: bool) -> Array:
    """Scores as users get them: to ten digits, unless they are to be given in full."""
    from mrlink.mr_jobs.kernels.digits import to_ten_digits

    if in_full:
        return scores
    to_ten_digits(scores, printed := np.empty(len(scores)))
    return printed
