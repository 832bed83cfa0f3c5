"""Find the nodes whose sum reaches a threshold, faster than the sums could be kept.

Sums are whole numbers, rounded up, and nodes may share a cell. So a cell is never less than its nodes' sums, and each
node that reaches the threshold is caught when it gets its last term, with a few others. Cells are never cleared:
each use counts from a higher base.
"""

from typing import NamedTuple

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.kernels.instructions import choose, larger, leading_zeros, smaller
from mrlink.mr_jobs.kernels.jit import helper, inline, wide

UNIT = 1 << 16  # the sum that stands for 1
FULL = 16 * UNIT  # a cell stops here, and may then stand for any sum
_LEAST_CELLS = 1 << 16
_CELLS_PER_TERM = 4
MOST_UNNOTED = 1024


class Sieve(NamedTuple):
    """One thread's scratch."""

    cells: Array  # a power of two, and at least two for each node
    state: Array  # [2] the base of the last use, and the most cells that any use had
    caught: Array  # with repeats; it has room for every node and MOST_UNNOTED more
    is_seen: Array  # [node] whether it has been caught and noted; all false between rows
    seen: Array  # those nodes


class Mesh(NamedTuple):
    """One use of the sieve."""

    base: int
    threshold: int
    mask: np.uint64
    apart: np.uint64  # the nodes below this one share no cell


@helper
def open_mesh(sieve: Sieve, terms: int, threshold: float, apart: int) -> Mesh:
    """For about so many terms. Few cells stay in the cache."""
    if sieve.state[0] + 3 * FULL >= 1 << 32:
        for at in range(sieve.state[1]):
            sieve.cells[at] = 0
        sieve.state[0] = sieve.state[1] = 0
    wanted = larger(larger(_CELLS_PER_TERM * terms, _LEAST_CELLS), 2 * apart)
    size = smaller(1 << (63 - leading_zeros(wide(wanted))), len(sieve.cells) // 2)
    sieve.state[0], sieve.state[1] = sieve.state[0] + FULL, larger(sieve.state[1], size + apart)
    return Mesh(sieve.state[0], sieve.state[0] + wide(threshold * UNIT), np.uint64(size - 1), np.uint64(apart))


@inline
def _cell_of(mesh: Mesh, v: int) -> np.uint64:
    return (np.uint64(v) & mesh.mask) + choose(np.uint64(v) < mesh.apart, np.uint64(0), mesh.apart)


@inline
def as_gain(term: float) -> int:
    return wide(smaller(term * UNIT, FULL)) + 1


@inline
def sift(sieve: Sieve, mesh: Mesh, count: int, v: int, gain: int) -> int:
    """Add to v's sum. Returns the new count of catches."""
    at = _cell_of(mesh, v)
    total = smaller(larger(wide(sieve.cells[at]), mesh.base) + gain, mesh.base + FULL)
    sieve.cells[at], sieve.caught[np.uint64(count)] = total, v
    return count + int(total >= mesh.threshold)


@inline
def note(sieve: Sieve, caught: int, seen: int) -> int:
    """Add those of the catches that are new to the seen nodes. Returns their new count."""
    for v in sieve.caught[:caught]:
        sieve.seen[np.uint64(seen)] = v
        seen, sieve.is_seen[v] = seen + int(not sieve.is_seen[v]), True
    return seen


@inline
def forget_seen(sieve: Sieve, seen: int) -> None:
    for v in sieve.seen[:seen]:
        sieve.is_seen[v] = False


@inline
def most_of(sieve: Sieve, mesh: Mesh, v: int) -> float:
    """The most that a caught node's sum can be."""
    total = sieve.cells[_cell_of(mesh, v)] - mesh.base
    return float(total / UNIT) if total < FULL else np.inf
