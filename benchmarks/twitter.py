"""A graph of twitter-2010's size, in panels, and what all of its nodes would cost. MRLINK_BENCH_SHARE=0.05 is quick."""

import os
import shutil

import numpy as np

from benchmarks import inputs, make_twitter
from benchmarks.measure import OURS, heading, row, run
from benchmarks.streamed_check import check

NODES = int(make_twitter.NODES * float(os.environ.get("MRLINK_BENCH_SHARE", 1)))
PANELS = 8
MAX_DEGREE = 10_000
FEW, MANY = 2_000, 100_000  # sources; the difference in time is what a source costs, without the tasks' set-up
PREPARING = ("read", "symmetrize", "find the nodes", "degree order", "row-normalize")


def main():
    graph, work = inputs.twitter(NODES), inputs.FOLDER / "twitter-work"
    ids = np.random.default_rng(inputs.SEED).choice(NODES, MANY, replace=False)
    try:
        for max_degree in (None, MAX_DEGREE):
            options = ["--panels", PANELS, "--work-dir", work, *["--max-degree", max_degree] * bool(max_degree)]
            few, many = (_predict(graph, ids[:count], options) for count in (FEW, MANY))
            _report(f"--max-degree {max_degree}" if max_degree else "no pruning", few, many)
            print(f"\nThe lists of {check(OURS, graph, NODES, ids, max_degree)} agree with sums over the input files.")
    finally:
        shutil.rmtree(work, ignore_errors=True)


def _predict(graph, ids, options):
    np.savetxt(sources := inputs.FOLDER / "sources.txt", ids, "%d")
    OURS.unlink(missing_ok=True)
    done = run("-m", "mrlink", "predict", graph, "--sources", sources, *options, "-o", OURS, watch=True)
    print(done.log, flush=True)
    return done


def _report(title, few, many):
    heading(title, "step", f"s, with {FEW:,} sources", f"s, with {MANY:,}")
    for step, seconds in few.steps.items():
        row(step, seconds, many.steps.get(step, ""))
    row("peak GB, with mapped files", few.resident, many.resident)
    for job, (heap, disk) in few.peaks.items():
        row(f"{job}: GB of heap / of new scratch", f"{heap:.1f} / {disk:.1f}", "")
    scoring = [
        sum(seconds for step, seconds in each.steps.items() if not step.startswith((*PREPARING, "in all")))
        for each in (few, many)
    ]
    each = (scoring[1] - scoring[0]) / (MANY - FEW) * len(os.sched_getaffinity(0))
    row("core-ms for each source", "", each * 1e3)
    row("core-hours for all nodes, scoring alone", "", each * NODES / 3600)
