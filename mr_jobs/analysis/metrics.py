"""The metrics: of lists, and over all pairs from counts at each level of a score. Levels rise from zero."""

import math
from typing import Any

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, offsets, row_numbers
from mrlink.mr_jobs.core.sparse import Matrix, pairs_of
from mrlink.mr_jobs.graph.schema import MatrixName
from mrlink.mr_jobs.scores.scorer import Scorer
from mrlink.mr_jobs.suggest.suggester import as_printed

METRICS = ("map", "precision", "recall", "ndcg", "coverage")

_CURVE_POINTS = 200
_TOP_SIZES = [size * 10**power for power in range(7) for size in (1, 2, 5)]
_COUNT_CLASSES = [0, 1, 2, 3, 4, 5, 7, 10, 15, 25, 50, 100]


def list_metrics(indptr: Array, hit: Array, wanted: Array, k: int) -> Array:
    """[metric, source], given which entries of the ranked lists are right and how many right answers there are."""
    row = row_numbers(indptr)
    rank = np.arange(1, len(row) + 1) - indptr[row]
    hit = hit & (rank <= k)
    running = offsets(hit)
    precision_so_far = (running[1:] - running[indptr[row]]) / rank
    hits, precisions, gain = (
        np.bincount(row, hit * each, len(wanted)) for each in (1.0, precision_so_far, 1 / np.log2(rank + 1))
    )
    possible = np.minimum(wanted, k).astype(np.int64)
    ideal = np.cumsum(1 / np.log2(np.arange(possible.max(initial=0)) + 2))[possible - 1]
    return np.array([precisions / possible, hits / k, hits / wanted, gain / ideal, np.diff(indptr) > 0])


def auc(true: Array, false: Array) -> float | None:
    """The chance that a true pair outscores a false one. Ties count one half."""
    if not (true.sum() and false.sum()):
        return None
    return math.fsum((true * (np.cumsum(false) - false / 2))[true > 0]) / float(true.sum()) / float(false.sum())


def mean_reciprocal_rank(true: Array, false: Array) -> float:
    """Each true pair is ranked among all false ones. Ties take the mean rank."""
    return math.fsum(true / (1 + false.sum() - np.cumsum(false) + false / 2)) / float(true.sum())


def precision_recall(levels: Array, true: Array, pairs: Array, in_full: bool) -> dict[str, list[float]]:
    """At positive thresholds, from the highest down: all of them, or some spread evenly over the pairs' logarithm."""
    found, listed = np.cumsum(true[:0:-1]), np.cumsum(pairs[:0:-1])
    points = np.arange(len(listed))
    if len(points) > _CURVE_POINTS:
        points = np.unique(np.searchsorted(listed, np.geomspace(listed[0], listed[-1], _CURVE_POINTS).round()))
    return {
        "threshold": as_printed(levels[:0:-1][points], in_full).tolist(),
        "precision": (found / listed)[points].tolist(),
        "recall": (found[points] / max(true.sum(), 1)).tolist(),
    }


def precision_of_top(true: Array, pairs: Array, directions: int) -> dict[str, list[float]]:
    """Inside a tie, true pairs accrue evenly, which is their expected number."""
    sizes = np.array([size for size in _TOP_SIZES if size * directions <= pairs.sum()], np.int64)
    found = np.interp(sizes * directions, np.cumsum(np.append(0, pairs[::-1])), np.cumsum(np.append(0, true[::-1])))
    return {"n": sizes.tolist(), "precision": (found / (sizes * directions)).tolist()}


def chance_by_count(levels: Array, true: Array, pairs: Array) -> dict[str, list[Any]]:
    """The share of pairs that became links, by classes of a count. Each class is named by its least count."""
    group = np.searchsorted(_COUNT_CLASSES, levels, side="right") - 1
    links, total = np.bincount(group, true), np.bincount(group, pairs)
    seen = np.flatnonzero(total)
    return {
        "count": [_COUNT_CLASSES[at] for at in seen],
        "pairs": total[seen].astype(np.int64).tolist(),
        "chance": (links[seen] / total[seen]).tolist(),
    }


def judge_lists(scorer: Scorer, truth: MatrixName, lists: Matrix, sources: Array) -> Array:
    """[metric, source], in the order of METRICS, against the matrix of right answers."""
    hit = scorer.own_entries(truth, *pairs_of(lists, sources), values="none") > 0
    return list_metrics(lists.indptr, hit, scorer.graph.degree(truth)[sources], scorer.scoring.top_k)
