"""Users and items: accuracy on Gowalla's fixed split, and the time from its file to everyone's top 20."""

import gzip
import statistics
import sys

import numpy as np

TOP_K = 20
SCORES = ["ppr", "l3", "katz", "spectral", "pa", "learned"]


def main():
    import mrlink
    from benchmarks.inputs import real
    from benchmarks.measure import THEIRS, heading, predict, row, run

    train, test = (real(f"bipartite/gowalla-{side}.adjlist.gz") for side in ("train", "test"))
    heading("Gowalla", "score", f"Recall@{TOP_K}", f"NDCG@{TOP_K}")
    for name, found in mrlink.evaluate(train, test=test, bipartite=True, top_k=TOP_K, score=SCORES)["methods"].items():
        row(name, *(f"{found[f'{metric}@{TOP_K}']:.4f}" for metric in ("recall", "ndcg")))

    ours, theirs = [], []
    for _ in range(3):
        ours.append(predict(train, "--bipartite", "--top-k", TOP_K).seconds)
        theirs.append(run("-m", "benchmarks.items", train, THEIRS).seconds)
    heading("From the file to the lists", "mrlink's ppr, s", "similaripy's RP3β, s", "ratio", "target")
    row(statistics.median(ours), statistics.median(theirs), statistics.median(theirs) / statistics.median(ours), 2)


def rp3beta(path, output):
    """With similaripy's default of 100 neighbours for each item. It is another score than ours, and a truncated one."""
    import pyarrow as pa
    import scipy.sparse as sp
    import similaripy
    from pyarrow import csv

    with gzip.open(path, "rt") as file:
        lines = [np.array(line.split(), np.int32) for line in file]
    users = np.repeat([line[0] for line in lines], [len(line) - 1 for line in lines])
    links = sp.csr_array((np.ones(len(users), np.float32), (users, np.concatenate([line[1:] for line in lines]))))
    similar = similaripy.rp3beta(links.T, alpha=1, beta=0.3, verbose=False)
    best = similaripy.dot_product(links, similar.T, k=TOP_K, filter_cols=links, verbose=False).tocoo()
    csv.write_csv(pa.table({"source": best.row, "target": best.col, "score": best.data}), output)


if __name__ == "__main__":
    rp3beta(*sys.argv[1:])
