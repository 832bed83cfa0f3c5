"""The best N pairs over all sources, where lists give the best K of each."""

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.blocks import Block
from mrlink.mr_jobs.core.sparse import NO_VALUES, NODE, Matrix, keep, pairs_of
from mrlink.mr_jobs.graph.graph import Graph

NO_PAIRS = {"sources": np.zeros(0, NODE), "targets": np.zeros(0, NODE), "scores": NO_VALUES}


def as_pairs(lists: Matrix, sources: Array, floor: float = -np.inf) -> Block:
    lists = keep(lists, lists.values >= floor)
    return dict(zip(NO_PAIRS, (*pairs_of(lists, sources), lists.values)))


def best_pairs(graph: Graph, parts: list[Block], n: int) -> Block:
    """Best first. Ties go as in a list, and then by the source's id."""
    pairs = {name: np.concatenate([part[name] for part in [NO_PAIRS, *parts]]) for name in NO_PAIRS}
    if len(pairs["scores"]) > n:
        kept = pairs["scores"] >= np.partition(pairs["scores"], -n)[-n]
        pairs = {name: column[kept] for name, column in pairs.items()}
    order = np.lexsort((graph.position[pairs["sources"]], pairs["targets"], -pairs["scores"]))[:n]
    return {name: column[order] for name, column in pairs.items()}


def floor_of(pairs: Block, n: int) -> float:
    """The least score that could still join these best pairs."""
    return float(pairs["scores"][-1]) if len(pairs["scores"]) == n else 0.0
