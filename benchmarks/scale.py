"""Time, heap and scratch disk of each step, up to a tenth of twitter-2010. Generating that takes 16 GB of memory."""

import re

from benchmarks import inputs
from benchmarks.measure import OURS, heading, row, run

SIZES = [(200_000, 2_000_000), inputs.LARGE, (4_200_000, 147_000_000)]
# Each job, and how its steps' titles begin.
JOBS = {
    "number_nodes": "read",
    "symmetrize": "symmetrize",
    "row_normalize": "row-normalize",
    "ppr_multiply": "PPR",
    "top_k": "neighbour",
}


def main():
    graphs = [(nodes, links, inputs.generated(nodes, links, inputs.SEED)) for nodes, links in SIZES]
    columns = "links", "work", *JOBS, "whole process, s", "GB with mapped files"
    heading("ra for all nodes: seconds / GB of heap / GB of scratch", *columns)
    for _, links, graph in graphs:
        _measure(links, graph, "--score", "ra")
    heading("ppr --max-degree 10000 for 1% of nodes", *columns)
    for nodes, links, graph in graphs:
        sources = inputs.sources_for(graph, nodes // 100)
        _measure(links, graph, "--score", "ppr", "--max-degree", 10_000, "--sources", sources)


def _measure(links, graph, *options):
    OURS.unlink(missing_ok=True)
    done = run("-m", "mrlink", "predict", graph, *options, "-o", OURS, watch=True)
    cells = []
    for job, title in JOBS.items():
        seconds = sum(seconds for step, seconds in done.steps.items() if step.startswith(title))
        cells.append(" / ".join(f"{value:.2f}" for value in (seconds, *done.peaks.get(job, ()))) if seconds else "")
    row(f"{links:,}", re.search(r"about (.*) two-hop", done.log)[1], *cells, done.seconds, done.resident)
