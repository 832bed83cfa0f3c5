"""A dictionary of ids: their text end to end, and a hash table from text to number."""

import os
from typing import Any

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, grown
from mrlink.mr_jobs.core.blocks import Block
from mrlink.mr_jobs.kernels.names import HASHED, find_names, name_keys, place_keys
from mrlink.mr_jobs.kernels.text import OVERSHOOT

_BATCH = 1 << 16


def _keys(ends: Array, text: Array) -> Array:
    keys = np.empty(len(ends) - 1, np.uint64)
    name_keys(ends, text, keys)
    return keys


def _order_of_long_ids(strings: Any) -> Array:
    """Arrow sorts three times as fast once the ids are in the order of the first few bytes that differ."""
    import pyarrow as pa
    import pyarrow.compute as pc

    from mrlink.mr_jobs.core.strings import from_strings

    ids = strings.cast(pa.large_binary())
    shared = len(os.path.commonprefix(list(pc.min_max(ids).as_py().values())))  # noqa: RUF071
    rough = np.argsort(_keys(**from_strings(pc.binary_slice(ids, shared, shared + 7).view(strings.type))))
    table = pa.table({"length": pc.binary_length(ids), "id": ids}).take(rough)
    return rough[pc.sort_indices(table, [("length", "ascending"), ("id", "ascending")]).to_numpy()]


def table_size(names: int) -> int:
    return 1 << (3 * names + 2).bit_length()


def fill_table(stored: Block) -> None:
    """Of a stored dictionary, whose slots are still empty."""
    place_keys(stored["keys"], stored["slots"])


class Names:
    def __init__(self, stored: Block | None = None, expected: int = 0) -> None:
        stored = stored or {}
        self.ends = stored.get("ends", np.zeros(1, np.int64))
        self.text = stored.get("text", np.zeros(0, np.uint8))
        self.keys = stored.get("keys", np.zeros(0, np.uint64))  # also the hash of an id, wherever one is needed
        self.slots = stored.get("slots", np.zeros(2, np.uint64))
        self.count = len(self.keys)
        if expected:
            self._rehash(expected)

    def add(self, names: Block) -> Array:
        """The numbers of these ids. New ones get the next numbers."""
        return self._find(names, insert=True)

    def find(self, names: Block) -> Array:
        """The numbers of these ids, or -1."""
        return self._find(names, insert=False)

    def _find(self, names: Block, insert: bool) -> Array:
        codes = np.empty(len(names["ends"]) - 1, np.int32)
        for first in range(0, len(codes), _BATCH):
            ends = names["ends"][first : first + _BATCH + 1]
            keys = _keys(ends, names["text"])
            if insert:
                self._make_room(len(keys), ends[-1] - ends[0])
            held = self.slots, self.ends, self.text, self.keys, self.count
            count = find_names(ends, names["text"], keys, codes[first:], *held, insert)
            self.count = count if insert else self.count
        return codes

    def _make_room(self, names: int, size: int) -> None:
        self.text = grown(self.text, self.ends[self.count] + size + OVERSHOOT)
        self.ends = grown(self.ends, self.count + names + 1)
        self.keys = grown(self.keys, self.count + names)
        if 3 * (self.count + names) > len(self.slots):
            self._rehash(self.count + names)

    def _rehash(self, names: int) -> None:
        del self.slots  # first, as it is large
        self.slots = np.full(table_size(names), 0, np.uint64)  # zeros() would fault each page twice
        place_keys(self.keys[: self.count], self.slots)

    def spelled(self) -> Block:
        """The ids alone."""
        return {"ends": self.ends[: self.count + 1], "text": self.text[: self.ends[self.count]]}

    def order(self) -> Array:
        """The ids' numbers in output order: the shorter first, and then by bytes."""
        from mrlink.mr_jobs.core.strings import to_strings

        keys = self.keys[: self.count]
        order = _order_of_long_ids(to_strings(self.spelled())) if (keys >= HASHED).any() else np.argsort(keys)
        return order.astype(np.uint32)
