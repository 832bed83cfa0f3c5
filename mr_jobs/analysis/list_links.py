"""The links of one side of a split, each once, in output order.

In:     blocks of sources
Out:    rows of source and target, with the total weight and the first time where links have them
Memory: the links of a few blocks
"""

import dataclasses
from collections.abc import Iterable

import numpy as np
from mrjob.step import MRStep

from mrlink.mr_jobs.core.blocks import Block
from mrlink.mr_jobs.core.sparse import pairs_of
from mrlink.mr_jobs.graph.schema import MatrixName, Values
from mrlink.mr_jobs.task.job import BlockJob, Records
from mrlink.mr_jobs.task.opening import open_graph
from mrlink.mr_jobs.task.writing import PartWriter, Writing, Written


@dataclasses.dataclass
class Listing(Writing):
    matrix: MatrixName = "out"  # or "test"
    values: list[Values] = dataclasses.field(default_factory=list)


class ListLinks(BlockJob[Listing, Written]):
    SETTINGS, SUMMARY, SIDE_FILES = Listing, Written, ("graph",)

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper=self.mapper_route_sources, reducer_init=self.open, reducer=self.reducer_list_links)]

    def open(self) -> None:
        self.graph = open_graph(self)

    def mapper_route_sources(self, key: str, block: Block) -> Records:
        yield self.key_for(key, block["position"]), {"sources": block["sources"], "work": block["work"]}

    def reduce_pairs(self, pairs: Iterable[tuple[str, Block]], step_num: int = 0) -> Records:
        self.writer = PartWriter(self, quote_comments=True)
        return self.writer.write(super().reduce_pairs(pairs, step_num))

    def reducer_list_links(self, key: str, blocks: list[Block]) -> Records:
        graph, matrix = self.graph, self.settings.matrix
        sources = np.concatenate([block["sources"] for block in blocks])
        u, v = pairs_of(graph.rows(matrix, sources), sources)
        order = np.argsort(graph.position[u].astype(np.int64) << 32 | graph.position[v])
        if not graph.directed:
            order = order[(graph.position[u] < graph.position[v])[order]]
        columns = {"source": graph.ids(u[order]), "target": graph.ids(v[order])}
        for name in self.settings.values:
            columns[name] = graph.rows(matrix, sources, name).values[order]
        self.advance(sum(block["work"] for block in blocks))
        yield key, self.writer.encoded(columns)


if __name__ == "__main__":
    ListLinks.run()
