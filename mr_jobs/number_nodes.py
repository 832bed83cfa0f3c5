"""Read the files, and give every id a number.

In:     pieces of users' files
Out:    blocks of links that carry their own small dictionary; publishes "nodes", the dictionary of all ids
Memory: a few chunks of text in a mapper; the distinct ids in reducer 0
"""

import os
import zlib
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from mrjob.step import MRStep

from mrlink.mr_jobs.runtime.arrays import Array
from mrlink.mr_jobs.runtime.blocks import Block, save_block
from mrlink.mr_jobs.runtime.job import Records
from mrlink.mr_jobs.runtime.reading_job import Reading, ReadingJob

if TYPE_CHECKING:
    from mrlink.mr_jobs.runtime.names import Names

NO_TARGET = -1  # a node that is listed without a link
_IDS = "ids"
_VALUES = ("weight", "time", "event")
_ADDS_NO_NODES = ("exclude", "negatives")


class NumberNodes(ReadingJob):
    SETTINGS = Reading

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper=self.mapper_read_links, reducer=self.reducer_number_ids)]

    def mapper_read_links(self, place: tuple[int, int, int], chunk: Any) -> Records:
        from mrlink.mr_jobs.formats.reader import parse
        from mrlink.mr_jobs.formats.rows import as_mask
        from mrlink.mr_jobs.runtime.names import Names
        from mrlink.mr_jobs.runtime.strings import from_strings

        for rows in parse(chunk):
            dialect, names = rows.chunk.dialect, Names(expected=len(rows))
            sources = names.add(from_strings(rows.columns["source"]))
            targets = np.full(len(rows), NO_TARGET, np.int32)
            if "target" in rows.columns:
                linked = rows.columns["target"]
                targets[as_mask(linked.is_valid()) if linked.null_count else ...] = names.add(
                    from_strings(linked.drop_null())
                )
            links = {"role": dialect.role, "both_ways": dialect.both_ways, "sources": sources, "targets": targets}
            links |= {name: rows.columns[name] for name in _VALUES if name in rows.columns}
            share = zlib.crc32(repr(place).encode()) / 2**32
            yield self.key_for(f"links{int(share * self.site.reducers)}", share), links | names.spelled()

            mentions = sum(np.bincount(ends + 1, minlength=names.count + 1)[1:] for ends in (sources, targets))
            facts = {"skipped lines": rows.skipped, "authorless reposts": rows.authorless}
            facts[f"{dialect.role} lines"] = int((targets != NO_TARGET).sum())
            facts |= {f"{dialect.role} with {name}": len(rows) for name in _VALUES if name in links}
            facts["declares direction"] = int(dialect.declares_direction and dialect.role == "links")
            ids: Block = {"facts": facts, "file": dialect.name, "understood": dialect.describe()}
            ids |= {"time scales": rows.time_scales, "id types": [rows.integer_type] * (dialect.role == "links")}
            if dialect.role not in _ADDS_NO_NODES:
                ids |= names.spelled() | {"mentions": np.asarray(mentions, np.uint32)}
            yield self.key_for(_IDS, 0), ids
        self.advance(chunk.size)

    def reduce_pairs(self, pairs: Iterable[tuple[str, Block]], step_num: int = 0) -> Records:
        return self.stream_pairs(pairs, step_num)

    def reducer_number_ids(self, key: str, blocks: Iterable[Block]) -> Records:
        if not key.startswith(_IDS):
            yield from ((key, block) for block in blocks)
            return
        from mrlink.mr_jobs.runtime.names import Names

        names, mentions = Names(), np.zeros(0, np.int64)
        understood: dict[str, str] = {}
        time_scales: dict[str, dict[str, str]] = {}
        id_types: set[str | None] = set()
        facts: Counter[str] = Counter()
        for block in blocks:
            facts.update(block["facts"])
            understood[block["file"]] = block["understood"]
            id_types.update(block["id types"])
            if block["time scales"]:
                time_scales.setdefault(block["file"], {}).update(block["time scales"])
            if "mentions" in block:
                codes = names.add(block)
                mentions = (
                    np.pad(mentions, (0, len(names.keys) - len(mentions))) if names.count > len(mentions) else mentions
                )
                np.add.at(mentions, codes, block["mentions"].astype(np.int64))
        order = names.sort()
        self.summary.update(facts)
        self.summary["understood"] = dict(sorted(understood.items()))
        self.summary["reading"] = {
            "time scales": time_scales,
            "integer type": _integer_type(id_types, names),
            "mentions": self._mentions_of_doubtful_ids(names, mentions[order]),
        }
        save_block(path := self.publish("nodes"), names.stored() | {"mentions": mentions[order], "facts": dict(facts)})
        self.summary.update({"ids": names.count, "dictionary bytes": os.path.getsize(path)})

    def _mentions_of_doubtful_ids(self, names: "Names", mentions: Array) -> dict[str, int]:
        """How often the fields of a first row that may be a header occur as ids."""
        import pyarrow as pa

        from mrlink.mr_jobs.runtime.strings import from_strings

        doubtful = sorted({name for file in self.settings.inputs for name in file["dialect"]["doubtful_first_row"]})
        found = names.find(from_strings(pa.array(doubtful, pa.string())))
        return dict(zip(doubtful, np.append(mentions, 0)[found].tolist()))


def _integer_type(types: set[str | None], names: "Names") -> str | None:
    """The type in which the links' ids were stored, if it is an integer and holds those of all other files too."""
    import pyarrow as pa

    from mrlink.mr_jobs.runtime.strings import can_hold, to_strings

    if not types or None in types:
        return None
    kind = types.pop() if len(types) == 1 else "int64"
    return kind if can_hold(pa.type_for_alias(kind), to_strings(names.spelled())) else None


if __name__ == "__main__":
    NumberNodes.run()
