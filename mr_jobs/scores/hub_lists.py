"""What kernels/hub_lists.py needs to know about the hubs' lists."""

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, offsets, ranges, run_starts
from mrlink.mr_jobs.core.sparse import NODE, Matrix
from mrlink.mr_jobs.graph.graph import Graph
from mrlink.mr_jobs.graph.schema import Steps
from mrlink.mr_jobs.kernels.hub_lists import HubLists
from mrlink.mr_jobs.kernels.hubs import NAMED_HUBS
from mrlink.mr_jobs.scores.candidates import Selection
from mrlink.mr_jobs.scores.hubs import count_giants, count_long_lists, signatures
from mrlink.mr_jobs.scores.scorer import Scorer

_FIRST_WINDOW = 256  # nodes
_LEAST_HEAVY, _MOST_HEAVY = 32, 2048


def hub_lists_for(scorer: Scorer, steps: Steps, selection: Selection, divided: bool) -> HubLists:
    graph, heavy_count = scorer.graph, _LEAST_HEAVY
    weighted = len(graph.columns(steps.second).values) > 0
    if weighted and selection.k < graph.size:
        heavy_count = min(max(heavy_count, 1 << (3 * selection.k // 2).bit_length()), _MOST_HEAVY)
    keeps_all = selection.k >= graph.size and selection.floor <= 0
    return scorer.once(_hub_lists, steps, keeps_all, weighted or divided, heavy_count)


def _hub_lists(scorer: Scorer, steps: Steps, keeps_all: bool, only_if_long: bool, heavy_count: int) -> HubLists:
    graph, onward = scorer.graph, scorer.graph.columns(steps.second)
    hubs = 0 if keeps_all else count_long_lists(graph, steps.second, only_if_long)
    cuts = _cuts(graph, count_giants(graph) if hubs > NAMED_HUBS else 0) if hubs else np.zeros(1, np.int64)
    starts = np.empty((hubs, len(cuts)), np.uint64)
    for z in range(hubs):
        first, end = onward.indptr[z : z + 2]
        starts[z] = first + onward.indices[first:end].searchsorted(cuts.astype(NODE))
    least_arriving = np.minimum.reduceat(graph.degree(steps.arriving), cuts[:-1]) if hubs else np.zeros(0)
    signed = scorer.once(signatures, steps.second, hubs)
    sizes = starts[:, 0].astype(np.int64) - onward.indptr[:hubs]
    entries = ranges(onward.indptr[:hubs], sizes)
    heads = Matrix(offsets(sizes), onward.indices[entries], onward.values[entries if len(onward.values) else slice(0)])
    return HubLists(
        *signed, heads, cuts, least_arriving, starts, *_weights(onward, starts.astype(np.int64), heavy_count)
    )


def _cuts(graph: Graph, first: int) -> Array:
    """Where the degree has fallen by √2. Windows at the head are joined, since they hold few nodes."""
    cuts = [first]
    starts = run_starts(graph.degree())
    for node in starts[run_starts(np.frexp(graph.degree()[starts] ** 2)[1])].tolist():
        if node >= first + _FIRST_WINDOW and (node >= 4 * cuts[-1] or node - cuts[-1] >= graph.size / 16):
            cuts.append(node)
    return np.array([*cuts, graph.size])


def _weights(onward: Matrix, starts: Array, count: int) -> tuple[Array, Array, Array]:
    hubs, windows = len(starts), starts.shape[1] - 1
    if not len(onward.values):
        return np.zeros((hubs, 0), NODE), np.zeros(0), np.zeros((0, 0))
    count = min(count, int((starts[:, -1] - starts[:, 0]).max(initial=0)))
    heavy, heaviest, others = np.zeros((hubs, count), NODE), np.zeros(hubs), np.zeros((hubs, windows))
    for z in np.flatnonzero(starts[:, -1] > starts[:, 0]):
        first, end = starts[z, [0, -1]]
        weights = np.append(onward.values[first:end], 0)  # reduceat wants an entry at the end
        top = np.argpartition(-weights[:-1], min(count, end - first) - 1)[:count]
        heavy[z], heaviest[z], weights[top] = np.resize(onward.indices[first + top], count), weights[top].max(), 0
        others[z] = np.maximum.reduceat(weights, starts[z] - first)[:-1]
    return heavy, heaviest, others
