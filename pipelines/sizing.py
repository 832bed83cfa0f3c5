"""How much work makes a task, and how much memory a task takes."""

import dataclasses
import math
from collections.abc import Sequence

from mrlink.mr_jobs.core.errors import InputError
from mrlink.mr_jobs.graph.schema import EITHER, MATRICES, GraphSummary, MatrixName, ReadSummary, cut_name, stored_as
from mrlink.mr_jobs.scores.partial_sums import proposals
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
_HEAP_BYTES = 64  # for each node, while two-hop scores are worked out
ROW_BYTES = 16  # a matrix's pointer and degree, for each node
NUMBERING_BYTES = 100  # for each id, while the nodes are put in order


def expected_graph(read: ReadSummary, directed: bool, weighted: bool, panels: int) -> GraphSummary:
    """As far as the count of lines can tell before the graph is built. Repeats and mutual links make it smaller."""
    graph = GraphSummary(directed, nodes=read.ids, panels=panels, matrix_bytes={"names": read.dictionary_bytes})
    for name, rule in MATRICES.items():
        if rule.stored and name == stored_as(name, directed) and (lines := read.lines.get(rule.layer, 0)):
            one_way = rule.layer == "reposts" or (directed and rule.direction != EITHER)
            values = (weighted or rule.layer != "links") + (read.is_timed() and panels == 1)
            size = ROW_BYTES * read.ids + lines * (1 if one_way else 2) * (4 + 8 * values) // panels
            graph.matrix_bytes[name] = size
            if rule.transpose_of and panels > 1:
                graph.matrix_bytes[cut_name(rule.transpose_of)] = size
    return graph


def writing_memory(graph: GraphSummary, per_thread: float = BLOCK_BYTES) -> Memory:
    """Of row-normalize. It writes through a mapping, whose pages a container is charged for."""
    if graph.panels == 1:
        return Memory(sum(graph.matrix_bytes.values()), graph.nodes * NUMBERING_BYTES, per_thread)
    matrices = sum(size for name, size in graph.matrix_bytes.items() if name != "names")
    return Memory(matrices + 8 * graph.nodes, 32 * graph.nodes, per_thread)


def scoring_memory(graph: GraphSummary, methods: Sequence[Score], scoring: Scoring) -> Memory:
    scores = {*methods, *parts_of(methods)}
    matrices: set[MatrixName] = {"out", "test", "negatives"}
    matrices.update(name for score in scores for name in score.matrices(scoring))
    stored = {stored_as(name, graph.directed) for name in matrices}
    read = {"paths", *stored, *map(cut_name, stored)}
    links, names = sum(graph.matrix_bytes.get(name, 0) for name in read), graph.matrix_bytes.get("names", 0)
    listed = scoring.top_k if graph.panels == 1 else proposals(scoring.top_k, graph.panels)
    longest = dataclasses.replace(scoring, top_k=listed)
    tables = sum(each.table_bytes(graph.nodes, longest) for each in scores)
    # With panels, walks have jobs of their own, and a mapper has links while a reducer has names.
    together = sum if graph.panels == 1 else max
    by_node = together([_HEAP_BYTES, sum(each.heap_bytes for each in scores)])
    # A slot and a flag for each node, and whatever scratch the scores share, for the nodes that a row can reach.
    scratch = 5 + max((score.thread_bytes for score in scores), default=0) / graph.panels
    return Memory(
        mapped=together([links, names]) + 9 * graph.nodes,
        heap=by_node * graph.nodes + tables,
        per_thread=BLOCK_BYTES + scratch * graph.nodes,
    )


def task_bytes(memory: Memory, threads: int, with_jvm: bool) -> float:
    return (_JVM_MB * with_jvm + _PYTHON_MB << 20) + memory.mapped + memory.heap + threads * memory.per_thread


def threads_that_fit(launch: Launch, cores: int, limit: int, mapped_counts: bool) -> int:
    """YARN charges a container for the pages that it maps. One machine can page them in and out."""
    memory = launch.memory
    fixed = task_bytes(memory, threads=0, with_jvm=True) if mapped_counts else memory.heap
    threads = min(cores, int((limit - fixed) // max(memory.per_thread, 1)))
    if threads < 1:
        remedy = (
            "raise mrlink.node.memory.mb in mrjob.conf if the nodes have more"
            if mapped_counts
            else "use a larger machine"
        )
        raise InputError(
            f"'{launch.titles[-1]}' needs {(fixed + memory.per_thread) / 2**30:.1f} GB in one task, but the limit is "
            f"{limit / 2**30:.1f} GB; {remedy}, or try more --panels, or --max-degree"
        )
    return threads


def container_megabytes(memory: Memory, threads: int) -> int:
    return math.floor(task_bytes(memory, threads, with_jvm=True) / 2**20)
