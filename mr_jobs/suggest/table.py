"""Suggestions as the columns that users get."""

from typing import Any, NamedTuple

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.suggest.suggester import Suggester


class Suggestions(NamedTuple):
    sources: Array  # nodes, to which `source` points
    source: Array  # all of these have one entry for each suggestion
    target: Array
    method: Array  # its place among the suggester's methods
    rank: Array
    score: Array


def columns_of(suggester: Suggester, rows: Suggestions, explain: bool, fill: bool, as_data: bool) -> dict[str, Any]:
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
        found.kinds[own], found.values[own] = reasons.find_reasons(
            suggester.scorer, method, sources[own], rows.target[own]
        )
    columns["reason"] = reasons.as_text(graph, found)
    return columns | ({"because": reasons.as_data(graph, found)} if explain and as_data else {})
