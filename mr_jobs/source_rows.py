"""For a graph in panels: I @ A, which gives each block its sources' own links. That is a walk's first multiply too.

In:     blocks of sources, for each panel
Out:    the same blocks, with their rows of each matrix that later jobs need
Memory: a few blocks
"""

import dataclasses

from mrjob.step import MRStep

from mrlink.mr_jobs.core.blocks import Block
from mrlink.mr_jobs.core.sparse import matrix_in, pack, side_by_side
from mrlink.mr_jobs.graph.schema import MatrixName
from mrlink.mr_jobs.scores.carried import OWN
from mrlink.mr_jobs.task.job import BlockJob, NoSummary, Records
from mrlink.mr_jobs.task.joining import joined, share_of
from mrlink.mr_jobs.task.opening import open_graph


@dataclasses.dataclass
class Fetching:
    matrices: list[MatrixName] = dataclasses.field(default_factory=list)


class SourceRows(BlockJob[Fetching, NoSummary]):
    SETTINGS, SIDE_FILES = Fetching, ("graph",)

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper_init=self.open, mapper=self.mapper_look_up_rows, reducer=self.reducer_join_rows)]

    def open(self) -> None:
        self.graph = open_graph(self)

    def mapper_look_up_rows(self, _: str, block: Block) -> Records:
        found: Block = {}
        for name in self.settings.matrices:
            found |= pack(name, self.graph.rows(name, block["sources"]))
        self.advance(block["work"])
        yield share_of(self, block, found)

    def reducer_join_rows(self, key: str, shares: list[Block]) -> Records:
        block, found = joined(shares)
        for name in self.settings.matrices:
            block |= pack(OWN + name, side_by_side([matrix_in(each, name) for each in found]))
        self.advance(0)
        yield key, block


if __name__ == "__main__":
    SourceRows.run()
