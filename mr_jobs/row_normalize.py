"""Write the graph that scoring tasks map, with nodes numbered by falling degree: P = diag(1 / strength) @ N.

In:     ranges of rows
Out:    publishes "graph": each matrix as CSR, with each row's total weight, which is P's row scale. With several
        panels, degree_order has published the nodes under that name, and reducer j publishes "panel-j"
Memory: arrays with one entry for each node, and a few ranges of rows; the matrices are written in place on disk
"""

from collections.abc import Iterable

import numpy as np
from mrjob.step import MRStep

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.blocks import Block, Later, map_block, nest, save_block, unnest
from mrlink.mr_jobs.core.threads import in_threads
from mrlink.mr_jobs.graph import building, survey
from mrlink.mr_jobs.graph.graph import Graph
from mrlink.mr_jobs.graph.numbering import NONE_GONE, Measures, Normalizing, measure, rows_in
from mrlink.mr_jobs.graph.schema import MATRICES, GraphSummary, panel_name
from mrlink.mr_jobs.task.job import BlockJob, Records


class RowNormalize(BlockJob[Normalizing, GraphSummary]):
    SETTINGS, SUMMARY = Normalizing, GraphSummary
    STREAMS_VALUES = True
    SIDE_FILES = ("nodes", "graph")

    def steps(self) -> list[MRStep]:
        if self.settings.panels == 1:
            return [MRStep(mapper=self.mapper_to_one_task, reducer=self.reducer_write_graph)]
        return [
            MRStep(
                mapper_init=self.open_nodes,
                mapper=self.mapper_deal_rows,
                reducer_init=self.open_to_write,
                reducer=self.reducer_write_panel,
            )
        ]

    # One panel: its reducer sees all rows, and so can number the nodes itself.

    def mapper_to_one_task(self, _: str, rows: Block) -> Records:
        yield "graph", rows

    def reducer_write_graph(self, _: str, blocks: Iterable[Block]) -> None:
        paths = [self.on_disk(block) for block in blocks]
        removed, absent = self._lay_out_graph(paths, path := self.publish("graph"))
        stored = map_block(path, writable=True)
        number = stored["number"]
        if (attributes := stored.get("attribute position")) is not None:
            number = number.copy()
            number[attributes] = np.arange(len(attributes))

        def write(path: str) -> None:
            for name, rows in rows_in(map_block(path), removed, absent):
                if MATRICES[name].stored:
                    building.write_rows(unnest(name, stored), building.renumbered(rows, number))

        for _range in in_threads(write, paths, self.threads):
            self.advance(1 / len(paths))
        graph = Graph(stored)
        survey.count_paths(graph, self.threads)
        survey.add_facts(graph, self.summary)
        survey.add_test_links(graph, self.summary)

    def _lay_out_graph(self, paths: list[str], target: str) -> tuple[Array, Array]:
        """Write all but the matrices' entries. Returns the marks of the nodes that are removed, and that are absent."""
        ids = map_block(self.required_file("nodes"))

        def measured(*gone: Array) -> Measures:
            ranges = in_threads(lambda path: measure(map_block(path), *gone), paths, self.threads)
            return Measures(len(ids["keys"]), ranges)

        measures, absent = measured(), NONE_GONE
        look = measures.first_look(self.settings.max_degree)
        if look["removed"].any():
            measures = measured(look["removed"])
        layout = measures.numbered(ids, look)
        if measures.borrows_nodes:
            measures = measured(look["removed"], absent := layout["number"] < 0)
        position = layout["position"]
        for name, values in measures.values.items():
            rows = layout["attribute position"] if MATRICES[name].nodes == "attributes" else position
            layout |= nest(name, building.empty_matrix(measures.sizes[name][rows], values))
        for kind in survey.path_kinds(measures.directed, "reposted" in measures.values):
            layout[f"paths/{kind}"] = Later(np.dtype(np.float32), position.shape)
        save_block(target, dict(sorted(layout.items())))
        self.summary = GraphSummary(**look["summary"])
        return look["removed"], absent

    # Several panels.

    def open_nodes(self) -> None:
        self.nodes = map_block(self.required_file("graph"))

    def open_to_write(self) -> None:
        self.open_nodes()
        self.summary = GraphSummary(panels=0)  # the driver adds up those of all tasks

    def mapper_deal_rows(self, _: str, block: Block) -> Records:
        panels = self.settings.panels
        pieces: list[Block] = [{} for _ in range(panels)]
        for name, rows in rows_in(block, self.nodes["removed"]):
            if not MATRICES[name].stored:
                continue
            rows.pop("time", None)  # only work that needs the whole graph reads it
            rows = building.renumbered(rows, self.nodes["number"])
            home = np.where(rows["sizes"] > 0, rows["rows"] % panels, -1)
            for panel, piece in enumerate(pieces):
                piece |= nest(name, building.some_rows(rows, np.flatnonzero(home == panel)))
        self.use_up(block)
        for panel, piece in enumerate(pieces):
            yield self.key_for(f"{panel:04d}", (panel + 0.5) / panels), piece
        self.advance(0)

    def reducer_write_panel(self, key: str, pieces: Iterable[Block]) -> None:
        panel, panels = int(key.partition(".")[0]), self.settings.panels
        save_block(path := self.publish(panel_name(panel)), building.empty_panel(self.nodes, panel, panels))
        stored = map_block(path, writable=True)

        def write(piece: Block) -> None:
            for name in MATRICES:
                if rows := unnest(name, piece):
                    building.write_rows(unnest(name, stored), rows)
            self.use_up(piece)

        for _piece in in_threads(write, pieces, self.threads):
            self.advance(0)
        list(in_threads(lambda name: building.write_columns(stored, name), MATRICES, self.threads))
        graph = Graph(self.nodes | stored)
        if not panel:  # it comes first in its task, and is the largest, as it is dealt the first node
            self.summary = GraphSummary(**self.nodes["summary"])
            survey.add_facts(graph, self.summary)
        survey.add_test_links(graph, self.summary)
        self.advance(1 / panels)


if __name__ == "__main__":
    RowNormalize.run()
