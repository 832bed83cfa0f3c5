"""Which of a source's hubs link to a node, found from the node's side, so that the hubs' long lists stay unread.

Hubs have the lowest numbers, so they are the head of each row. A node's signature has bit z % 64 if hub z links to it.
"""

from typing import NamedTuple

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.sparse import Matrix
from mrlink.mr_jobs.kernels.instructions import bit_of, choose
from mrlink.mr_jobs.kernels.jit import helper, inline, kernel, wide
from mrlink.mr_jobs.kernels.matrix import row_of

_READ_PER_HUB = 12  # a row with more entries for each of the source's hubs is searched, not read
NAMED_HUBS = 64  # a signature tells so many apart
MOST_COUNTED = 255
_ONE = np.uint64(1)


class Unread(NamedTuple):
    """One thread's scratch: the hubs of the current source whose lists are left unread."""

    hubs: Array  # in rising order
    number: Array  # [z] 1 + its index in hubs; zero for all others
    found: Array  # the indexes of those that find_unread() found
    found_at: Array  # and their entries in the node's row


@kernel
def sign(links: Matrix, hubs: int, signatures: Array, counts: Array) -> None:
    """Also counts each node's hubs, up to MOST_COUNTED."""
    for z in range(hubs):
        for v in row_of(links, z):
            signatures[v] |= bit_of(z)
            counts[v] += counts[v] < MOST_COUNTED


@inline
def head_of(links: Matrix, v: int, hubs: int) -> tuple[np.uint64, np.uint64]:
    """The range of v's entries for the nodes below this number."""
    start = at = np.uint64(links.indptr[v])
    while at < np.uint64(links.indptr[v + 1]) and links.indices[at] < hubs:
        at += _ONE
    return start, at


@inline
def leave_unread(unread: Unread, hubs: Array) -> np.uint64:
    """Returns their signature."""
    signature = np.uint64(0)
    for i in range(len(hubs)):
        unread.hubs[i], unread.number[hubs[i]], signature = hubs[i], i + 1, signature | bit_of(hubs[i])
    return signature


@inline
def forget_unread(unread: Unread, count: int) -> None:
    for z in unread.hubs[:count]:
        unread.number[z] = 0


@helper
def find_unread(unread: Unread, count: int, arriving: Matrix, v: int, signature: np.uint64) -> int:
    """How many of the unread hubs are in v's row. They are noted in rising order."""
    nodes, found = arriving.indices, np.uint64(0)
    at, end = np.uint64(arriving.indptr[v]), np.uint64(arriving.indptr[v + 1])
    if end - at <= _READ_PER_HUB * count + 16:
        last = unread.hubs[count - 1]
        while at < end and nodes[at] <= last:
            number = unread.number[nodes[at]]
            unread.found[found], unread.found_at[found] = number - 1, at
            found, at = found + np.uint64(number > 0), at + _ONE
        return wide(found)
    for i in range(count):
        z = unread.hubs[i]
        if signature & bit_of(z):
            low, size = at, min(end - at, np.uint64(z) + _ONE)  # a row has at most z entries before z
            while size > 1:
                half = size >> _ONE
                low, size = choose(nodes[low + half] <= z, low + half, low), size - half
            unread.found[found], unread.found_at[found] = i, low
            found += np.uint64(nodes[low] == z)
    return wide(found)
