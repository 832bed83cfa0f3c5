"""Why a suggestion was made: the few shared neighbours or reposts that add most to its score."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mrlink.mr_jobs.kernels.pairs import strongest_middles
from mrlink.mr_jobs.runtime.arrays import Array
from mrlink.mr_jobs.runtime.sparse import NODE
from mrlink.mr_jobs.scoring.methods import NEIGHBOUR_SCORES, REPOST_SCORES, scores_in
from mrlink.mr_jobs.scoring.scorer import Scorer

_NAMED = 3
_join = pc.binary_join_element_wise


def reasons(scorer: Scorer, method: str, sources: Array, targets: Array) -> Any:
    scores = scores_in([method])
    if method == "learned":
        scores = {"ppr", *REPOST_SCORES} if scorer.graph.has("reposted") else {"ppr"}
    phrases = []
    if "rtp" in scores:
        counts = scorer.entries("reposted", sources, targets).astype(np.int64)
        times = pa.array(counts, mask=counts == 0).cast(pa.string())
        phrases.append(pc.if_else(pa.array(counts == 1), "reposted once", _join("reposted", times, "times", " ")))
    if "rtv" in scores:
        phrases.append(_join("reposted by", _middles(scorer, "rtv", None, sources, targets), " "))
    if on_paths := sorted(scores - {"pa", *REPOST_SCORES}):
        # A walk passes through a shared neighbour much as ra does, but along links in either direction.
        name = next((name for name in on_paths if name in NEIGHBOUR_SCORES), "ra")
        via = None if name in scores else "path" if on_paths == ["propflow"] else "any"
        phrases.append(_join("through", _middles(scorer, name, via, sources, targets), " "))
    linked = scorer.entries("out", sources, targets) > 0
    otherwise = "many links" if "pa" in scores else pc.if_else(linked, "already linked", "a longer path")
    if scorer.graph.directed and scores & {"ppr", "katz"}:
        follows = pa.array(scorer.entries("in", sources, targets) > 0)
        phrases.insert(0, pc.if_else(follows, "follows the source", pa.scalar(None, pa.string())))
    return _listed([pa.nulls(len(sources), pa.string()), *phrases], "; ").fill_null(otherwise)


def _listed(columns: list[Any], separator: str) -> Any:
    """The values that are not null, joined, or null if there are none."""
    result = columns[0]
    for column in columns[1:]:
        result = pc.coalesce(_join(result, column, separator), result, column)
    return result


def _middles(scorer: Scorer, name: str, via: str | None, sources: Array, targets: Array) -> Any:
    middles, terms = np.zeros((len(sources), _NAMED), NODE), np.zeros((len(sources), _NAMED))
    strongest_middles(sources, targets, scorer.reversed_paths((name,), via), middles, terms)
    # Equal contributions read best in the order of their ids.
    middles = np.take_along_axis(middles, np.lexsort((scorer.graph.position[middles], -terms)), axis=1)
    names = [scorer.graph.ids(middles[:, at]).cast(pa.string()) for at in range(_NAMED)]
    return _listed([pc.if_else(pa.array(terms[:, at] > 0), name, None) for at, name in enumerate(names)], ", ")
