"""The learned score: each source's candidates under other scores, their features, and a model's trees over those."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, batches
from mrlink.mr_jobs.core.sparse import Matrix, by_source, stack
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
    from mrlink.mr_jobs.scores.learned.features import Features

# The single scores that the trees must beat on validation. Otherwise the best of these stands in for them.
RIVALS: list[Score] = [PPR, CN, AA, RA, JACCARD, PA, KATZ, PROPFLOW, RTP, RTV, ATTR]
WITHOUT_EVIDENCE = RA  # where no link can be hidden at all

_SOURCES_AT_ONCE = 512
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
            return fallback.lister(features.scorer, [fallback], sources, selection)

        def lists() -> list[Matrix]:
            found = []
            for part in batches(np.ones(len(sources)), _SOURCES_AT_ONCE):
                pairs, columns = features.candidates(sources[part], selection, at_least=scorer.scoring.top_k)
                found.append(scorer.select(sources[part], selection, pairs._replace(values=_scores(scorer, columns))))
            return [stack(found)]

        return lists

    def pairs(self, scorer: Scorer, together: Sequence[Any], sources: Array, targets: Array) -> Sequence[Array]:
        """Of any pairs, whether or not they would have been candidates."""
        features = _features(scorer)
        if fallback := _fallback(scorer):
            return fallback.pairs(features.scorer, [fallback], sources, targets)
        distinct, asked, place = by_source(sources, targets)
        for part in batches(np.diff(asked.indptr) + _CANDIDATES, _CANDIDATES * _SOURCES_AT_ONCE):
            indptr = asked.indptr[part.start : part.stop + 1]
            first, last = indptr[[0, -1]]
            numbered = Matrix(indptr - first, asked.indices[first:last], np.arange(first, last) + 1.0)
            pairs, columns = features.candidates(distinct[part], all_candidates(scorer), numbered)
            rows = np.flatnonzero(pairs.values)
            asked.values[pairs.values[rows].astype(np.int64) - 1] = _scores(scorer, columns, rows)
        return [asked.values[place]]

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
    return Features(scorer, Inputs(*(scorer.model["graph"].get(name, False) for name in Inputs._fields)))


def _fallback(scorer: Scorer) -> Score | None:
    assert scorer.model
    return {rival.name: rival for rival in RIVALS}.get(scorer.model["fallback"])


def _trees(scorer: Scorer) -> "Trees":
    from mrlink.mr_jobs.scores.learned.trees import read_trees

    assert scorer.model
    return read_trees(scorer.model["trees"], len(scorer.model["features"]))


def _scores(scorer: Scorer, columns: dict[str, Array], rows: Array | slice = slice(None)) -> Array:
    """Between 0 and 1, in the order of the trees' margin. Plain arithmetic gives the same bits everywhere."""
    from mrlink.mr_jobs.scores.learned.features import as_matrix
    from mrlink.mr_jobs.scores.learned.trees import margins

    assert scorer.model
    margin = margins(scorer.once(_trees), as_matrix(columns, scorer.model["features"])[rows])
    return 0.5 + 0.5 * margin / np.sqrt(4 + margin * margin)


LEARNED = _Ranker()

SCORES = [LEARNED]
