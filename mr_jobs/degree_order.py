"""For a graph in panels: number the nodes by falling degree, before any task writes a matrix.

In:     ranges of rows
Out:    publishes "graph", which has the nodes but no links
Memory: a few ranges of rows in a mapper; arrays with one entry for each node in the one reducer

With --max-degree it runs twice. The first run publishes "look", which tells the second who is removed.
"""

from collections.abc import Iterable

import numpy as np
from mrjob.step import MRStep

from mrlink.mr_jobs.core.blocks import Block, Later, map_block, save_block
from mrlink.mr_jobs.graph.numbering import NONE_GONE, Measures, Normalizing, measure
from mrlink.mr_jobs.task.job import BlockJob, NoSummary, Records


class DegreeOrder(BlockJob[Normalizing, NoSummary]):
    SETTINGS, SIDE_FILES = Normalizing, ("nodes", "look")
    STREAMS_VALUES = True

    def steps(self) -> list[MRStep]:
        return [
            MRStep(
                mapper_init=self.open,
                mapper=self.mapper_measure_rows,
                reducer_init=self.open,
                reducer=self.reducer_number_by_degree,
            )
        ]

    def open(self) -> None:
        self.look: Block = map_block(path) if (path := self.side_file("look")) else {}

    def mapper_measure_rows(self, _: str, rows: Block) -> Records:
        yield "all", measure(rows, self.look.get("removed", NONE_GONE))
        self.advance(0)

    def reducer_number_by_degree(self, _: str, blocks: Iterable[Block]) -> None:
        ids = map_block(self.required_file("nodes"))
        measures = Measures(len(ids["keys"]), blocks)
        look = self.look or measures.first_look(self.settings.max_degree)
        if self.settings.max_degree is not None and not self.look:
            save_block(self.publish("look"), look)
            return
        nodes = measures.numbered(ids, look) | {"removed": look["removed"], "summary": look["summary"]}
        position = nodes["position"]
        for name in measures.values:
            pieces = (each[position].astype(float) for each in [measures.sizes[name]])  # one at a time
            nodes[f"{name}/degree"] = Later(np.dtype(float), position.shape, pieces)
        save_block(self.publish("graph"), nodes)


if __name__ == "__main__":
    DegreeOrder.run()
