"""Time, heap and scratch disk of each step, up to a tenth of twitter-2010. Generating that takes 16 GB of memory."""

import re

from benchmarks import inputs
from benchmarks.measure import OURS, heading, row, run

SIZES = [(200_000, 2_000_000), inputs.LARGE, (4_200_000, 147_000_000)]
JOBS = {
    "number_nodes": "read",
    "symmetrize": "symmetrize",
    "row_normalize": "row-normalize",
    "ppr_multiply": "PPR",
    "top_k": "neighbour",
}


def main():
    for nodes, links in SIZES:
        graph = inputs.generated(nodes, links, inputs.SEED)
        sample = ["--score", "ppr", "--max-degree", 10_000, "--sources", inputs.sources_for(graph, nodes // 100)]
        for title, options in (
            ("ra for all nodes", ["--score", "ra"]),
            ("ppr --max-degree 10000 for 1% of nodes", sample),
        ):
            OURS.unlink(missing_ok=True)
            done = run("-m", "pipelines", "predict", graph, *options, "-o", OURS, watch=True)
            work = re.search(r"about (.*) two-hop", done.log)[1]
            heading(f"{links:,} links, {title}; work {work}", "step", "s", "heap, GB", "scratch, GB")
            for job, name in JOBS.items():
                if seconds := sum(seconds for step, seconds in done.steps.items() if step.startswith(name)):
                    row(job, seconds, *map(float, done.peaks.get(job, ())))
            row("whole process", done.seconds, f"{done.resident:.2f} with mapped files", "")
