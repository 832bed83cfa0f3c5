"""How much work makes a task, and how much memory a task takes."""

import math
from typing import TYPE_CHECKING, Any

from mrlink.mr_jobs.core.errors import InputError
from mrlink.mr_jobs.scores.methods import MULTI_HOP_SCORES, NEIGHBOUR_SCORES, REPOST_SCORES, VIA, WALKS, scores_in

if TYPE_CHECKING:
    from mrlink.pipelines.runners.base import Launch, Memory

# A cluster task's share.
BYTES_PER_MAPPER = 512e6
LINKS_PER_REDUCER = 50e6
WORK_PER_MAPPER = 200e9
ROWS_PER_REDUCER = 50e6

JVM_HEAP_MB = 768  # a few copies of the largest record, and the sort buffer
_JVM_MB = JVM_HEAP_MB + 256
_PYTHON_MB = 512  # the interpreter, numba and Arrow
BLOCK_BYTES = 120e6  # the blocks that one thread has in hand


def scoring_memory(facts: dict[str, Any], nodes: int, methods: list[str], via: str) -> dict[str, float]:
    """Bytes that a scoring task maps, allocates once, and allocates for each thread."""
    scores, sizes = scores_in(methods), facts["matrix bytes"]
    walks = len(scores.intersection(MULTI_HOP_SCORES))
    read = {"names", "paths", "exclude", "test", "negatives", "out" if facts["directed"] else "neighbours"}
    read |= set(VIA[via]) if scores.intersection(NEIGHBOUR_SCORES) else set()
    read |= {"neighbours"} if scores.intersection(WALKS) else set()
    read |= {"in"} if "propflow" in scores else set()
    read |= {"reposted", "reposted by"} if scores.intersection(REPOST_SCORES) else set()
    learned = "learned" in scores
    return {
        "mapped": sum(size for name, size in sizes.items() if name in read or learned) + 9 * nodes,
        "heap": nodes * (64 + 24 * walks + 200 * learned),
        # A slot and a flag for each node, and two accumulators for walks.
        "per_thread": BLOCK_BYTES + nodes * (5 + 24 * (walks > 0) + 100 * learned),
    }


def threads_that_fit(launch: "Launch", cores: int, limit: int, mapped_counts: bool) -> int:
    """YARN charges a container for the pages that it maps. One machine can page them in and out."""
    memory = launch.memory
    fixed = memory.heap + ((memory.mapped + (_JVM_MB + _PYTHON_MB << 20)) if mapped_counts else 0)
    threads = min(cores, int((limit - fixed) // max(memory.per_thread, 1)))
    if threads < 1:
        remedy = (
            "raise mrlink.node.memory.mb in mrjob.conf if the nodes have more"
            if mapped_counts
            else "use a larger machine"
        )
        raise InputError(
            f"'{launch.titles[-1]}' needs {(fixed + memory.per_thread) / 2**30:.1f} GB in one task, but the limit is "
            f"{limit / 2**30:.1f} GB; {remedy}, or shrink the graph with --max-degree"
        )
    return threads


def container_megabytes(memory: "Memory", threads: int) -> int:
    return _JVM_MB + _PYTHON_MB + math.floor((memory.mapped + memory.heap + threads * memory.per_thread) / 2**20)
