"""Twins: nodes with the very same links and weights, as the leaves of a star are.

A walk gives them the same score, so only the first of each kind is summed, and the others are offered after it.
"""

from typing import NamedTuple

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.sparse import Matrix
from mrlink.mr_jobs.kernels.jit import inline, kernel
from mrlink.mr_jobs.kernels.matrix import value_at

_MIX = np.uint64(0x9E3779B97F4A7C15)
_SHIFT = np.uint64(29)


class Twins(NamedTuple):
    following: Array  # [v] its next twin, or 0; empty if no node has one
    is_later: Array  # [v] whether it is left out of the thinned lists; as long as following
    is_thinned: Array  # [z] whether its list holds twins; only as long as it must be
    thinned: Matrix  # those lists, with the first twins alone


@inline
def next_twin(twins: Twins, v: int) -> int:
    return twins.following[v] if len(twins.following) else np.uint32(0)  # type: ignore[return-value]


@inline
def is_later_twin(twins: Twins, v: int) -> bool:
    return bool(len(twins.is_later) and twins.is_later[v])


@inline
def is_thinned(twins: Twins, z: int) -> bool:
    return bool(z < len(twins.is_thinned) and twins.is_thinned[z])


@inline
def _are_twins(links: Matrix, u: int, v: int) -> bool:
    at, other = links.indptr[u], links.indptr[v]
    if links.indptr[u + 1] - at != links.indptr[v + 1] - other:
        return False
    for i in range(links.indptr[u + 1] - at):
        if links.indices[at + i] != links.indices[other + i] or value_at(links, at + i) != value_at(links, other + i):
            return False
    return True


@kernel
def first_twins(links: Matrix, nodes: Array, slots: Array, firsts: Array) -> None:
    """For each of these nodes, the first of them with its row. slots is a table of -1, with room to spare."""
    for i in range(len(nodes)):
        v, key = nodes[i], np.uint64(0)
        for at in range(links.indptr[v], links.indptr[v + 1]):
            key = (key + links.indices[at]) * _MIX + np.float64(value_at(links, at)).view(np.uint64)
            key = (key ^ key >> _SHIFT) * _MIX
        slot = np.int64(key >> _SHIFT) % len(slots)
        while slots[slot] >= 0 and not _are_twins(links, nodes[slots[slot]], v):
            slot = (slot + 1) % len(slots)
        if slots[slot] < 0:
            slots[slot] = i
        firsts[i] = slots[slot]
