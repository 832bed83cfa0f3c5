"""Ids to numbers, by a hash table with open addressing over flat arrays.

An id of up to 7 bytes is its own key. A longer one is hashed, and then compared in full.
"""

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.kernels.instructions import eight_bytes, prefetch, smaller
from mrlink.mr_jobs.kernels.jit import brief, inline, kernel
from mrlink.mr_jobs.kernels.text import copy_piece

HASHED = np.uint64(1 << 63)
_MIX = np.uint64(0x9E3779B97F4A7C15)
_AHEAD = 32


@kernel
def name_keys(ends: Array, text: Array, keys: Array) -> None:
    """Short ids' keys sort as the ids do: by length, then by bytes."""
    for i in range(len(keys)):
        name = text[ends[i] : ends[i + 1]]
        key = np.uint64(0)
        if len(name) < 8:
            for byte in name:
                key = key << np.uint64(8) | np.uint64(byte)
            keys[i] = key | np.uint64(len(name)) << np.uint64(56)
        else:
            for byte in name:
                key = ((key << np.uint64(5) | key >> np.uint64(59)) ^ np.uint64(byte)) * _MIX
            keys[i] = key | HASHED


@inline
def _home(key: np.uint64, slots: Array) -> int:
    mixed = (key ^ key >> np.uint64(29)) * _MIX
    return int(np.int64(mixed >> np.uint64(32)) * 2 & (len(slots) - 1))


@inline
def _probe(key: np.uint64, slots: Array, at: int) -> int:
    """The first slot from this one on that holds the key or is free."""
    at &= len(slots) - 1
    while (slots[at] != key) & (slots[at] != 0):
        at = (at + 2) & (len(slots) - 1)
    return at


@inline
def _same(one: Array, other: Array) -> bool:
    """For ids of eight bytes or more. The last word overlaps the one before it."""
    if len(one) != len(other):
        return False
    last = len(one) - 8
    difference = eight_bytes(one, last) ^ eight_bytes(other, last)
    for at in range(0, last, 8):
        difference |= eight_bytes(one, at) ^ eight_bytes(other, at)
    return not difference


@inline
def _prefetch_held(keys: Array, codes: Array, slots: Array, held_ends: Array, held_text: Array) -> None:
    """A long id takes three loads, each of which needs the one before. A group of ids waits for them together."""
    for i, key in enumerate(keys):
        codes[i] = slots[_probe(key, slots, _home(key, slots)) + 1]
        prefetch(held_ends, codes[i])
    for i in range(len(keys)):
        prefetch(held_text, held_ends[codes[i]])
        prefetch(held_text, held_ends[codes[i]] + 15)


@kernel
def find_names(
    ends: Array, text: Array, keys: Array, codes: Array,
    slots: Array, held_ends: Array, held_text: Array, held_keys: Array, count: int, insert: bool,
) -> int:  # fmt: skip
    """Write each id's code, or -1 if it is not held and not to be inserted. Returns how many are held.

    slots holds pairs of a key and a code. The caller has made room for every id to be new, and to overshoot.
    """
    for first in range(0, len(keys), _AHEAD):
        end = smaller(first + _AHEAD, len(keys))
        if keys[first] & HASHED:
            _prefetch_held(keys[first:end], codes[first:end], slots, held_ends, held_text)
        for i in range(first, end):
            prefetch(slots, _home(keys[smaller(i + 2 * _AHEAD, len(keys) - 1)], slots))
            key, name = keys[i], text[ends[i] : ends[i + 1]]
            at = _probe(key, slots, _home(key, slots))
            while slots[at] & HASHED:
                code = np.int64(slots[at + 1])
                if _same(name, held_text[held_ends[code] : held_ends[code + 1]]):
                    break
                at = _probe(key, slots, at + 2)
            if not slots[at] and insert:
                slots[at], slots[at + 1], held_keys[count] = key, count, key
                copy_piece(held_text, held_ends[count], text, ends[i], ends[i + 1])
                held_ends[count + 1] = held_ends[count] + len(name)
                count += 1
            codes[i] = np.int64(slots[at + 1]) if slots[at] else -1
    return count


@brief
def find_name(
    text: Array, ends: Array, key: Array, code: Array, slots: Array, held_ends: Array, held_text: Array
) -> int:
    """The code of one id, or -1. ends, key and code are scratch, with two, one and one places."""
    ends[0], ends[1] = 0, len(text)
    name_keys(ends, text, key)
    find_names(ends, text, key, code, slots, held_ends, held_text, key, 0, False)
    return int(code[0])


@kernel
def place_keys(keys: Array, slots: Array) -> None:
    """Fill an empty table with the keys of distinct ids."""
    for code in range(len(keys)):
        if code + _AHEAD < len(keys):
            prefetch(slots, _home(keys[code + _AHEAD], slots))
        at = _probe(np.uint64(0), slots, _home(keys[code], slots))  # a free slot: two long ids may share a key
        slots[at], slots[at + 1] = keys[code], code
