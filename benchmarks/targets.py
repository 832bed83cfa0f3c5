"""The headline: whole processes against the yardstick, and the hard cases against the plain one."""

import hashlib
import shutil
import statistics

import numpy as np
import scipy.sparse as sp

from benchmarks import inputs
from benchmarks.measure import OURS, THEIRS, check_same_scores, heading, predict, row, run
from benchmarks.yardstick import LIBRARIES

DEFAULT, THREE = "ppr,cn,aa,ra", "cn,aa,ra"


def main():
    against_the_yardstick()
    variations()


def against_the_yardstick():
    medium, large = inputs.medium(), inputs.large()
    for scores in (DEFAULT, "ra"):
        predict(medium, "--score", scores)  # compiles the kernels
    columns = "mrlink, s", "yardstick, s", "its library", "ratio", "target", "mrlink, GB", "yardstick, GB"
    heading("Against the yardstick", "graph", "scores", *columns)
    for scores, target in ((DEFAULT, 15), (THREE, 2.5), ("ra", 1.5)):
        _against_the_yardstick("ego-twitter", medium, scores, target)
    for name, graph in inputs.sparse_real().items():
        _against_the_yardstick(name, graph, DEFAULT, 10)
    for scores in (DEFAULT, "ra"):
        _against_the_yardstick("40,000 links", inputs.generated(5000, 40_000, inputs.SEED), scores, 1, rounds=5)
    for scores, target in (("ra", 4), (THREE, 7)):  # here sparse_dot_topn takes twice as long
        _against_the_yardstick("large", large, scores, target, libraries=["similaripy"])


def variations():
    large = inputs.large()
    heading("Against our own time on the large graph", "case", "s", "plain, s", "ratio", "at most")
    _variations_of_ra(large)
    _around_a_hub(large)
    _few_sources(large)


def _against_the_yardstick(name, graph, scores, target, rounds=1, libraries=LIBRARIES):
    """In turns, with ours first and last, so that a drift in the machine's speed meets both sides."""
    ours, theirs = [predict(graph, "--score", scores)], {library: [] for library in libraries}
    for library in [*libraries] * rounds:
        theirs[library].append(
            run("-m", "benchmarks.yardstick", "--score", scores, "--library", library, graph, THEIRS)
        )
        ours.append(predict(graph, "--score", scores))
    check_same_scores()
    faster = min(theirs, key=lambda library: _median(theirs[library]))
    our_time, their_time = _median(ours), _median(theirs[faster])
    peaks = (max(each.resident for each in runs) for runs in (ours, theirs[faster]))
    row(name, scores, our_time, their_time, faster, their_time / our_time, str(target), *peaks)


def _median(runs):
    return statistics.median(each.seconds for each in runs)


def _variations_of_ra(graph):
    """Each between two plain runs, whose output it must match."""
    before = predict(graph, "--score", "ra").seconds
    expected = _digest(OURS)
    for name, edges, options, limit in [
        ("with text ids", inputs.with_text_ids(graph), [], "1.3"),
        ("under -r local", graph, ["-r", "local"], "1.5"),
        ("on one thread", graph, ["--threads", 1], ""),
    ]:
        seconds = predict(edges, "--score", "ra", *options).seconds
        if _digest(OURS) != expected:
            raise SystemExit(f"ra {name} gives other lists, so no ratio is reported")
        after = predict(graph, "--score", "ra").seconds
        plain, before = (before + after) / 2, after
        row(f"ra {name}", seconds, plain, seconds / plain, limit)


def _digest(path):
    return hashlib.sha256(path.read_bytes().replace(f"{inputs.TEXT_PREFIX}_".encode(), b"")).digest()


def _around_a_hub(graph):
    hubbed = inputs.with_hub(graph, 1_000_000)
    plain, seconds = (predict(edges, "--score", THREE).seconds for edges in (graph, hubbed))
    _check_against_scipy(hubbed)
    row(f"{THREE} with an account linked to a million", seconds, plain, seconds / plain, "2")
    sample = ["--score", "ppr", "--sources", inputs.sources_for(graph, 20_000)]
    plain, seconds = (predict(edges, *sample).seconds for edges in (graph, hubbed))
    row("ppr for 1% of nodes, with that account", seconds, plain, seconds / plain, "")


def _few_sources(graph):
    work = inputs.FOLDER / "work"
    options = ["--sources", inputs.sources_for(graph, 100), "--work-dir", work]
    predict(graph, *options)
    row("default scores for 100 sources, graph prepared", predict(graph, *options, repeats=3).seconds, "", "", "2 s")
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
