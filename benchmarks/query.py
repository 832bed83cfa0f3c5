"""One account at a time: an open graph against a resident scipy matrix, on random accounts, in turns."""

import shutil
import threading
import time

import numpy as np
import scipy.sparse as sp

import mrlink
from benchmarks import inputs
from benchmarks.measure import heading, row, run, timed

TOP_K, ALPHA = 10, 0.5
TARGETS = {"ra": 3, "ppr": 10}
BATCH = 100  # calls to one side before it is the other's turn


class Resident:
    """What a service would write with scipy: a row product, and a cut to the best ten unlinked nodes."""

    def __init__(self, path):
        self.ids, (u, v) = np.unique(np.array(inputs.ends_of(path)), return_inverse=True)
        u, v, size = u[u != v], v[u != v], len(self.ids)
        self.links = sp.csr_matrix((np.ones(2 * len(u)), (np.r_[u, v], np.r_[v, u])), shape=(size, size))
        self.links.data[:] = 1
        self.step = (sp.diags(1 / np.maximum(np.diff(self.links.indptr), 1)) @ self.links).tocsr()
        self.place = dict(zip(map(str, self.ids), range(size)))

    def suggest(self, account, score):
        own = self.links[u := self.place[account]]
        if score == "ra":
            scores = own @ self.step
        else:  # the third iterate, without the terms that reach only the source and its neighbours
            twice = self.step[u] @ self.step
            scores = (1 - ALPHA) * ALPHA**2 * twice + ALPHA**3 * (twice @ self.step)
        barred = np.zeros(len(self.ids), bool)
        barred[own.indices] = barred[u] = True
        allowed = ~barred[scores.indices]
        nodes, values = scores.indices[allowed], scores.data[allowed]
        best = np.argpartition(-values, TOP_K)[:TOP_K] if len(values) > TOP_K else np.arange(len(values))
        best = best[np.argsort(-values[best])]
        return list(zip(self.ids[nodes[best]].tolist(), values[best].tolist()))


def _microseconds(servers, accounts, score):
    """Each server's time for each call, once their scores are known to agree."""
    times, answers = [[] for _ in servers], [[] for _ in servers]
    for first in range(0, len(accounts), BATCH):
        for server, spent, given in zip(servers, times, answers):
            for account in accounts[first : first + BATCH]:
                started = time.perf_counter()
                answer = server.suggest(account, score)
                spent.append((time.perf_counter() - started) * 1e6)
                given += [value for _, value in answer]
    if len(answers[0]) != len(answers[-1]) or not np.allclose(answers[0], answers[-1], rtol=1e-8, atol=0):
        raise SystemExit(f"the {score} lists disagree, so no ratio is reported")
    return times


def _calls_a_second(graph, accounts, threads):
    def serve():
        for account in accounts:
            graph.suggest(account, "ppr")

    workers, started = [threading.Thread(target=serve) for _ in range(threads)], time.perf_counter()
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    return threads * len(accounts) / (time.perf_counter() - started)


def _measure(name, path, calls):
    folder, model = inputs.FOLDER / "prepared", inputs.FOLDER / "query-model.json"
    shutil.rmtree(folder, ignore_errors=True)
    timed("prepare", path, "-o", folder)
    timed("train", folder, "-o", model)
    graph, resident = mrlink.open(folder, model), Resident(path)
    accounts = [str(each) for each in np.random.default_rng(inputs.SEED).choice(resident.ids, calls)]
    heading(f"One account, {name}", "score", "median, µs", "99%, µs", "scipy, µs", "99%, µs", "times as fast", "target")
    for score in (*TARGETS, "learned"):
        graph.suggest(accounts[0], score)
        times = _microseconds([graph, resident] if score in TARGETS else [graph], accounts, score)
        cells = [f"{value:,.0f}" for each in times for value in np.percentile(each, [50, 99])]
        ratio = np.median(times[-1]) / np.median(times[0])
        row(score, *cells, *([ratio, TARGETS[score]] if score in TARGETS else [""] * 4))
    gains = [_calls_a_second(graph, accounts, 2) / _calls_a_second(graph, accounts, 1) for _ in range(5)]
    print(f"\nTwo threads serve {np.median(gains):.2f} times as many ppr calls as one; the target is 1.5.")
    ask = f"import mrlink; mrlink.open({str(folder)!r}).suggest({accounts[0]!r})"
    print(f"A new process has its first answer in {np.median([run('-c', ask).seconds for _ in range(3)]):.2f} s.")
    shutil.rmtree(folder)


def main():
    _measure("medium graph", inputs.medium(), 3000)
    _measure("large graph", inputs.large(), 500)
