"""The definitions, written out with dense matrices. Shares no code with the product."""

import math

import numpy as np
from scipy.stats import rankdata


def by_id(name):
    return len(name.encode()), name.encode()


def round36(scores):
    fraction, exponent = np.frexp(scores)
    return np.ldexp(np.rint(fraction * 2.0**36), exponent - 36)


def over(top, bottom):
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom != 0)


class Reference:
    def __init__(
        self,
        links,
        directed=False,
        weighted=False,
        reposts=(),
        max_degree=None,
        via="path",
        alpha=0.5,
        beta=0.005,
        iterations=3,
    ):
        reposts = [row for row in reposts if row[0] != row[1]]
        neighbours = {name: set() for row in [*links, *reposts] for name in row[:2]}
        for u, v, *_ in links:
            if u != v:
                neighbours[u].add(v), neighbours[v].add(u)
        self.ids = sorted(
            (name for name, others in neighbours.items() if len(others) <= (max_degree or math.inf)), key=by_id
        )
        self.index = {name: at for at, name in enumerate(self.ids)}
        arcs = self.dense(links)
        self.both = arcs + arcs.T if weighted else 1.0 * (arcs + arcs.T > 0)
        self.out = self.both if not directed else arcs if weighted else 1.0 * (arcs > 0)
        self.reposts = self.dense(reposts)
        self.degree = (self.both > 0).sum(axis=1)
        self.candidate = (self.out == 0) & ~np.eye(len(self.ids), dtype=bool)
        self.directed, self.weighted, self.via, self.alpha, self.beta, self.iterations = (
            directed,
            weighted,
            via,
            alpha,
            beta,
            iterations,
        )

    def dense(self, rows):
        matrix = np.zeros((len(self.ids), len(self.ids)))
        for u, v, *weight in rows:
            if u != v and u in self.index and v in self.index:
                matrix[self.index[u], self.index[v]] += weight[0] if weight else 1
        return matrix

    def scores(self, method):
        if ":" in method:
            return self.combined(method)
        eye = np.eye(len(self.ids))
        if method == "ppr":
            x, step = eye, over(self.both, self.both.sum(axis=1, keepdims=True))
            for _ in range(self.iterations):
                x = (1 - self.alpha) * eye + self.alpha * x @ step
            return x
        if method == "katz":
            return sum(
                self.beta**length * np.linalg.matrix_power(self.both, length)
                for length in range(1, self.iterations + 1)
            )
        if method == "l3":
            middle = over(self.both, np.sqrt(self.both.sum(axis=1)))
            return middle @ self.both @ middle.T
        if method == "lnb":
            linked, n, d = 1.0 * (self.both > 0), len(self.ids), self.degree
            t = np.diag(linked @ linked @ linked) / 2
            pairs = max(d.sum(), 1)
            odds = max(n * (n - 1) - pairs, 1) * (t + 1) / (pairs * (d * (d - 1) / 2 - t + 1))
            return (linked * over(np.log(odds), d)) @ linked
        if method == "propflow":
            step, reached, fresh, total = over(self.out, self.out.sum(axis=1, keepdims=True)), eye > 0, eye, 0
            for _ in range(self.iterations):
                received = fresh @ step
                total, fresh, reached = total + received, received * ~reached, reached | (received > 0)
            return total
        if method in ("rtp", "rtv"):
            return self.reposts if method == "rtp" else (self.out > 0) @ self.reposts
        first, second = {
            "path": (self.out, self.out),
            "followees": (self.out, self.out.T),
            "followers": (self.out.T, self.out),
            "any": (self.both, self.both),
        }[self.via]
        left, right = 1.0 * (first > 0), 1.0 * (second > 0)
        if method == "pa":
            return np.outer(left.sum(axis=1), right.sum(axis=0))
        if method == "jaccard":
            return over(left @ right, np.add.outer(left.sum(axis=1), right.sum(axis=0)) - left @ right)
        if method == "cosine":
            return over(left @ right, np.sqrt(np.outer(left.sum(axis=1), right.sum(axis=0))))
        size = np.log1p(self.both.sum(axis=1)) if self.weighted else np.log(np.maximum(self.degree, 1))
        share = {"cn": np.ones(len(eye)), "aa": over(1, size), "ra": over(1, second.sum(axis=1))}[method]
        return ((first * share) @ right + (left * share) @ second) / 2

    def spectral(self, rank):
        """From exact eigenvectors, or singular vectors."""
        left, right = (np.sqrt(d + d.mean()) for d in (self.out.sum(axis=1), self.out.sum(axis=0)))
        u, values, v = np.linalg.svd(self.out / np.outer(left, right), hermitian=not self.directed)
        return (u[:, :rank] * values[:rank]) @ v[:rank] * np.outer(left, right)

    def parts(self, method):
        return [(term.split("=")[0], float(term.split("=")[1])) for term in method.split(":")[1].split(",")]

    def combined(self, method):
        total = np.zeros(self.out.shape)
        for name, weight in self.parts(method):
            scores = np.maximum(self.scores(name), 0)
            values = scores[self.candidate]
            if not len(values) or np.ptp(round36(values)) == 0:
                continue
            if method.startswith("combine"):
                total += weight * scores / values.std()
            else:
                total[self.candidate] += weight * (len(values) - rankdata(-round36(values)))
        return total

    def eligible(self, method, keep_existing=False, sources=None, targets=None, exclude=()):
        """(u, v, score as compared) for every pair that may be suggested."""
        scores = self.scores(method)
        allowed = (~np.eye(len(self.ids), dtype=bool) if keep_existing else self.candidate) & (scores > 0)
        if ":" in method:
            allowed &= sum(self.scores(name) > 0 for name, _ in self.parts(method)) > 0
        barred = self.dense(exclude)
        allowed &= barred + barred.T == 0
        allowed &= np.outer(*([chosen is None or name in chosen for name in self.ids] for chosen in (sources, targets)))
        return allowed, scores if method.startswith("borda") else round36(scores)

    def lists(self, methods, top_k=10, **filters):
        found, rows = {method: self.eligible(method, **filters) for method in methods}, []
        for u, source in enumerate(self.ids):
            for method, (allowed, scores) in found.items():
                targets = np.flatnonzero(allowed[u])
                best = targets[np.lexsort((targets, -self.degree[targets], -scores[u, targets]))][:top_k]
                rows += [(source, self.ids[v], method, rank, scores[u, v]) for rank, v in enumerate(best, 1)]
        return rows

    def all_pairs(self, method, **filters):
        """Best first. An undirected pair with a symmetric score appears once."""
        allowed, scores = self.eligible(method, **filters)
        names = [name for name, _ in self.parts(method)] if ":" in method else [method]
        if not self.directed and not {"ppr", "propflow", "rtp", "rtv"}.intersection(names):
            allowed &= ~np.tril(allowed.T)
        pairs = sorted(
            zip(*np.nonzero(allowed)), key=lambda pair: (-scores[pair], -self.degree[pair[1]], pair[1], pair[0])
        )
        return [(self.ids[u], self.ids[v], scores[u, v]) for u, v in pairs]
