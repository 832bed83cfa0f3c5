"""Send each link to both of its ends, and merge repeats: N = follows ∪ followers, with directions remembered.

In:     blocks of links
Out:    a range of rows of each matrix, with columns sorted and unique
Memory: a batch of blocks in a mapper; one range of rows, or one hub's row, in a reducer

Reposts, attributes, test links and negatives are layers of the same graph, and take the same road. This is
also where a split hides links, by their ids or their time alone.
"""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from mrjob.step import MRStep

from mrlink.mr_jobs.core.arrays import Array, even_cuts, narrowed, run_starts, scramble
from mrlink.mr_jobs.core.blocks import Block, map_block, nest, unnest
from mrlink.mr_jobs.graph.links import numbered
from mrlink.mr_jobs.graph.schema import EITHER, IN, MATRICES, OUT, ReadSummary
from mrlink.mr_jobs.task.job import BlockJob, NoSummary, Records

# An entry is one word: row << 33 | column << 2 | direction.
_ROW, _COLUMN_MASK = 33, (1 << 31) - 1
_COUNTED = ("reposts", "negatives")  # layers whose weights are counts of repeats
_MAX_RANGES, _RANGES_PER_REDUCER = 512, 16
# A mapper gathers so many links for each range before it sends any. The pieces then grow in number as the links do.
_PIECE_LINKS = 1 << 13


def count_ranges(entries: int, reducers: int, range_entries: int) -> int:
    return max(min(entries // range_entries, max(_MAX_RANGES, _RANGES_PER_REDUCER * reducers)) + 1, reducers)


def most_entries_in_hand(entries: int, reducers: int) -> int:
    """Of one thread, in a mapper or a reducer."""
    ranges = count_ranges(entries, reducers, Linking.range_entries)
    return max(entries // ranges, 2 * _PIECE_LINKS * min(ranges, _MAX_RANGES))


@dataclasses.dataclass
class Linking:
    directed: bool | None = None  # None: as the input declares
    weighted: bool = False
    carry_weights: bool = False  # keep any that the links have, even though no score will follow them
    # Each is {"holdout": share, "seed": n} or {"before": time}. What the last one hides is the test set.
    # Holdouts that differ only in a further "fold", from 0, hide different links.
    splits: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    for_training: bool = False  # the last split is then the ranker's own, and any test files stay out
    since: float | None = None  # the window of reposts
    until: float | None = None
    range_entries: int = 1 << 20


class Symmetrize(BlockJob[Linking, NoSummary]):
    SETTINGS = Linking
    SIDE_FILES = ("nodes",)

    def steps(self) -> list[MRStep]:
        return [
            MRStep(
                mapper_init=self.open_nodes,
                mapper=self.mapper_both_directions,
                reducer_init=self.open_nodes,
                reducer=self.reducer_merge_repeats,
            )
        ]

    def open_nodes(self) -> None:
        self.nodes = map_block(self.required_file("nodes"))
        self.read, settings = ReadSummary(**self.nodes["read"]), self.settings
        self.directed = self.read.declares_direction if settings.directed is None else settings.directed
        self.timed = self.read.is_timed()
        self.weighted = settings.weighted or (settings.carry_weights and "links" in self.read.with_weight)
        mentions = self.nodes["mentions"]
        ranges = count_ranges(int(mentions.sum()), self.site.reducers, settings.range_entries)
        self.cuts = np.unique(even_cuts(mentions, ranges))

    def map_pairs(self, pairs: Iterable[tuple[str, Block]], step_num: int = 0) -> Records:
        return super().map_pairs(self._in_batches(block for _, block in pairs), step_num)

    def _in_batches(self, blocks: Iterable[Block]) -> Iterator[tuple[str, list[Block]]]:
        batch: list[Block] = []
        links = 0
        for block in blocks:
            batch.append(block)
            if (links := links + len(block["sources"])) >= _PIECE_LINKS * min(len(self.cuts), _MAX_RANGES):
                yield "", batch
                batch, links = [], 0
        if batch:
            yield "", batch

    def mapper_both_directions(self, _: str, blocks: list[Block]) -> Records:
        counts: Counter[str] = Counter()
        layers: dict[str, list[Block]] = {}
        for block in blocks:
            links = {"u": numbered(self.nodes, block, "sources"), "v": numbered(self.nodes, block, "targets")}
            links |= {name: block[name] for name in ("weight", "time", "event") if name in block}
            for layer, kept in self._layers(block["role"], block["both_ways"], links, counts):
                layers.setdefault(layer, []).append(self._entries(layer, kept, block["both_ways"]))
            self.use_up(block)
        pieces: dict[int, Block] = {0: {"counts": counts}}
        for layer in list(layers):
            entries = _sorted(_joined(layers.pop(layer)))
            # Only the reducer sees all copies of an event, and can add fractions in one fixed order.
            if "event" not in entries and ("weight" not in entries or layer in _COUNTED):
                entries = _merged(entries, run_starts(entries["keys"]))
            bounds = np.searchsorted(entries["keys"], self.cuts.astype(np.uint64) << _ROW)
            for at in np.flatnonzero(np.diff(bounds)).tolist():
                piece = {name: column[bounds[at] : bounds[at + 1]] for name, column in entries.items()}
                pieces.setdefault(at, {}).update(nest(layer, _packed(piece)))
        for at, piece in pieces.items():
            yield self.key_for(f"{at:06d}", at / max(len(self.cuts) - 1, 1)), piece
        self.advance(sum(len(block["sources"]) for block in blocks))

    def _layers(self, role: str, both_ways: bool, links: Block, counts: Counter[str]) -> Iterator[tuple[str, Block]]:
        """Sort a block's rows into the layers that they belong to."""
        settings = self.settings
        if role == "test" and settings.for_training:
            return
        loops, lone = (links["u"] == links["v"]) & (links["u"] >= 0), (links["v"] < 0) | (links["u"] < 0)
        counts[f"loops/{role}"] += int(loops.sum())
        # A user's split has no nodes without links, just as its files would have none.
        if role == "ids" or (role == "links" and len(settings.splits) == settings.for_training):
            nodes = links["u"][loops | lone]
            yield "known" if role == "links" else "asked", {"u": nodes, "v": nodes}
        links = _where(links, ~(loops | lone))
        arcs = 1 + (both_ways and self.directed)
        if role == "reposts":
            end = min([split["before"] for split in settings.splits if "before" in split], default=np.inf)
            end = end if settings.until is None else min(end, settings.until)
            if "time" in links:
                inside = (links["time"] < end) & (settings.since is None or links["time"] >= settings.since)
                counts["reposts outside the window"] += int((~inside).sum())
                links = _where(links, inside)
        if role == "links":
            for at, split in enumerate(settings.splits, 1):
                hidden = self._hidden(links, split, both_ways or not self.directed)
                if at == len(settings.splits):
                    counts["read/test"] += int(hidden.sum()) * arcs
                    yield "test", _where(links, hidden)
                links = _where(links, ~hidden)
        counts[f"read/{role}"] += len(links["u"]) * arcs
        if role != "ids":
            yield role, links

    def _hidden(self, links: Block, split: dict[str, Any], undirected: bool) -> Array:
        if "before" in split:
            return links["time"] >= split["before"]
        one, other = (scramble(self.nodes["keys"][links[end]], split["seed"]) for end in "uv")
        if undirected:
            one, other = np.minimum(one, other), np.maximum(one, other)
        luck, fold, size = scramble(scramble(one) ^ other) >> 11, split.get("fold", 0), split["holdout"] * 2**53
        return (luck >= fold * size) & (luck < (fold + 1) * size)

    def _entries(self, layer: str, links: Block, both_ways: bool) -> Block:
        """Two entries for each link."""
        u, v = links["u"].astype(np.uint64), links["v"].astype(np.uint64)
        one_way = layer in ("reposts", "attributes") or (self.directed and not both_ways)
        entries = {
            "keys": np.concatenate(
                [u << _ROW | v << 2 | (OUT if one_way else EITHER), v << _ROW | u << 2 | (IN if one_way else EITHER)]
            )
        }
        if layer in _COUNTED or (self.weighted and layer in ("links", "test")):
            entries["weight"] = np.tile(links.get("weight", np.ones(len(u))), 2)
        if self.timed and layer in ("links", "test"):
            entries["time"] = np.tile(links.get("time", np.full(len(u), np.nan)), 2)
        if layer == "reposts" and self.read.with_event:
            entries["event"] = np.tile(links.get("event", np.zeros(len(u), np.uint64)), 2)
        return entries

    def reducer_merge_repeats(self, key: str, pieces: list[Block]) -> Records:
        counts: Counter[str] = Counter()
        parts: dict[str, list[Block]] = {}
        for piece in pieces:
            counts.update(piece.get("counts", {}))
            for layer in {name.partition("/")[0] for name in piece.keys() - {"counts"}}:
                parts.setdefault(layer, []).append(_unpacked(unnest(layer, piece)))
            self.use_up(piece)
        layers = {layer: _each_event_once(_sorted(_joined(parts.pop(layer)))) for layer in list(parts)}
        if self.directed and self.settings.directed is None:
            given = [layers[layer] for layer in ("links", "test")[: 1 + bool(self.settings.splits)] if layer in layers]
            counts["mutual ranges"] = int(not given or _are_mutual(given, self.settings.weighted))
        rows: Block = {"counts": counts, "directed": self.directed}
        for name, rule in MATRICES.items():
            if rule.layer in layers and (self.directed or not rule.only_if_directed):
                entries = _distinct(layers[rule.layer], rule.direction)
                if rule.layer == "test" and "links" in layers:
                    old = _contains(_distinct(layers["links"], OUT)["keys"], entries["keys"])
                    counts["test entries in training"] += int(old.sum())
                    entries = _where(entries, ~old)
                rows |= nest(name, _as_rows(entries))
        yield key, rows


def _packed(entries: Block) -> Block:
    """Sorted keys in five or six bytes each: their upper halves rise in small steps."""
    keys = entries.pop("keys")
    upper = keys >> 32
    steps = narrowed(np.diff(upper, prepend=upper[:1]))
    return entries | {"lower": keys.astype(np.uint32), "steps": steps, "first": int(upper[0])}


def _unpacked(piece: Block) -> Block:
    keys = np.cumsum(piece.pop("steps"), dtype=np.uint64)
    keys += piece.pop("first")
    keys <<= 32
    keys |= piece.pop("lower")
    return piece | {"keys": keys}


def _joined(parts: list[Block]) -> Block:
    return parts[0] if len(parts) == 1 else {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _where(columns: Block, mask: Array) -> Block:
    return columns if mask.all() else {name: column[mask] for name, column in columns.items()}


def _sorted(entries: Block) -> Block:
    if len(entries) == 1:
        entries["keys"].sort()
        return entries
    order = np.argsort(entries["keys"])
    return {name: column[order] for name, column in entries.items()}


def _each_event_once(entries: Block) -> Block:
    """Without the copies of a tweet that was collected more than once."""
    if "event" not in entries:
        return entries
    order = np.lexsort((entries["event"], entries["keys"]))
    keys, events = entries["keys"][order], entries.pop("event")[order]
    copies = np.append(False, (keys[1:] == keys[:-1]) & (events[1:] == events[:-1]) & (events[1:] != 0))
    return {name: column[order[~copies]] for name, column in entries.items()}


def _merged(entries: Block, starts: Array) -> Block:
    """Repeats add their weights, and keep the time of the first."""
    if len(starts) == len(entries["keys"]):
        return entries
    merged = {"keys": entries["keys"][starts]}
    if "weight" in entries:
        weights = entries["weight"]
        if (weights != np.floor(weights)).any() or np.abs(weights).sum() > 2**53:
            weights = weights[np.lexsort((weights, entries["keys"]))]
        group = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(weights)))
        merged["weight"] = np.bincount(group, weights)  # adds from left to right on every machine
    if "time" in entries:
        merged["time"] = np.fmin.reduceat(entries["time"], starts)
    return merged


def _distinct(entries: Block, direction: int) -> Block:
    """One entry for each pair that is linked in this direction. Keys lose their direction bits."""
    entries = entries if direction == EITHER else _where(entries, entries["keys"] & direction > 0)
    entries = entries | {"keys": entries["keys"] >> 2}
    return _merged(entries, run_starts(entries["keys"]))


def _are_mutual(layers: list[Block], weighted: bool) -> bool:
    """Whether these rows have the same links, of the same weights, in both directions."""
    compared = ("keys", "weight") if weighted else ("keys",)
    entries = _joined([{name: layer[name] for name in compared} for layer in layers])
    entries = _sorted(entries) if len(layers) > 1 else entries
    leaving, arriving = _distinct(entries, OUT), _distinct(entries, IN)
    return all(np.array_equal(leaving[name], arriving[name]) for name in compared)


def _contains(ordered: Array, keys: Array) -> Array:
    return np.searchsorted(ordered, keys, "left") < np.searchsorted(ordered, keys, "right")


def _as_rows(entries: Block) -> Block:
    row_of_entry = (entries["keys"] >> _ROW - 2).astype(np.uint32)
    starts = run_starts(row_of_entry)
    rows = {"rows": row_of_entry[starts], "sizes": np.diff(starts, append=len(row_of_entry)).astype(np.int32)}
    rows["columns"] = entries["keys"].astype(np.uint32) & _COLUMN_MASK
    return rows | {name: entries[name] for name in ("weight", "time") if name in entries}


if __name__ == "__main__":
    Symmetrize.run()
