"""Which nodes the graph has, and their numbers by falling degree. Ranges of rows are measured to find that out.

Rows are measured once as they are, and once more if --max-degree removes nodes.
"""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.blocks import Block, nest, unnest
from mrlink.mr_jobs.formats.dialect import ITEM_MARK
from mrlink.mr_jobs.graph.schema import MATRICES, GraphSummary, MatrixName

NONE_GONE = np.zeros(0, bool)


@dataclasses.dataclass
class Normalizing:
    max_degree: int | None = None
    panels: int = 1


def rows_in(block: Block, removed: Array = NONE_GONE, absent: Array = NONE_GONE) -> Iterator[tuple[MatrixName, Block]]:
    """Each matrix's rows in one range, without the nodes that are marked."""
    for name, rule in MATRICES.items():
        rows, gone = unnest(name, block), absent if rule.nodes == "borrowed" else removed
        if rows and not rule.outlives_removal and gone.any():
            row = np.repeat(np.arange(len(rows["rows"])), rows["sizes"])
            kept = ~(gone[rows["rows"]][row] | gone[rows["columns"]])
            rows |= {column: rows[column][kept] for column in rows.keys() - {"rows", "sizes"}}
            rows["sizes"] = np.bincount(row[kept], minlength=len(rows["rows"])).astype(np.int32)
        if rows:
            yield name, rows


def measure(block: Block, removed: Array = NONE_GONE, absent: Array = NONE_GONE) -> Block:
    """A range of rows without its entries."""
    found: Block = {"counts": block["counts"], "directed": block["directed"]}
    for name, rows in rows_in(block, removed, absent):
        own = {"rows": rows["rows"], "sizes": rows["sizes"], "values": sorted(rows.keys() & {"weight", "time"})}
        if "weight" in rows:
            row = np.repeat(np.arange(len(rows["rows"])), rows["sizes"])
            own["strength"] = np.bincount(row, rows["weight"], len(rows["rows"]))
        if MATRICES[name].nodes == "present":
            own["columns"] = rows["columns"]
        found |= nest(name, own)
    return found


class Measures:
    """Those of all ranges together. Arrays go by the place of an id."""

    def __init__(self, ids: int, ranges: Iterable[Block]) -> None:
        self.sizes = {name: np.zeros(ids, np.int32) for name in MATRICES}  # untouched pages cost nothing
        self.strength = {name: np.zeros(ids) for name in MATRICES}
        self.values: dict[MatrixName, set[str]] = {"neighbours": set()}  # of each matrix that is to be stored
        self.known, self.present = np.zeros((2, ids), bool)  # to training, and in the graph
        self.counts: Counter[str] = Counter()
        for block in ranges:
            self._add(block)
        self.present |= self.known

    def _add(self, block: Block) -> None:
        self.counts.update(block["counts"] | {"ranges": 1})
        self.directed: bool = block["directed"]
        for name, rule in MATRICES.items():
            rows = unnest(name, block)
            if rule.stored and (rows or (rule.only_if_directed and self.directed)):
                self.values.setdefault(name, set()).update(rows.get("values", ()))
            if not rows:
                continue
            self.sizes[name][rows["rows"]] = rows["sizes"]
            if "strength" in rows:
                self.strength[name][rows["rows"]] = rows["strength"]
            if rule.nodes == "known":
                self.known[rows["rows"][rows["sizes"] > 0]] = True
            elif rule.nodes == "present":
                self.present[rows["rows"][rows["sizes"] > 0]] = self.present[rows["columns"]] = True

    @property
    def borrows_nodes(self) -> bool:
        """Whether a matrix may name nodes that the graph lacks."""
        return any(MATRICES[name].nodes == "borrowed" for name in self.values)

    def first_look(self, max_degree: int | None) -> Block:
        """What only the rows as they were can tell: who is removed, who else is known, and the counts of links."""
        removed = self.sizes["neighbours"] > (np.inf if max_degree is None else max_degree)
        summary = self._count_links()
        summary.removed_nodes = int(removed.sum())
        return {"removed": removed, "known": self.known & ~removed, "summary": vars(summary)}

    def _count_links(self) -> GraphSummary:
        summary, sizes, counts, ends = GraphSummary(), self.sizes, self.counts, 1 if self.directed else 2
        summary.directed, summary.all_mutual = self.directed, counts["mutual ranges"] == counts["ranges"]
        summary.read, summary.loops = unnest("read", counts), unnest("loops", counts)
        summary.links = int(sizes["out" if self.directed else "neighbours"].sum()) // ends
        summary.known_nodes = int(self.known.sum())
        summary.test_links_in_training = counts["test entries in training"] // ends
        if "test" in self.values:
            summary.test_links = int(sizes["test"].sum()) // ends
        summary.reposts_outside_window = counts["reposts outside the window"]
        if "reposted" in self.values:
            reposting = (sizes["reposted"] > 0) | (sizes["reposted by"] > 0)
            summary.repost_pairs, summary.reposting_nodes = int(sizes["reposted"].sum()), int(reposting.sum())
            summary.reposting_nodes_with_links = int((reposting & (sizes["neighbours"] > 0)).sum())
        if "attributes" in self.values:
            having = sizes["attributes"] > 0
            summary.attributes, summary.nodes_with_attributes = int((sizes["holders"] > 0).sum()), int(having.sum())
            summary.nodes_with_attributes_and_links = int((having & (sizes["neighbours"] > 0)).sum())
        return summary

    def numbered(self, ids: Block, first_look: Block) -> Block:
        """The part of a graph's file that says who its nodes are, and how strong."""
        kept = np.flatnonzero(first_look["known"] | self.present).astype(np.uint32)
        position = kept[np.argsort(-self.sizes["neighbours"][kept], kind="stable")]
        number = np.full(len(self.present), -1, np.int32)
        number[position] = np.arange(len(position), dtype=np.int32)
        nodes = nest("names", {name: ids[name] for name in ("ends", "text", "keys", "slots")})
        nodes |= {"directed": self.directed, "position": position, "number": number}
        nodes["known"] = first_look["known"][position]
        if (are_items := ids["text"][ids["ends"][:-1]] == ord(ITEM_MARK)).any():
            nodes["items"] = are_items[position]
        if "holders" in self.values:
            held = np.flatnonzero(self.sizes["holders"]).astype(np.uint32)
            nodes["attribute position"] = held[np.argsort(-self.sizes["holders"][held], kind="stable")]
        weighted = [name for name, values in self.values.items() if "weight" in values]
        return nodes | {f"{name}/strength": self.strength[name][position] for name in weighted}
