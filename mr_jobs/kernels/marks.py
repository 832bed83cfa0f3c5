"""A set of nodes as bits, which lists its members in falling order faster than a sort."""

from typing import NamedTuple

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.kernels.instructions import bit_of, leading_zeros
from mrlink.mr_jobs.kernels.jit import helper, inline, wide

_ONE, _WORD = np.uint64(1), np.uint64(6)


class Marks(NamedTuple):
    """All zero between uses."""

    bits: Array  # one for each node
    groups: Array  # one bit for each word of bits
    words: Array  # scratch


@inline
def _take_bits(bits: Array, at: int, found: Array, count: int) -> int:
    word, bits[at] = bits[at], 0
    while word:
        bit = np.uint64(63) - leading_zeros(word)
        found[count], word, count = np.uint64(at) << _WORD | bit, word ^ _ONE << bit, count + 1
    return count


@helper
def in_falling_order(marks: Marks, nodes: Array, result: Array) -> None:
    for v in nodes:
        word = np.uint64(v) >> _WORD
        marks.bits[word] |= bit_of(v)
        marks.groups[word >> _WORD] |= bit_of(word)
    words = count = wide(0)
    for group in range(len(marks.groups) - 1, -1, -1):
        words = _take_bits(marks.groups, group, marks.words, words)
    for at in marks.words[:words]:
        count = _take_bits(marks.bits, at, result, count)
