"""All the ids that the files hold, and the counts by which their reading is judged.

Each chunk is counted alone. A mapper adds up its chunks, and one reducer the mappers' totals, which have the same form.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from mrlink.mr_jobs.core.arrays import Array, grown, narrowed
from mrlink.mr_jobs.core.blocks import Block
from mrlink.mr_jobs.core.strings import can_hold, from_strings, to_strings
from mrlink.mr_jobs.formats.rows import Rows
from mrlink.mr_jobs.graph.names import Names
from mrlink.mr_jobs.graph.schema import ReadSummary

_SOURCE, _TARGET = 1, 2  # bits that say at which ends of links an id stands
_IDS_IN_A_BLOCK = 1 << 18


def count_chunk(rows: Rows, names: Names, sources: Array, targets: Array) -> Block:
    """sources and targets are numbers in names. A target is -1 for a node without links."""
    dialect, links = rows.chunk.dialect, int((targets >= 0).sum())
    as_source, as_target = (np.bincount(ends + 1, minlength=names.count + 1)[1:] for ends in (sources, targets))
    counts = {"lines": {dialect.role: links}, "dropped": rows.dropped}
    counts |= {
        f"with_{name}": {dialect.role: len(rows)} for name in ("weight", "time", "event") if name in rows.columns
    }
    tally = {
        "links": links,
        "skipped": rows.dropped["skipped lines"],
        "rows": len(rows) + rows.dropped["labelled rows"],
    }
    tally |= {"sources": int(np.count_nonzero(as_source)), "targets": int(np.count_nonzero(as_target))}
    of_group = vars(dialect) | {"name": dialect.like or dialect.name, "like": ""}
    block = names.spelled() | {"counts": counts}
    block["groups"] = {dialect.group: {"dialect": of_group, "tally": tally, "time scales": rows.time_scales}}
    if dialect.role == "links":
        block["integer types"], block["declares direction"] = [rows.integer_type], dialect.declares_direction
        block["at ends"] = (as_source > 0) * np.uint8(_SOURCE) | (as_target > 0) * np.uint8(_TARGET)
    if dialect.role != "negatives":  # they add no nodes
        block["mentions"] = as_source + as_target
    return block


class Census:
    def __init__(self, expected: int = 0) -> None:
        self.names = Names(expected=expected)
        self.mentions, self._at_ends = np.zeros(0, np.int64), np.zeros(0, np.uint8)  # by id
        self._counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._declares_direction = False
        self._groups: dict[str, dict[str, Any]] = {}
        self._integer_types: set[str | None] = set()

    def add(self, block: Block) -> Array:
        """Returns the numbers that the block's ids have here."""
        for name, counts in block.get("counts", {}).items():
            self._counts[name].update(counts)
        for name, more in block.get("groups", {}).items():
            group = self._groups.setdefault(name, {"dialect": more["dialect"], "tally": Counter(), "time scales": {}})
            group["tally"].update(more["tally"])
            group["time scales"].update(more["time scales"])
        self._declares_direction |= block.get("declares direction", False)
        self._integer_types.update(block.get("integer types", ()))
        codes = self.names.add(block)
        self.mentions, self._at_ends = (grown(each, self.names.count) for each in (self.mentions, self._at_ends))
        if "mentions" in block:
            np.add.at(self.mentions, codes, block["mentions"].astype(np.int64, copy=False))
        if "at ends" in block:
            self._at_ends[codes] |= block["at ends"]
        return codes

    def blocks(self) -> Iterator[Block]:
        """All that was added, for another census to add. "first" is the number that a block's first id has here."""
        block: Block = {"counts": self._counts, "groups": self._groups, "integer types": list(self._integer_types)}
        block["declares direction"] = self._declares_direction
        for first in range(0, max(self.names.count, 1), _IDS_IN_A_BLOCK):
            end = min(first + _IDS_IN_A_BLOCK, self.names.count)
            ends, mentions = self.names.ends[first : end + 1], self.mentions[first:end]
            block |= {"ends": ends - ends[0], "text": self.names.text[ends[0] : ends[-1]]}
            block |= {"mentions": narrowed(mentions), "at ends": self._at_ends[first:end]}
            yield block | {"first": first, "ids": self.names.count}
            block = {}

    def finish(self) -> tuple[ReadSummary, Array]:
        """Put the ids in output order, without those that add no node. Gives each id's new number, or -1."""
        by_bits = np.bincount(self._at_ends, minlength=4).tolist()
        both, uses = by_bits[_SOURCE | _TARGET], self._uses_of_first_ids()
        numbers = np.full(self.names.count, -1, np.int32)
        order = self.names.sort(self.mentions[: self.names.count] > 0)
        self.mentions, numbers[order] = narrowed(self.mentions)[order], np.arange(len(order), dtype=np.int32)
        counts: dict[str, Any] = {name: dict(each) for name, each in self._counts.items()}
        summary = ReadSummary(
            ids=self.names.count,
            declares_direction=self._declares_direction,
            integer_type=self._integer_type(),
            groups=[self._groups[name] for name in sorted(self._groups)],
            ends=[by_bits[_SOURCE] + both, by_bits[_TARGET] + both, both],
            uses=uses,
            **counts,
        )
        return summary, numbers

    def _uses_of_first_ids(self) -> dict[str, list[Any]]:
        dialects = [group["dialect"] for group in self._groups.values()]
        ids = sorted(
            {name for each in dialects for name in itertools.chain(each["doubtful_first_row"], *each["sample"])}
        )
        codes = self.names.find(from_strings(pa.array(ids, pa.string())))
        return {
            name: [int(self.mentions[at]), bool(self._at_ends[at] & _SOURCE), bool(self._at_ends[at] & _TARGET)]
            for name, at in zip(ids, codes.tolist())
            if at >= 0 and self.mentions[at]
        }

    def _integer_type(self) -> str | None:
        """The type in which the links' ids were stored, if it is an integer and holds those of all other files too."""
        if not self._integer_types or None in self._integer_types:
            return None
        kind = next(iter(self._integer_types)) if len(self._integer_types) == 1 else "int64"
        return kind if can_hold(pa.type_for_alias(kind), to_strings(self.names.spelled())) else None
