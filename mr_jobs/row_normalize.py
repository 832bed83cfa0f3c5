"""Number the nodes by falling degree, and write the graph that scoring tasks map: P = diag(1 / strength) @ N.

In:     ranges of rows
Out:    publishes "graph": each matrix as CSR, with each row's total weight, which is P's row scale
Memory: arrays with one entry for each node, and a few ranges of rows; the matrices are written in place on disk
"""

import dataclasses
import os
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
from mrjob.step import MRStep

from mrlink.mr_jobs.core.arrays import Array, offsets, ranges
from mrlink.mr_jobs.core.blocks import Block, Later, StoredBlock, map_block, nest, save_block, unnest
from mrlink.mr_jobs.core.threads import in_threads
from mrlink.mr_jobs.graph import survey
from mrlink.mr_jobs.graph.graph import Graph
from mrlink.mr_jobs.graph.schema import MATRICES, GraphSummary, MatrixName
from mrlink.mr_jobs.task.job import BlockJob, Records


@dataclasses.dataclass
class Normalizing:
    max_degree: int | None = None


class RowNormalize(BlockJob[Normalizing, GraphSummary]):
    SETTINGS, SUMMARY = Normalizing, GraphSummary
    STREAMS_VALUES = True
    SIDE_FILES = ("nodes",)

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper=self.mapper_to_one_task, reducer=self.reducer_write_graph)]

    def mapper_to_one_task(self, _: str, rows: Block) -> Records:
        yield "graph", rows

    def reducer_write_graph(self, _: str, blocks: Iterable[Block]) -> None:
        nodes = map_block(self.required_file("nodes"))
        self.counts: Counter[str] = Counter()
        self.columns: dict[MatrixName, set[str]] = {"neighbours": set()}
        self.paths = [self._keep(at, block) for at, block in enumerate(blocks)]
        self.removed = self.absent = np.zeros(len(nodes["keys"]), bool)
        sizes, known, present = self._measure()
        self._count_links(sizes, known)
        if self.settings.max_degree is not None:
            self.removed = sizes["neighbours"] > self.settings.max_degree
            sizes, _known, still_present = self._measure()
            known &= ~self.removed
            present = known | still_present
        if any(MATRICES[name].nodes == "borrowed" for name in self.columns):
            self.absent = ~present
            sizes = self._measure()[0]

        kept = np.flatnonzero(present)
        position = kept[np.argsort(-sizes["neighbours"][kept], kind="stable")].astype(np.uint32)
        self.number = np.full(len(present), -1, np.int32)
        self.number[position] = np.arange(len(position))
        layout = nest("names", {name: nodes[name] for name in ("ends", "text", "keys", "slots")})
        layout |= {"directed": self.directed, "position": position, "number": self.number, "known": known[position]}
        for name, columns in self.columns.items():
            indptr = offsets(sizes[name][position])
            entries = (int(indptr[-1]),)
            layout |= nest(name, {"indptr": indptr, "columns": Later(np.dtype(np.uint32), entries)})
            layout |= nest(name, {column: Later(np.dtype(float), entries) for column in sorted(columns)})
            if "weight" in columns:
                layout[f"{name}/strength"] = Later(np.dtype(float), position.shape)
        for kind in survey.path_kinds(self.directed, "reposted" in self.columns):
            layout[f"paths/{kind}"] = Later(np.dtype(np.float32), position.shape)
        path = self.publish("graph")
        save_block(path, dict(sorted(layout.items())))
        del layout
        self.graph = map_block(path, writable=True)
        for _range in in_threads(self._write_rows, self.paths, self.threads):
            self.advance(1 / len(self.paths))
        graph = Graph(self.graph)
        survey.count_paths(graph, self.threads)
        survey.add_facts(graph, self.summary)
        self.summary.nodes, self.summary.removed_nodes = int(present.sum()), int(self.removed.sum())
        del self.graph

    def _keep(self, at: int, block: Block) -> str:
        """The rows are read more than once, and do not fit in memory."""
        self.counts.update(block["counts"])
        self.directed = block["directed"]
        for name, rule in MATRICES.items():
            rows = unnest(name, block)
            if rule.stored and (rows or (rule.only_if_directed and self.directed)):
                self.columns.setdefault(name, set()).update(rows.keys() & {"weight", "time"})
        if isinstance(block, StoredBlock):
            return block.path
        save_block(path := os.path.join(self.scratch, str(at)), block)
        return path

    def _rows(self, path: str) -> Iterator[tuple[MatrixName, Block]]:
        """Each matrix's rows in one range, without the removed nodes."""
        block = map_block(path)
        for name, rule in MATRICES.items():
            rows = unnest(name, block)
            gone = self.absent if rule.nodes == "borrowed" else self.removed
            if rows and not rule.outlives_removal and gone.any():
                row = np.repeat(np.arange(len(rows["rows"])), rows["sizes"])
                kept = ~(gone[rows["rows"]][row] | gone[rows["columns"]])
                rows |= {column: rows[column][kept] for column in rows.keys() - {"rows", "sizes"}}
                rows["sizes"] = np.bincount(row[kept], minlength=len(rows["rows"]))
            if rows:
                yield name, rows

    def _measure(self) -> tuple[dict[MatrixName, Array], Array, Array]:
        """Row sizes of each matrix, the nodes that training knows, and all that belong in the graph."""
        sizes = {name: np.zeros(len(self.removed), np.int32) for name in MATRICES}  # untouched pages cost nothing
        known, present = np.zeros((2, len(self.removed)), bool)
        for path in self.paths:
            for name, rows in self._rows(path):
                sizes[name][rows["rows"]] = rows["sizes"]
                if MATRICES[name].nodes == "known":
                    known[rows["rows"][rows["sizes"] > 0]] = True
                elif MATRICES[name].nodes == "present":
                    present[rows["rows"][rows["sizes"] > 0]] = present[rows["columns"]] = True
        return sizes, known, known | present

    def _count_links(self, sizes: dict[MatrixName, Array], known: Array) -> None:
        summary, counts, ends = self.summary, self.counts, 1 if self.directed else 2
        summary.directed, summary.all_mutual = self.directed, counts["mutual ranges"] == len(self.paths)
        summary.read, summary.loops = unnest("read", counts), unnest("loops", counts)
        summary.links = int(sizes["out" if self.directed else "neighbours"].sum()) // ends
        summary.known_nodes = int(known.sum())
        summary.test_links_in_training = counts["test entries in training"] // ends
        if "test" in self.columns:
            summary.test_links = int(sizes["test"].sum()) // ends
        summary.reposts_outside_window = counts["reposts outside the window"]
        if "reposted" in self.columns:
            reposting = (sizes["reposted"] > 0) | (sizes["reposted by"] > 0)
            summary.repost_pairs, summary.reposting_nodes = int(sizes["reposted"].sum()), int(reposting.sum())
            summary.reposting_nodes_with_links = int((reposting & (sizes["neighbours"] > 0)).sum())

    def _write_rows(self, path: str) -> None:
        for name, rows in self._rows(path):
            if not MATRICES[name].stored:
                continue
            matrix, numbers = unnest(name, self.graph), self.number[rows["rows"]]
            row = np.repeat(np.arange(len(numbers), dtype=np.uint64), rows["sizes"])
            keys = self.number[rows["columns"]].astype(np.uint64)
            keys |= row << 32
            values = sorted(rows.keys() & {"weight", "time"})
            order = np.argsort(keys) if values else None
            places = ranges(matrix["indptr"][numbers], rows["sizes"])
            if order is None:
                keys.sort()
            matrix["columns"][places] = keys if order is None else keys[order]
            for column in values:
                matrix[column][places] = rows[column][order]
            if "weight" in rows:
                strength = np.bincount(row.astype(np.int64), rows["weight"], len(numbers))
                matrix["strength"][numbers[numbers >= 0]] = strength[numbers >= 0]


if __name__ == "__main__":
    RowNormalize.run()
