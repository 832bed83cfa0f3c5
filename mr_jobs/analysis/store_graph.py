"""The files of a prepared graph that outlives the run; graph/stored.py describes them.

In:     the blocks of links that number_nodes gives
Out:    publishes each task's lines as Parquet, and a copy of the graph
Memory: a few blocks, and the text of the ids
"""

import contextlib
import dataclasses
import os
import shutil
from collections.abc import Iterable
from typing import Any

import numpy as np
from mrjob.step import MRStep

from mrlink.mr_jobs.core.blocks import Block, map_block
from mrlink.mr_jobs.core.checksum import checksum
from mrlink.mr_jobs.graph.links import numbered
from mrlink.mr_jobs.graph.stored import derived_files
from mrlink.mr_jobs.task.job import BlockJob, Records
from mrlink.mr_jobs.task.protocol import keep_copy

_PARQUET = {"compression": "zstd", "use_dictionary": ["type"], "write_statistics": False, "write_page_checksum": True}


@dataclasses.dataclass
class Storing:
    columns: dict[str, list[str]] = dataclasses.field(default_factory=dict)  # to keep, of each role
    panels: int = 1


@dataclasses.dataclass
class Stored:
    files: dict[str, tuple[int, str]] = dataclasses.field(default_factory=dict)  # each one's size and checksum


class StoreGraph(BlockJob[Storing, Stored]):
    SETTINGS, SUMMARY, SIDE_FILES = Storing, Stored, ("graph", "nodes")

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper_init=self.open, mapper=self.mapper_spell_lines)]

    def open(self) -> None:
        self.nodes = map_block(self.required_file("nodes"))

    def mapper_spell_lines(self, _: str, block: Block) -> Records:
        import pyarrow as pa

        from mrlink.mr_jobs.core.strings import to_strings
        from mrlink.mr_jobs.formats.marks import unmarked

        ids, size = to_strings(self.nodes), len(block["sources"])
        sources, targets = (numbered(self.nodes, block, end) for end in ("sources", "targets"))
        columns = {
            "source": ids.take(sources).cast(pa.string()),
            "target": unmarked(ids.take(pa.array(targets, mask=targets < 0))).cast(pa.string()),
            "type": pa.repeat("undirected" if block["both_ways"] else "directed", size),
            "weight": block.get("weight", np.ones(size)),
            "time": block.get("time"),
            "event": block.get("event", np.zeros(size, np.uint64)),
        }
        yield block["role"], {"table": pa.table({name: columns[name] for name in self.settings.columns[block["role"]]})}
        self.use_up(block)
        self.advance(size)

    def map_pairs(self, pairs: Iterable[Any], step_num: int = 0) -> Records:
        from pyarrow import parquet

        writers: dict[str, Any] = {}
        with contextlib.ExitStack() as opened:
            for role, block in super().map_pairs(pairs, step_num):
                name, table = f"{role}-{self.task.number:05d}.parquet", block["table"]
                if name not in writers:
                    writer = parquet.ParquetWriter(self.publish(name), table.schema, **_PARQUET)
                    writers[name] = opened.enter_context(writer)
                writers[name].write_table(table)
        names = list(writers)
        for side, name in () if self.task.number else derived_files(self.settings.panels).items():
            copy = keep_copy if self.site.is_last_reader else shutil.copyfile  # two that last must not be one file
            copy(os.path.realpath(self.required_file(side)), self.publish(name))
            names.append(name)
        self.summary.files = {
            name: (os.path.getsize(self.publish(name)), checksum(self.publish(name))) for name in names
        }
        yield from ()


if __name__ == "__main__":
    StoreGraph.run()
