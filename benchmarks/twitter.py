"""A graph of twitter-2010's size, in panels, in about an hour and a half. MRLINK_BENCH_SHARE=0.05 makes it smaller."""

import os
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import inputs, make_twitter
from benchmarks.measure import OURS, heading, row, run
from benchmarks.streamed_check import check

NODES = int(make_twitter.NODES * float(os.environ.get("MRLINK_BENCH_SHARE", 1)))
PANELS = 8
# Sources. The difference between the two runs is what a source costs, without the tasks' set-up.
FEW, MANY = 2_000, 100_000


def main():
    links, ids = inputs.twitter(NODES), np.random.default_rng(inputs.SEED).choice(NODES, MANY, replace=False)
    for max_degree in (None, 10_000):
        with tempfile.TemporaryDirectory(dir=inputs.FOLDER) as home:
            graph, pruning = Path(home, "graph"), ["--max-degree", max_degree] * bool(max_degree)
            _measure(f"prepare, --max-degree {max_degree}", "prepare", links, "--panels", PANELS, *pruning, "-o", graph)
            for score, count in (("cn,aa,ra", MANY), ("ppr,cn,aa,ra", FEW)):
                np.savetxt(sources := Path(home, "sources.txt"), ids[:count], "%d")
                OURS.unlink(missing_ok=True)
                _measure(f"{score} for {count:,}", "predict", graph, "--score", score, "--sources", sources, "-o", OURS)
        print(f"\nThe lists of {check(OURS, links, NODES, ids[:FEW], max_degree)} agree with sums over the input.")


def _measure(title, *arguments):
    done = run("-m", "mrlink", *arguments, watch=True)
    heading(title, "", "")
    for step, seconds in done.steps.items():
        row(f"{step}, s", seconds)
    for job, (heap, disk) in done.peaks.items():
        row(f"{job}, GB of heap / of scratch", f"{heap:.1f} / {disk:.1f}")
    row("peak GB, with mapped files", done.resident)
