"""Merge the mappers' dictionaries into one, a range of ids at a time, so that no task has all ids on its heap.

A mapper sends its ids in output order, in blocks. Ranges begin at the first ids of some of those blocks.
"""

import bisect
import itertools
import os
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, narrowed, offsets
from mrlink.mr_jobs.core.blocks import Block, Later, map_block, save_block
from mrlink.mr_jobs.core.errors import InputError
from mrlink.mr_jobs.formats.dialect import MAX_NODES
from mrlink.mr_jobs.graph.census import Census, add_to_summary
from mrlink.mr_jobs.graph.names import fill_table, table_size
from mrlink.mr_jobs.graph.schema import ReadSummary

_IDS_IN_A_BLOCK = 1 << 18
_BLOCKS_IN_A_RANGE = 16

_Id = tuple[float, bytes]  # its length and its bytes, which compare in output order
_BEFORE_ALL, _AFTER_ALL = (-1, b""), (np.inf, b"")


def sorted_blocks(census: Census) -> Iterator[Block]:
    """A mapper's side. "places" are the numbers that the ids have in its dictionary."""
    order = census.names.order()
    for first in range(0, len(order), _IDS_IN_A_BLOCK):
        block = census.block(places := order[first : first + _IDS_IN_A_BLOCK])
        block["lengths"] = narrowed(np.diff(block.pop("ends")))
        yield block | {"places": places}


class _Sent(NamedTuple):
    """One of those blocks."""

    dictionary: str
    first: _Id
    last: _Id
    size: int
    path: str


def _opened(path: str) -> Block:
    block = map_block(path)
    return block | {"ends": offsets(block["lengths"])}


def _id_at(block: Block, at: int) -> _Id:
    name = block["text"][block["ends"][at] : block["ends"][at + 1]].tobytes()
    return len(name), name


def _between(block: Block, low: _Id, high: _Id) -> Block:
    places = range(len(block["places"]))
    start, end = (bisect.bisect_left(places, each, key=lambda at: _id_at(block, at)) for each in (low, high))
    by_id = {name: block[name][start:end] for name in ("mentions", "at ends")}
    return by_id | {"ends": block["ends"][start : end + 1], "text": block["text"]}


class Merger:
    def __init__(self, scratch: str) -> None:
        self._scratch = scratch
        self._sent: list[_Sent] = []
        self._ranges: list[str] = []  # their files

    def add(self, path: str) -> None:
        """A file with one of the sorted blocks. It is removed once it has been merged."""
        block = _opened(path)
        size = len(block["places"])
        self._sent.append(_Sent(block["dictionary"], _id_at(block, 0), _id_at(block, size - 1), size, path))

    def write(self, path: str, summary: ReadSummary) -> None:
        """The file of nodes. The summary gets what only the ids can tell."""
        self._sent.sort()
        starts = sorted(each.first for each in self._sent)[_BLOCKS_IN_A_RANGE::_BLOCKS_IN_A_RANGE]
        text_bytes, most_mentions = 0, 0
        for low, high in itertools.pairwise([_BEFORE_ALL, *dict.fromkeys(starts), _AFTER_ALL]):
            ids = self._merge_range(low, high, summary)
            ids["ends"] = ids["ends"][bool(self._ranges) :] + text_bytes
            text_bytes, most_mentions = text_bytes + len(ids["text"]), int(ids["mentions"].max(initial=most_mentions))
            self._ranges.append(os.path.join(self._scratch, f"range-{len(self._ranges)}"))
            save_block(self._ranges[-1], ids)

        nodes: Block = {
            "ends": self._joined("ends", np.int64, summary.ids + 1),
            "text": self._joined("text", np.uint8, text_bytes),
            "keys": self._joined("keys", np.uint64, summary.ids),
            "slots": Later(np.dtype(np.uint64), (table_size(summary.ids),)),
        }
        summary.dictionary_bytes = sum(each.shape[0] * each.dtype.itemsize for each in nodes.values())
        nodes["mentions"] = self._joined("mentions", np.min_scalar_type(most_mentions), summary.ids)
        nodes["read"] = vars(summary) | {"groups": [], "uses": {}}
        for name, blocks in itertools.groupby(self._sent, key=lambda each: each.dictionary):
            sent = list(blocks)
            size = sum(each.size for each in sent)
            nodes[f"numbers/{name}"] = Later(np.dtype(np.int32), (size,), self._numbers(sent, size))
        save_block(path, nodes)
        fill_table(map_block(path, writable=True))

    def _merge_range(self, low: _Id, high: _Id, summary: ReadSummary) -> Block:
        """Its ids, without those that add no node. Each dictionary's file gets their final numbers, or -1."""
        sent = [each for each in self._sent if each.last >= low and each.first < high]
        dictionaries = max(len({each.dictionary for each in sent}), 1)
        census = Census(expected=sum(each.size for each in sent) // dictionaries)
        codes = [census.add(_between(_opened(each.path), low, high)) for each in sent]
        order = census.names.order() if dictionaries > 1 else np.arange(census.names.count)
        order = order[census.mentions[order] > 0]
        if summary.ids + len(order) > MAX_NODES:
            raise InputError(f"the input has more than {MAX_NODES:,} distinct ids, which is the limit")
        numbers = np.full(census.names.count, -1, np.int32)
        numbers[order] = np.arange(summary.ids, summary.ids + len(order), dtype=np.int32)
        for each, found in zip(sent, codes):
            with open(self._numbers_file(each), "ab") as file:
                file.write(numbers[found].data)
        add_to_summary(summary, census, ids := census.block(order))
        return ids | {"keys": census.names.keys[order]}

    def _numbers_file(self, sent: _Sent) -> str:
        return os.path.join(self._scratch, f"numbers-{sent.dictionary}")

    def _joined(self, name: str, kind: type | np.dtype[np.generic], size: int) -> Later:
        pieces = (map_block(path)[name].astype(kind, copy=False) for path in self._ranges)
        return Later(np.dtype(kind), (size,), pieces)

    def _numbers(self, dictionary: list[_Sent], size: int) -> Iterator[Array]:
        """The final number of each of its ids, by the number that the id has there."""
        numbers, places = np.empty(size, np.int32), [map_block(each.path)["places"] for each in dictionary]
        numbers[np.concatenate(places)] = np.fromfile(self._numbers_file(dictionary[0]), np.int32)
        for each in dictionary:
            os.remove(each.path)
        yield numbers
