"""All the ids that the files hold, and the counts by which their reading is judged. Chunks are counted, then added."""

import itertools
from collections import Counter, defaultdict
from typing import Any

import numpy as np
import pyarrow as pa

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.blocks import Block
from mrlink.mr_jobs.core.strings import can_hold, from_strings, to_strings
from mrlink.mr_jobs.formats.rows import Rows
from mrlink.mr_jobs.graph.names import Names
from mrlink.mr_jobs.graph.schema import ReadSummary

_SOURCE, _TARGET = 1, 2  # bits that say at which ends of links an id stands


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
    block: Block = {"counts": counts, "group": dialect.group, "tally": tally, "time scales": rows.time_scales}
    block["dialect"] = vars(dialect) | {"name": dialect.like or dialect.name, "like": ""}
    if dialect.role == "links":
        block["integer type"], block["declares direction"] = rows.integer_type, dialect.declares_direction
        block["at ends"] = (as_source > 0) * np.uint8(_SOURCE) | (as_target > 0) * np.uint8(_TARGET)
    if dialect.role != "negatives":  # they add no nodes
        block |= names.spelled() | {"mentions": (as_source + as_target).astype(np.uint32)}
    return block


class Census:
    def __init__(self) -> None:
        self.names = Names()
        self.mentions, self._at_ends = np.zeros(0, np.int64), np.zeros(0, np.uint8)  # by id
        self._counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._declares_direction = False
        self._groups: dict[str, dict[str, Any]] = {}
        self._integer_types: set[str | None] = set()

    def add(self, block: Block) -> None:
        for name, counts in block["counts"].items():
            self._counts[name].update(counts)
        fresh = {"dialect": block["dialect"], "tally": Counter(), "time scales": {}}
        group = self._groups.setdefault(block["group"], fresh)
        group["tally"].update(block["tally"])
        group["time scales"].update(block["time scales"])
        if "mentions" not in block:
            return
        codes = self.names.add(block)
        if self.names.count > len(self.mentions):
            more = (0, len(self.names.keys) - len(self.mentions))
            self.mentions, self._at_ends = np.pad(self.mentions, more), np.pad(self._at_ends, more)
        np.add.at(self.mentions, codes, block["mentions"].astype(np.int64))
        if "at ends" in block:
            self._at_ends[codes] |= block["at ends"]
            self._declares_direction |= block["declares direction"]
            self._integer_types.add(block["integer type"])

    def summary(self) -> ReadSummary:
        by_bits = np.bincount(self._at_ends, minlength=4).tolist()
        both = by_bits[_SOURCE | _TARGET]
        counts: dict[str, Any] = {name: dict(each) for name, each in self._counts.items()}
        return ReadSummary(
            ids=self.names.count,
            declares_direction=self._declares_direction,
            integer_type=self._integer_type(),
            groups=[self._groups[name] for name in sorted(self._groups)],
            ends=[by_bits[_SOURCE] + both, by_bits[_TARGET] + both, both],
            uses=self._uses_of_first_ids(),
            **counts,
        )

    def _uses_of_first_ids(self) -> dict[str, list[Any]]:
        dialects = [group["dialect"] for group in self._groups.values()]
        ids = sorted(
            {name for each in dialects for name in itertools.chain(each["doubtful_first_row"], *each["sample"])}
        )
        codes = self.names.find(from_strings(pa.array(ids, pa.string())))
        return {
            name: [int(self.mentions[at]), bool(self._at_ends[at] & _SOURCE), bool(self._at_ends[at] & _TARGET)]
            for name, at in zip(ids, codes.tolist())
            if at >= 0
        }

    def _integer_type(self) -> str | None:
        """The type in which the links' ids were stored, if it is an integer and holds those of all other files too."""
        if not self._integer_types or None in self._integer_types:
            return None
        kind = next(iter(self._integer_types)) if len(self._integer_types) == 1 else "int64"
        return kind if can_hold(pa.type_for_alias(kind), to_strings(self.names.spelled())) else None
