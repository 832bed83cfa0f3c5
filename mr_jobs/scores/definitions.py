"""What each score is, in the terms that the kernels take."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.sparse import NODE, Matrix, diagonal
from mrlink.mr_jobs.graph.graph import Graph
from mrlink.mr_jobs.kernels.matrix import row_sums
from mrlink.mr_jobs.kernels.two_hop import MAX_HUBS, SIZE_GROUP, Paths
from mrlink.mr_jobs.kernels.walks import BIN_SHIFT, BINS, NO_NODE, OUTLET, Giant, Walk
from mrlink.mr_jobs.scores.methods import REPOST_SCORES, VIA, Scoring

_MEAN_WEIGHT, _SECOND_WEIGHT, _NO_WEIGHT = (0.5, 0.5, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
_HUB_DEGREE = 100
GIANT_DEGREE = 50_000


class TwoHopScore(NamedTuple):
    share: Callable[[Graph, str], Array | float]  # of each middle node z, given the matrix of its onward links
    mix: tuple[float, float, float] = _MEAN_WEIGHT  # how a path's two weights count


def inverse(values: Array) -> Array:
    return np.divide(1, values, out=np.zeros(len(values)), where=values > 0)


def logarithm(values: Array, function: Callable[[Array], Array] = np.log) -> Array:
    """Rounded to 48 bits, because numpy's last bit differs between processors."""
    return (((function(values).view(np.int64) + 16) >> 5) << 5).view(float)


def _adamic_adar(graph: Graph, onward: str) -> Array:
    # d(z) is 1 only on a path from a node back to itself.
    return inverse(
        logarithm(graph.strength(), np.log1p) if graph.weighted else logarithm(np.maximum(graph.degree(), 2))
    )


# A new score of this kind needs a line here and its name in methods.NEIGHBOUR_SCORES.
TWO_HOP = {
    "cn": TwoHopScore(lambda graph, onward: 1.0),
    "aa": TwoHopScore(_adamic_adar),
    "ra": TwoHopScore(lambda graph, onward: inverse(graph.strength(onward))),
    "jaccard": TwoHopScore(lambda graph, onward: 1.0, _NO_WEIGHT),
    "rtp": TwoHopScore(lambda graph, onward: 1.0, _SECOND_WEIGHT),
    "rtv": TwoHopScore(lambda graph, onward: 1.0, _SECOND_WEIGHT),
}
SCORES_PER_PASS = 4


def two_hop_paths(graph: Graph, names: tuple[str, ...], via: str, skip_hubs: bool) -> Paths:
    """The paths of up to four neighbour scores, or of one repost score."""
    reposts = names[0] in REPOST_SCORES
    first, second, arriving = ("out", "reposted", "reposted by") if reposts else VIA[via]
    share = np.zeros((graph.size, 1 if len(names) == 1 else SCORES_PER_PASS))
    for column, name in enumerate(names):
        share[:, column] = TWO_HOP[name].share(graph, second)
    weighted = reposts or graph.weighted
    mix = np.array([TWO_HOP[name].mix for name in names] if weighted else []).reshape(-1, 3)
    # Hubs can be skipped only where all of a hub's paths add the same.
    skip_hubs = skip_hubs and not weighted and "jaccard" not in names
    hubs = int((graph.degree()[:MAX_HUBS] >= _HUB_DEGREE).sum()) if skip_hubs else 0
    onward = graph.matrix(second)
    hub_bits = np.zeros(graph.size if hubs else 0, np.uint64)
    for z in range(hubs):
        hub_bits[onward.indices[onward.indptr[z] : onward.indptr[z + 1]]] |= np.uint64(1 << z)
    start = diagonal(np.arange(graph.size, dtype=NODE)) if names[0] == "rtp" else graph.matrix(first)
    overlap, least_arriving = -1, np.zeros(0)
    if "jaccard" in names:
        overlap = names.index("jaccard")
        least_arriving = np.minimum.reduceat(graph.degree(arriving), np.arange(0, graph.size, SIZE_GROUP))
    return Paths(start, onward, graph.matrix(arriving), share, mix, overlap, least_arriving, hubs, hub_bits)


def attachment_sides(graph: Graph, via: str) -> tuple[Array, Array]:
    """pa(u, v) = left[u] * right[v]."""
    first, _, arriving = VIA[via]
    return graph.degree(first), graph.degree(arriving)


def walk(graph: Graph, name: str, scoring: Scoring) -> Walk:
    """Katz is the same recurrence as PPR: by Horner's rule, Y_t = I + β * Y_(t-1) @ A."""
    forward, backward = ("out", "in") if name == "propflow" else ("neighbours", "neighbours")
    if name == "katz":
        scale, restart = np.full(graph.size, float(scoring.beta)), 1.0
    elif name == "ppr":
        scale, restart = scoring.alpha * inverse(graph.strength()), 1.0 - scoring.alpha
    else:
        scale, restart = inverse(graph.strength("out")), 0.0
    links, strength = graph.matrix(forward), graph.strength(backward)
    edges = (np.arange(BINS) << BIN_SHIFT).view(float)
    reaching = graph.size - np.searchsorted(np.maximum.accumulate(strength[::-1]), edges, side="right")
    return Walk(
        forward=links,
        backward=graph.matrix(backward),
        outlets=_outlets(links, scale),
        restart=restart,
        flows=name == "propflow",
        reaching=reaching.astype(NODE),
        mean_weight=float(strength.sum() / max(len(links.indices), 1)),
        giant=_giant(graph, name, scale),
    )


def _outlets(links: Matrix, scale: Array) -> Array:
    outlets = np.empty(len(scale), OUTLET)
    starts, sizes = links.indptr[:-1], np.diff(links.indptr)
    outlets["scale"], outlets["start"], outlets["size"], outlets["first"] = scale, starts, sizes, NO_NODE
    outlets["first"][sizes > 0] = links.indices[starts[sizes > 0]]
    return outlets


def _giant(graph: Graph, name: str, scale: Array) -> Giant:
    if name == "propflow" or graph.weighted or graph.degree()[:1].sum() < GIANT_DEGREE:
        return Giant(np.zeros(0, bool), np.zeros(0), np.zeros(0, NODE))
    links, linked, gain = graph.matrix("neighbours"), np.zeros(graph.size, bool), np.empty(graph.size)
    linked[links.indices[: links.indptr[1]]] = True
    row_sums(links, np.arange(graph.size, dtype=NODE), (scale * linked / scale.max()).astype(np.float32), gain)
    return Giant(linked, gain * scale.max(), np.argsort(-gain, kind="stable").astype(NODE))
