"""Read the files, and give every id a number.

In:     pieces of users' files
Out:    blocks of links, in the numbers of a mapper's own dictionary; publishes "nodes", the dictionary of all ids
Memory: a few chunks of text and one dictionary in a mapper; a range of ids in reducer 0, and the hash table on disk

An id thus crosses the shuffle once for each dictionary, and not once for each link. "nodes" also holds, for each of the
mappers' dictionaries, the final number of each of its ids. So the next job needs no ids at all.
"""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
from mrjob.step import MRStep

from mrlink.mr_jobs.core.blocks import Block, map_block
from mrlink.mr_jobs.core.errors import InputError
from mrlink.mr_jobs.graph.links import NO_TARGET
from mrlink.mr_jobs.graph.schema import ReadSummary
from mrlink.mr_jobs.task.job import BlockJob, Records
from mrlink.mr_jobs.task.reading import Place, Reading, chunks_of

MAPPER_IDS = 1 << 23  # with more, a mapper begins a new dictionary
_IDS = "ids"


class NumberNodes(BlockJob[Reading, ReadSummary]):
    SETTINGS, SUMMARY = Reading, ReadSummary
    SIDE_FILES = ("removed",)
    INPUT = "files"
    STREAMS_VALUES = True

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper_init=self.open_removed, mapper=self.mapper_read_links, reducer=self.reducer_number_ids)]

    def open_removed(self) -> None:
        """Their lines are dropped as they are read, so nothing that is built or stored later knows of them."""
        from mrlink.mr_jobs.graph.names import Names

        self.removed, self.headings = Names(), []
        if path := self.side_file("removed"):
            self.removed.add(ids := map_block(path))
            self.headings = ids["headings"]  # they are the last of those ids

    def _drop_removed(self, rows: Any) -> None:
        from mrlink.mr_jobs.core.strings import from_strings

        for end in rows.chunk.dialect.id_columns[:2]:
            found = self.removed.find(from_strings(rows.columns[end].fill_null("")))
            if (doubtful := found.max(initial=-1) - self.removed.count) >= -len(self.headings):
                heading, place = self.headings[doubtful]
                raise InputError(
                    f"{place}: {heading!r} looks like a heading, but is also an id; if it is one to remove, put the "
                    "line node_id above it, and if not, replace it with that line"
                )
            rows.drop(found >= 0, "removed lines")

    def map_pairs(self, pairs: Iterable[Any], step_num: int = 0) -> Records:
        from mrlink.mr_jobs.graph.census import Census, Totals
        from mrlink.mr_jobs.graph.merging import sorted_blocks

        chunks = super().map_pairs(chunks_of(self, pairs), step_num)
        for turn, first in enumerate(chunks):
            census, totals, named = Census(), Totals(), {"dictionary": f"{self.task.number}.{turn}"}
            reducer = (self.task.number + turn) % self.site.reducers
            key = self.key_for(f"links{reducer}", (reducer + 0.5) / self.site.reducers)
            for _, chunk in itertools.chain([first], chunks):
                totals.add(chunk)
                numbers, links = np.append(census.add(chunk), np.int32(NO_TARGET)), chunk["links"]
                yield key, links | named | {end: numbers[links[end]] for end in ("sources", "targets")}
                if census.names.count > MAPPER_IDS:
                    break
            yield self.key_for(_IDS, 0), totals.block()
            yield from ((self.key_for(_IDS, 0), block | named) for block in sorted_blocks(census))

    def mapper_read_links(self, _: Place, chunk: Any) -> Records:
        from mrlink.mr_jobs.core.strings import from_strings
        from mrlink.mr_jobs.formats.reader import parse
        from mrlink.mr_jobs.formats.rows import as_mask
        from mrlink.mr_jobs.graph.census import count_chunk
        from mrlink.mr_jobs.graph.names import Names

        for rows in parse(chunk):
            if self.removed.count:
                self._drop_removed(rows)
            dialect, names = rows.chunk.dialect, Names(expected=len(rows))
            sources = names.add(from_strings(rows.columns["source"]))
            targets = np.full(len(rows), NO_TARGET, np.int32)
            if "target" in rows.columns:
                linked = rows.columns["target"]
                targets[as_mask(linked.is_valid()) if linked.null_count else ...] = names.add(
                    from_strings(linked.drop_null())
                )
            links = {"role": dialect.role, "both_ways": dialect.both_ways, "sources": sources, "targets": targets}
            links |= {name: rows.columns[name] for name in ("weight", "time", "event") if name in rows.columns}
            yield "", count_chunk(rows, names, sources, targets) | {"links": links}
        self.advance(chunk.size)

    def reducer_number_ids(self, key: str, blocks: Iterable[Block]) -> Records:
        if not key.startswith(_IDS):
            yield from ((key, block) for block in blocks)
            return
        from mrlink.mr_jobs.graph.census import Totals
        from mrlink.mr_jobs.graph.merging import Merger

        totals, merger = Totals(), Merger(self.scratch)
        for block in blocks:
            if "dictionary" in block:
                merger.add(self.on_disk(block))
            else:
                totals.add(block)
        self.summary = totals.summary()
        merger.write(self.publish("nodes"), self.summary)


if __name__ == "__main__":
    NumberNodes.run()
