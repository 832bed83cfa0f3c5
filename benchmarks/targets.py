"""The headline: whole processes against the yardstick, and the hard cases against the plain one."""

import filecmp
import shutil

import numpy as np
import scipy.sparse as sp

from benchmarks import inputs
from benchmarks.measure import OURS, THEIRS, check_same_scores, heading, median_run, predict, row

THREE = "cn,aa,ra"


def main():
    medium, large = inputs.medium(), inputs.large()
    for scores in ("ppr,cn,aa,ra", "ra"):
        predict(medium, "--score", scores)  # compiles the kernels
    heading(
        "Against the yardstick",
        "graph",
        "scores",
        "mrlink, s",
        "yardstick, s",
        "ratio",
        "target",
        "mrlink, GB",
        "yardstick, GB",
    )
    times = {}
    for name, graph, scores, target in [
        ("ego-twitter", medium, "ppr,cn,aa,ra", 10),
        ("ego-twitter", medium, THREE, 2.5),
        ("ego-twitter", medium, "ra", 1.5),
        ("large", large, "ra", 3),
        ("large", large, THREE, 6),
    ]:
        ours = predict(graph, "--score", scores, repeats=3)
        theirs = median_run(3 if target < 3 else 1, "-m", "benchmarks.yardstick", "--score", scores, graph, THEIRS)
        check_same_scores()
        times[name, scores] = ours.seconds
        row(
            name,
            scores,
            ours.seconds,
            theirs.seconds,
            theirs.seconds / ours.seconds,
            str(target),
            ours.resident,
            theirs.resident,
        )

    heading("Against our own time on the large graph", "case", "s", "ratio", "at most")
    plain = times["large", "ra"]
    seconds = predict(inputs.with_text_ids(large), "--score", "ra").seconds
    row("ra with text ids", seconds, seconds / plain, "1.3")
    seconds = predict(large, "--score", "ra", "-r", "local").seconds
    OURS.rename(THEIRS)
    one_thread = predict(large, "--score", "ra", "--threads", 1).seconds
    if not filecmp.cmp(OURS, THEIRS, shallow=False):
        raise SystemExit("the local runner and one thread disagree")
    row("ra under -r local", seconds, seconds / plain, "1.5")
    row("ra on one thread", one_thread, one_thread / plain, "")
    hubbed = inputs.with_hub(large, 1_000_000)
    seconds = predict(hubbed, "--score", THREE).seconds
    _check_against_scipy(hubbed)
    row(f"{THREE} with an account linked to a million", seconds, seconds / times["large", THREE], "2")

    sample = ["--score", "ppr", "--sources", inputs.sources_for(large, 20_000)]
    seconds = predict(hubbed, *sample).seconds
    row("ppr for 1% of nodes, with that account and without", seconds, seconds / predict(large, *sample).seconds, "")

    work = inputs.FOLDER / "work"
    options = ["--sources", inputs.sources_for(large, 100), "--work-dir", work]
    predict(large, *options)
    row("default scores for 100 sources, graph prepared", predict(large, *options, repeats=3).seconds, "", "2 s")
    shutil.rmtree(work)


def _check_against_scipy(graph, sources=40):
    """The yardstick cannot finish this graph, so the lists of the first few sources are checked."""
    u, v = inputs.ends_of(graph)
    size = max(u.max(), v.max()) + 1
    arcs = sp.csr_array((np.ones(len(u)), (u, v)), shape=(size, size))
    links = 1.0 * (arcs + arcs.T > 0)
    degree = links.sum(axis=1)
    shares = {"cn": np.ones(size), "aa": 1 / np.log(np.maximum(degree, 2)), "ra": 1 / np.maximum(degree, 1)}
    expected = []
    for source in range(sources):
        middles = links[[source]].indices
        for method, share in shares.items():
            scores = share[middles] @ links[middles]
            scores[[source, *middles]] = 0
            best = np.lexsort((-degree, -scores.round(12)))[:10]
            expected += [(str(source), str(target), method) for target in best if scores[target]]
    with open(OURS) as file:
        found = [tuple(line.split("\t")[:3]) for line, _ in zip(file, range(len(expected) + 1))]
    if found[1:] != expected:
        raise SystemExit("the lists around the hub are not exact")
