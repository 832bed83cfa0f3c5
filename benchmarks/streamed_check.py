"""Check a few lists of a generated Twitter graph from the definitions, with dense vectors and its files as a stream."""

import numba
import numpy as np
from pyarrow import csv

from benchmarks.make_twitter import pairs_in

ALPHA, TOP_K = 0.5, 10
SOURCES = 3


@numba.njit
def _add_along(first, second, kept, has_any, vectors, result):
    for u, v in zip(first, second):
        if (has_any[u] or has_any[v]) and kept[u] and kept[v]:
            for column in range(vectors.shape[1]):
                result[u, column] += vectors[v, column]
                result[v, column] += vectors[u, column]


def check(lists, graph, nodes, ids, max_degree):
    """Of the ids, those of the least, the middle and the highest degree. Returns their description."""
    kept = np.ones(nodes, bool)

    def times_links(vectors):
        result, has_any = np.zeros(vectors.shape), vectors.any(axis=1)
        for first, second in pairs_in(graph, nodes):
            _add_along(first, second, kept, has_any, vectors, result)
        return result

    degree = times_links(np.ones((nodes, 1)))
    if max_degree:
        kept = degree[:, 0] <= max_degree
        degree = times_links(np.ones((nodes, 1)))
    ids = ids[degree[ids, 0] > 0]
    sources = ids[np.argsort(degree[ids, 0])][np.linspace(0, len(ids) - 1, SOURCES).astype(int)]
    itself = sources, np.arange(SOURCES)

    def restarted(walked):
        walked *= ALPHA
        walked[itself] += 1 - ALPHA
        return walked

    start = np.zeros((nodes, SOURCES))
    start[itself] = 1
    linked, spread = times_links(start), 1 / np.maximum(degree, 1)
    ppr = restarted(linked * spread[sources, 0])
    middles = np.hstack([linked, linked / np.log(np.maximum(degree, 2)), linked * spread, ppr * spread])
    cn, aa, ra, ppr = np.hsplit(times_links(middles), 4)
    del middles
    ppr = restarted(times_links(restarted(ppr) * spread))

    table = csv.read_csv(lists, parse_options=csv.ParseOptions(delimiter="\t")).to_pandas()
    for method, scores in {"cn": cn, "aa": aa, "ra": ra, "ppr": ppr}.items():
        scores[itself] = scores[linked > 0] = 0
        for source, right in zip(sources, scores.T):
            ours = table[(table.source == source) & (table.method == method)]
            np.testing.assert_allclose(ours.score, np.sort(right[right > 0])[::-1][:TOP_K], rtol=1e-8)
            np.testing.assert_allclose(ours.score, right[ours.target], rtol=1e-8)
    return ", ".join(f"{source} (degree {degree[source, 0]:.0f})" for source in sources)
