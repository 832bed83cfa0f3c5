"""The learned score: the chance that a pair is a missing link, from its features and a model's trees.

Lists hold the best of each source's candidates under other scores.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, batches, exponential
from mrlink.mr_jobs.core.sparse import Matrix, by_source, spread, stack, union
from mrlink.mr_jobs.graph.graph import Graph
from mrlink.mr_jobs.graph.schema import MATRICES, MatrixName
from mrlink.mr_jobs.scores.candidates import Selection, all_candidates
from mrlink.mr_jobs.scores.families.attachment import PA
from mrlink.mr_jobs.scores.families.attributes import ATTR
from mrlink.mr_jobs.scores.families.neighbours import AA, CN, JACCARD, RA
from mrlink.mr_jobs.scores.families.reposts import RTP, RTV
from mrlink.mr_jobs.scores.families.walks import KATZ, PPR, PROPFLOW
from mrlink.mr_jobs.scores.score import Lister, Reach, Score, Why
from mrlink.mr_jobs.scores.scorer import Scorer
from mrlink.mr_jobs.scores.settings import Scoring

if TYPE_CHECKING:
    from mrlink.mr_jobs.kernels.trees import Trees
    from mrlink.mr_jobs.scores.learned.extras import Columns
    from mrlink.mr_jobs.scores.learned.features import Features

# The single scores that the trees are compared with on validation. One that clearly wins stands in for them.
RIVALS: list[Score] = [PPR, CN, AA, RA, JACCARD, PA, KATZ, PROPFLOW, RTP, RTV, ATTR]
WITHOUT_EVIDENCE = RA  # where no link can be hidden at all
START = -5.0  # the logarithm of the odds that the trees add to

_SOURCES_AT_ONCE = 512
_FEW_LEFT = 25  # of ppr's candidates, after the user's rules
_CANDIDATES = 100  # of a source, roughly


class _Ranker(Score):
    name = "learned"
    needs_model = reaches_items = True
    finds_similar = False
    row_work = 100_000.0
    pair_slowdown = 20
    heap_bytes, thread_bytes = 200, 124

    def lister(self, scorer: Scorer, together: Sequence[Any], sources: Array, selection: Selection) -> Lister:
        features = _features(scorer)
        if fallback := _fallback(scorer):
            return lambda: [_lists_of_fallback(features.scorer, fallback, sources, selection)]

        def lists() -> list[Matrix]:
            found = []
            for part in batches(np.ones(len(sources)), _SOURCES_AT_ONCE):
                pairs, columns = _pairs_to_rank(scorer, features, sources[part], selection)
                found.append(scorer.select(sources[part], selection, pairs._replace(values=_scores(scorer, columns))))
            return [stack(found)]

        return lists

    def pairs(self, scorer: Scorer, together: Sequence[Any], sources: Array, targets: Array) -> Sequence[Array]:
        """Of any pairs, whether or not they would have been candidates."""
        features = _features(scorer)
        if fallback := _fallback(scorer):
            return [_of_fallback(scorer, features.scorer.pairs([fallback], sources, targets)[fallback])]
        distinct, asked, place = by_source(sources, targets)
        for part in batches(np.diff(asked.indptr) + _CANDIDATES, _CANDIDATES * _SOURCES_AT_ONCE):
            indptr = asked.indptr[part.start : part.stop + 1]
            first, last = indptr[[0, -1]]
            numbered = Matrix(indptr - first, asked.indices[first:last], np.arange(first, last) + 1.0)
            lists = features.candidates(distinct[part], all_candidates(scorer))
            pairs, columns = features.of(distinct[part], lists, numbered)
            rows = np.flatnonzero(pairs.values)
            asked.values[pairs.values[rows].astype(np.int64) - 1] = _scores(scorer, columns, rows)
        return [asked.values[place]]

    def gives_chances(self, scorer: Scorer) -> bool:
        return bool(scorer.model and scorer.model["gives chances"])

    def why(self, graph: Graph) -> Why:
        """A few of its candidates are popular accounts, to which no path need lead."""
        reposts, why = graph.has("reposted"), PPR.why(graph)
        why = why._replace(middles=why.middles + ATTR.why(graph).middles * graph.has("attributes"))
        return why._replace(own_reposts=reposts, reposters=RTV if reposts else None, popularity=True, walk=PPR)

    def work(self, reach: Reach, scoring: Scoring, whole_rows: bool) -> Any:
        return 4 * PPR.work(reach, Scoring(), False)

    def table_bytes(self, nodes: int, scoring: Scoring) -> int:
        return 2 * PPR.table_bytes(nodes, Scoring(top_k=scoring.top_k))  # its pairs and its lists may not share one

    def matrices(self, scoring: Scoring) -> Iterable[MatrixName]:
        return MATRICES


def _features(scorer: Scorer) -> "Features":
    from mrlink.mr_jobs.scores.learned.features import Features, Inputs

    assert scorer.model
    known = scorer.model["graph"] | scorer.model
    return Features(scorer, Inputs(*(known.get(name, False) for name in Inputs._fields)))


def _pairs_to_rank(
    scorer: Scorer, features: "Features", sources: Array, selection: Selection
) -> tuple[Matrix, "Columns"]:
    """Features compare a pair with the source's candidates. For a chance, those must not depend on the user's rules.

    Where the rules leave few of them, the candidates under the rules are ranked too.
    """
    assert scorer.model
    top_k, plain = scorer.scoring.top_k, all_candidates(scorer)
    if not scorer.model["gives chances"]:
        return features.of(sources, features.candidates(sources, selection, top_k))
    lists = features.candidates(sources, plain)
    left = np.diff(scorer.select(sources, selection._replace(k=_CANDIDATES, floor=0.0), lists[PPR]).indptr)
    is_cut_short = np.maximum(np.diff(lists[PPR].indptr) > left, left == features.inputs.candidates[PPR])
    short = np.flatnonzero((left < max(top_k, _FEW_LEFT)) & is_cut_short | (selection.targets is not plain.targets))
    if not len(short):
        return features.of(sources, lists)
    further = union(list(features.candidates(sources[short], selection, top_k).values()))[0]
    return features.of(sources, lists, spread(further, short, len(sources)))


def _fallback(scorer: Scorer) -> Score | None:
    assert scorer.model
    return {rival.name: rival for rival in RIVALS}.get(scorer.model["fallback"])


def _of_fallback(scorer: Scorer, values: Array) -> Array:
    assert scorer.model
    return chance_by_odds(values, scorer.model["odds"]) if scorer.model["gives chances"] else values


def _lists_of_fallback(scorer: Scorer, fallback: Score, sources: Array, selection: Selection) -> Matrix:
    assert scorer.model
    lowest = selection.floor * 0.999 / (scorer.model["odds"] or 1)  # a chance is below its odds
    lists = scorer.lists([fallback], sources, selection._replace(floor=lowest))[fallback]
    return scorer.select(sources, selection, lists._replace(values=_of_fallback(scorer, lists.values)))


def chance_by_odds(values: Array, odds: float) -> Array:
    """For a single score, whose odds are taken to be in proportion to it."""
    return odds * values / (1 + odds * values)


def _chance_by_trees(sums: Array, missing_share: float) -> Array:
    """The trees give the odds of a link that training hid, against all other pairs.

    If the graph already lacked as large a share of its links, those were among the other pairs. Their share of them is
    then about what the odds are, and that is bent so as to stay below 1.
    """
    odds = exponential(np.minimum(START + sums, 20))
    if not missing_share:
        return odds / (1 + odds)
    share = odds / (1 - missing_share)
    return share / np.sqrt(np.sqrt(1 + np.square(np.square(share))))


def _trees(scorer: Scorer) -> "Trees":
    from mrlink.mr_jobs.scores.learned.trees import read_trees

    assert scorer.model
    return read_trees(scorer.model["trees"], len(scorer.model["features"]))


def _scores(scorer: Scorer, columns: "Columns", rows: Array | slice = slice(None)) -> Array:
    from mrlink.mr_jobs.scores.learned.features import as_matrix
    from mrlink.mr_jobs.scores.learned.trees import margins

    assert scorer.model
    sums = margins(scorer.once(_trees), as_matrix(columns, scorer.model["features"])[rows])
    if scorer.model["gives chances"]:
        return _chance_by_trees(sums, scorer.model["missing share"])
    return 0.5 + 0.5 * sums / np.sqrt(4 + sums * sums)


LEARNED = _Ranker()

SCORES = [LEARNED]
