"""The links of one side of a split, each once, in output order.

In:     blocks of sources
Out:    rows of source and target, with the total weight and the first time where links have them
Memory: the links of a few blocks
"""

import dataclasses

import numpy as np
from mrjob.step import MRStep

from mrlink.mr_jobs.core.arrays import row_numbers
from mrlink.mr_jobs.core.blocks import Block
from mrlink.mr_jobs.scores.methods import Scoring
from mrlink.mr_jobs.task.job import Records
from mrlink.mr_jobs.task.scoring import ScoringJob
from mrlink.mr_jobs.task.writing import Writing, WritingJob


@dataclasses.dataclass
class Listing(Scoring, Writing):
    matrix: str = "out"  # or "test"
    values: list[str] = dataclasses.field(default_factory=list)  # weight and time


class ListLinks(WritingJob, ScoringJob):
    SETTINGS = Listing
    QUOTE_COMMENTS = True

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper=self.mapper_route_sources, reducer_init=self.open_graph, reducer=self.reducer_list_links)]

    def mapper_route_sources(self, key: str, block: Block) -> Records:
        yield self.key_for(key, block["share"]), {"sources": block["sources"], "work": block["work"]}

    def reducer_list_links(self, key: str, blocks: list[Block]) -> Records:
        graph, sources = self.graph, np.concatenate([block["sources"] for block in blocks])
        links = graph.rows(self.settings.matrix, sources)
        u, v = sources[row_numbers(links.indptr)], links.indices
        order = np.argsort(graph.position[u].astype(np.int64) << 32 | graph.position[v])
        if not graph.directed:
            order = order[(graph.position[u] < graph.position[v])[order]]
        columns = {"source": graph.ids(u[order]), "target": graph.ids(v[order])}
        columns |= {
            name: graph.rows(self.settings.matrix, sources, name).values[order] for name in self.settings.values
        }
        self.advance(sum(block["work"] for block in blocks))
        yield self.encoded(key, columns)


if __name__ == "__main__":
    ListLinks.run()
