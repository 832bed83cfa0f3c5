"""The learned ranker's candidates and features. None depends on the number of nodes, or on a test link."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, batches, row_numbers
from mrlink.mr_jobs.core.sparse import NO_VALUES, Matrix
from mrlink.mr_jobs.kernels import features as kernels
from mrlink.mr_jobs.kernels.pairs import two_hop_pairs
from mrlink.mr_jobs.kernels.two_hop import Paths
from mrlink.mr_jobs.scores.definitions import inverse, logarithm
from mrlink.mr_jobs.scores.methods import REPOST_SCORES, VIA, Scoring
from mrlink.mr_jobs.scores.scorer import Scorer
from mrlink.mr_jobs.scores.workspace import Selection

# How many of each score's best become candidates.
CANDIDATES = {"ppr": 50, "ra": 25, "cn": 15, "pa": 5, "rtp": 20, "rtv": 20}
_UNDIRECTED_ONLY = ("tie share", "tie overlap", "triangles", "source clustering")


class Inputs(NamedTuple):
    """What the features may use, beyond the links."""

    reposts: bool
    times: bool


class Features:
    def __init__(self, scorer: Scorer, inputs: Inputs) -> None:
        # The user's --alpha or --via are for the scores that they list. A model must always see the same features.
        self.scorer = scorer.once("for features", lambda: Scorer(scorer.graph, Scoring()))
        self.graph, self.inputs = scorer.graph, inputs

    def candidates(
        self, sources: Array, selection: Selection, asked: Matrix | None = None, at_least: int = 0
    ) -> tuple[Matrix, dict[str, Array]]:
        """The pairs to rank, and their features. With asked pairs, a value is 1 + the index of an asked one, else 0."""
        selection = selection._replace(floor=0.0, ranked=True)
        lists: dict[str, Matrix] = {}
        for name, count in CANDIDATES.items():
            if self.inputs.reposts or name not in REPOST_SCORES:
                lists |= self.scorer.lists(
                    [name], sources, selection._replace(k=max(count, at_least * (name == "ppr")))
                )
        indptr, targets, values = self.scorer.join([*lists.values(), *filter(None, [asked])])
        pairs = Matrix(indptr, targets, values[-1] if asked else NO_VALUES)
        row, listed = row_numbers(indptr), values[: len(lists)].any(axis=0)
        scores = {"ppr": values[0]} | dict(self._scores(sources, pairs, sources[row]))
        columns = dict(self._context(sources[row], targets)) | scores
        starts = indptr[:-1][np.diff(indptr) > 0]
        for name, score in scores.items():
            best = np.repeat(np.maximum.reduceat(score * listed, starts), np.diff(starts, append=len(row)))
            columns[f"{name} / best"] = score * inverse(best)
        return pairs, columns

    def _scores(self, sources: Array, pairs: Matrix, u: Array) -> Iterator[tuple[str, Array]]:
        """The features for which more is better. Each also comes as a share of the source's best."""
        graph, v = self.graph, pairs.indices
        for via in ("any", "followees") if graph.directed else ("any",):
            found = self._three_hops(via, sources, pairs)
            degree = np.maximum(graph.degree("neighbours" if via == "any" else "in")[v], 1)
            own = np.maximum(graph.degree(VIA[via][0])[u], 1)
            if via == "any":
                found["jaccard"] = found["cn"] / (own + degree - found["cn"])
                found["cn of target"] = found["cn"] / degree
                found["ra of target"] = found["ra"] / degree
            found["l3 both ends"] = found["l3"] / np.sqrt(degree * own)
            found["walk3 back"] = found["walk3"] / degree
            found["cosine2 of target"] = found["cosine2"] / degree
            unused = {"root", "aa"} if via == "any" else {"root", "aa", *_UNDIRECTED_ONLY}
            for name in found.keys() - unused:
                yield (name if via == "any" else f"{name} via {via}"), found[name]
        if graph.directed:
            for via in ("path", "followers"):
                for name, score in self.scorer.raw_pairs(["ra", "jaccard"], u, v, via).items():
                    yield f"{name} via {via}", score
            yield "ra backward", self.scorer.raw_pairs(["ra"], v, u, "path")["ra"]
        if graph.weighted:
            yield "weighted ra", self.scorer.raw_pairs(["ra"], u, v, "any")["ra"]
        if self.inputs.reposts:
            yield from self.scorer.raw_pairs(list(REPOST_SCORES), u, v).items()
            yield "rtp backward", self.scorer.entries("reposted", v, u)
            yield "reposts of target", graph.strength("reposted by")[v]
        yield "target degree", graph.degree("in")[v]

    def _three_hops(self, via: str, sources: Array, pairs: Matrix) -> dict[str, Array]:
        graph, space = self.graph, self.scorer.workspace

        def unweighted_paths() -> Paths:
            onward = graph.degree(VIA[via][1])
            share = np.column_stack(
                [np.ones(graph.size), inverse(onward), inverse(logarithm(onward + 1)), inverse(np.sqrt(onward))]
            )
            return self.scorer.paths(("cn",), via=via)._replace(share=share, mix=np.zeros((0, 3)))

        result = np.empty((len(kernels.COLUMNS), len(pairs.indices)))
        last = graph.matrix("neighbours" if via == "any" else "in")
        kernels.three_hop_features(
            sources,
            pairs,
            self.scorer.once(("features", via), unweighted_paths),
            last,
            space.sums,
            space.through,
            result,
        )
        return dict(zip(kernels.COLUMNS, result))

    def _context(self, u: Array, v: Array) -> Iterator[tuple[str, Array]]:
        graph, scorer = self.graph, self.scorer
        clustering = scorer.once("clustering", lambda: np.full(graph.size, -1.0))
        kernels.clustering(graph.matrix("neighbours"), np.append(u, v), clustering)
        yield "target clustering", clustering[v]
        yield "source degree", graph.degree("out")[u]
        if graph.directed:
            yield "follows back", scorer.entries("out", v, u, values="none")
            for end, nodes in (("source", u), ("target", v)):
                outward, inward, either = (graph.degree(name)[nodes] for name in ("out", "in", "neighbours"))
                yield f"{end} returns follows", (outward + inward - either) / np.maximum(inward, 1)
                yield f"{end} is followed back", (outward + inward - either) / np.maximum(outward, 1)
            yield "source followers", graph.degree("in")[u]
            yield "target followees", graph.degree("out")[v]
        if self.inputs.reposts:
            yield "reposts by source", graph.strength("reposted")[u]
        if self.inputs.times:
            yield from self._recency(u, v)

    def _recency(self, u: Array, v: Array) -> Iterator[tuple[str, Array]]:
        links = self.graph.matrix("neighbours", "time")
        now, activity = self.scorer.once("activity", lambda: _activity(links))
        for name, values in activity.items():
            yield f"source {name}", values[u]
            yield f"target {name}", values[v]
        paths = self.scorer.paths(("cn", "jaccard"), via="any")
        mix = np.array([[1.0, 0, -now], [0, 1, -now], [0, 0, 1]])
        share = self.scorer.once("ones", lambda: np.ones((self.graph.size, 4)))
        sums = np.zeros((3, len(u)))
        two_hop_pairs(
            u, v, paths._replace(first=links, second=links, arriving=links, share=share, mix=mix, overlap=-1), sums
        )
        yield "age of source's paths", -sums[0] * inverse(sums[2])
        yield "age of target's paths", -sums[1] * inverse(sums[2])


def _activity(links: Matrix) -> tuple[float, dict[str, Array]]:
    """The latest time, and for each node how long ago it was active and how many of the latest links it has."""
    linked = np.count_nonzero(np.diff(links.indptr))  # they come first
    starts, result = links.indptr[:linked], {}
    now = float(links.values.max(initial=0))
    for name, pick in (("idle time", np.maximum), ("age", np.minimum)):
        result[name] = np.full(len(links.indptr) - 1, np.nan)
        result[name][:linked] = now - pick.reduceat(links.values, starts)
    sample = links.values[:: len(links.values) // 65536 + 1]
    for percent in (2, 10, 30):
        since = np.quantile(sample, 1 - percent / 100, method="lower")
        counts = result[f"links in latest {percent}%"] = np.zeros(len(links.indptr) - 1)
        for part in batches(np.diff(links.indptr[: linked + 1]), 1 << 22):
            recent = links.values[starts[part.start] : links.indptr[part.stop]] >= since
            counts[part] = np.add.reduceat(recent, starts[part] - starts[part.start], dtype=np.int64)
    return now, result


def as_matrix(columns: dict[str, Array], names: list[str]) -> Array:
    return np.array([columns[name] for name in names], np.float32).T
