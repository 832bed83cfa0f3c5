"""Read the files, and give every id a number.

In:     pieces of users' files
Out:    blocks of links that carry their own small dictionary; publishes "nodes", the dictionary of all ids
Memory: a few chunks of text in a mapper; the distinct ids in reducer 0
"""

import os
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from mrjob.step import MRStep

from mrlink.mr_jobs.core.blocks import Block, save_block
from mrlink.mr_jobs.graph.schema import ReadSummary
from mrlink.mr_jobs.task.job import BlockJob, Records
from mrlink.mr_jobs.task.reading import Place, Reading, chunks_of

NO_TARGET = -1  # a node that is listed without a link
_IDS = "ids"


class NumberNodes(BlockJob[Reading, ReadSummary]):
    SETTINGS, SUMMARY = Reading, ReadSummary
    INPUT = "files"
    STREAMS_VALUES = True

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper=self.mapper_read_links, reducer=self.reducer_number_ids)]

    def map_pairs(self, pairs: Iterable[Any], step_num: int = 0) -> Records:
        return super().map_pairs(chunks_of(self, pairs), step_num)

    def mapper_read_links(self, place: Place, chunk: Any) -> Records:
        from mrlink.mr_jobs.core.strings import from_strings
        from mrlink.mr_jobs.formats.reader import parse
        from mrlink.mr_jobs.formats.rows import as_mask
        from mrlink.mr_jobs.graph.census import count_chunk
        from mrlink.mr_jobs.graph.names import Names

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
            links |= {name: rows.columns[name] for name in ("weight", "time", "event") if name in rows.columns}
            share = zlib.crc32(repr(place).encode()) / 2**32
            yield self.key_for(f"links{int(share * self.site.reducers)}", share), links | names.spelled()
            yield self.key_for(_IDS, 0), count_chunk(rows, names, sources, targets)
        self.advance(chunk.size)

    def reducer_number_ids(self, key: str, blocks: Iterable[Block]) -> Records:
        if not key.startswith(_IDS):
            yield from ((key, block) for block in blocks)
            return
        from mrlink.mr_jobs.graph.census import Census

        census = Census()
        for block in blocks:
            census.add(block)
        self.summary = census.summary()
        order = census.names.sort()
        read: dict[str, Any] = vars(self.summary) | {"groups": [], "uses": {}}
        save_block(
            path := self.publish("nodes"), census.names.stored() | {"mentions": census.mentions[order], "read": read}
        )
        self.summary.dictionary_bytes = os.path.getsize(path)


if __name__ == "__main__":
    NumberNodes.run()
