"""How much work makes a task, and how much memory a task takes."""

import math
from collections.abc import Sequence

from mrlink.mr_jobs.core.errors import InputError
from mrlink.mr_jobs.graph.schema import MATRICES, GraphSummary, MatrixName
from mrlink.mr_jobs.scores.score import Score, parts_of
from mrlink.mr_jobs.scores.settings import Scoring
from mrlink.pipelines.launch import Launch, Memory

# A cluster task's share.
BYTES_PER_MAPPER = 512e6
LINKS_PER_REDUCER = 50e6
WORK_PER_MAPPER = 200e9
ROWS_PER_REDUCER = 50e6

JVM_HEAP_MB = 768  # a few copies of the largest record, and the sort buffer
_JVM_MB = JVM_HEAP_MB + 256
_PYTHON_MB = 512  # the interpreter, numba and Arrow
BLOCK_BYTES = 120e6  # the blocks that one thread has in hand


def scoring_memory(graph: GraphSummary, methods: Sequence[Score], scoring: Scoring) -> Memory:
    scores = {*methods, *parts_of(methods)}
    matrices: set[MatrixName] = {"out", "test", "negatives"}
    matrices.update(name for score in scores for name in score.matrices(scoring))
    read = {
        "names",
        "paths",
        *("neighbours" if MATRICES[name].only_if_directed and not graph.directed else name for name in matrices),
    }
    return Memory(
        mapped=sum(size for name, size in graph.matrix_bytes.items() if name in read) + 9 * graph.nodes,
        heap=64 * graph.nodes
        + sum(graph.nodes * each.heap_bytes + each.table_bytes(graph.nodes, scoring) for each in scores),
        # A slot and a flag for each node, and whatever scratch the scores share.
        per_thread=BLOCK_BYTES + graph.nodes * (5 + max((score.thread_bytes for score in scores), default=0)),
    )


def threads_that_fit(launch: Launch, cores: int, limit: int, mapped_counts: bool) -> int:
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


def container_megabytes(memory: Memory, threads: int) -> int:
    return _JVM_MB + _PYTHON_MB + math.floor((memory.mapped + memory.heap + threads * memory.per_thread) / 2**20)
