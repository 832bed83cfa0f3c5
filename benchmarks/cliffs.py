"""Graphs on which everyone ties. Ten times the links should take at most ten times as long."""

import numpy as np

from benchmarks import inputs
from benchmarks.measure import heading, predict, row

SIZES = (20_000, 200_000)
CASES = ["--score ppr", "--score katz", "--score cn,aa,ra", "--score jaccard", "--score learned"]


@inputs.kept
def star(links):
    return np.arange(1, links + 1), np.zeros(links, int)


@inputs.kept
def same_five_accounts(links):
    return np.repeat(np.arange(5, 5 + links // 5), 5), np.tile(np.arange(5), links // 5)


@inputs.kept
def crawl(links):
    """The followers of twenty accounts, which follow each other. One in ten follows two of them."""
    rng, (one, other) = np.random.default_rng(inputs.SEED), np.triu_indices(20, 1)
    followers = np.arange(20, 20 + links * 10 // 11)
    followers = np.append(followers, followers[::10])
    return np.append(one[::3], followers), np.append(other[::3], (20 * rng.random(len(followers)) ** 2).astype(int))


def main():
    graphs = star, same_five_accounts, crawl
    names = (graph.__name__.replace("_", " ") for graph in graphs)
    heading(f"Seconds for {SIZES[0]:,} and {SIZES[1]:,} links", "options", *names)
    for options in CASES:
        row(options, *(_both(graph, SIZES, options) for graph in graphs))
    fewer = [size // 10 for size in SIZES]
    row("ppr, top 1,000, a tenth of the links", *(_both(graph, fewer, "--score ppr --top-k 1000") for graph in graphs))


def _both(graph, sizes, options):
    runs = (predict(graph(size), "--columns", "source,target", *options.split()) for size in sizes)
    return " / ".join(f"{each.seconds:.1f}" for each in runs)
