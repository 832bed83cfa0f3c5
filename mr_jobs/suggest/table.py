"""Suggestions as the columns that users get."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, narrowed
from mrlink.mr_jobs.core.blocks import Block, nest
from mrlink.mr_jobs.core.sparse import Matrix, keys_of, pairs_of
from mrlink.mr_jobs.scores.score import Score
from mrlink.mr_jobs.suggest.suggester import Suggester


class Suggestions(NamedTuple):
    sources: Array  # nodes, to which `source` points
    source: Array  # all of these have one entry for each suggestion
    target: Array
    method: Array  # its place among the suggester's methods
    rank: Array
    score: Array


def reasons_to_bring(suggester: Suggester, sources: Array, lists: dict[Score, Matrix]) -> Block:
    """Those of all of a panel's candidates, for the reducer to pick from."""
    from mrlink.mr_jobs.suggest.reasons import find_reasons

    found: Block = {}
    for method, each in lists.items():
        kinds, values = find_reasons(suggester.scorer, method, *pairs_of(each, sources))
        found |= nest(f"reasons/{method}", {"keys": keys_of(each), "kinds": kinds, "values": narrowed(values)})
    return found


def _picked(panels: Sequence[Block], method: Score, rows: Array, targets: Array) -> tuple[Array, Array]:
    keys, kinds, values = (
        np.concatenate([each[f"reasons/{method}/{name}"] for each in panels]) for name in ("keys", "kinds", "values")
    )
    order = np.argsort(keys)
    places = order[np.searchsorted(keys[order], rows.astype(np.int64) << 32 | targets)]
    return kinds[places], values[places]


def columns_of(
    suggester: Suggester, rows: Suggestions, explain: bool, fill: bool, as_data: bool, panels: Sequence[Block] = ()
) -> dict[str, Any]:
    """`panels` are what each has found, where the graph is not whole."""
    import pyarrow as pa

    graph, names = suggester.scorer.graph, pa.array([method.name for method in suggester.methods])
    columns = {
        "source": pa.DictionaryArray.from_arrays(rows.source, graph.ids(rows.sources), safe=False),
        "target": graph.ids(rows.target),
        "method": pa.DictionaryArray.from_arrays(rows.method, names, safe=False),
        "rank": rows.rank,
        "score": rows.score,
    }
    if not (explain or fill):
        return columns
    from mrlink.mr_jobs.suggest import reasons

    found, sources = reasons.no_reasons(len(rows.score)), rows.sources[rows.source]
    found.kinds[rows.score == 0] = reasons.popular(1).kinds
    for at, method in enumerate(suggester.methods if explain else []):
        own = (rows.method == at) & (rows.score > 0)
        found.kinds[own], found.values[own] = (
            reasons.find_reasons(suggester.scorer, method, sources[own], rows.target[own])
            if graph.is_whole
            else _picked(panels, method, rows.source[own], rows.target[own])
        )
    columns["reason"] = reasons.as_text(graph, found)
    return columns | ({"because": reasons.as_data(graph, found)} if explain and as_data else {})
