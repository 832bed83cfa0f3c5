"""Bins of equal relative width, cut straight from a float's bits."""

from typing import NamedTuple

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.kernels.instructions import choose, larger, smaller
from mrlink.mr_jobs.kernels.jit import inline, kernel
from mrlink.mr_jobs.kernels.matrix import rounded

PRECISION_BITS = 14  # whole numbers below 2^15 get a bin each
SHIFT = 52 - PRECISION_BITS
LOWEST = (1023 - 128) << PRECISION_BITS  # scores outside 2^-128 to 2^64 share the end bins
BINS = 192 << PRECISION_BITS


@inline
def _bin_of(score: float) -> int:
    return int(smaller(larger((np.float64(score).view(np.int64) >> SHIFT) - LOWEST, 0), BINS - 1))


@kernel
def bins_of(scores: Array, bins: Array) -> None:
    for i in range(len(scores)):
        bins[i] = _bin_of(scores[i])


@kernel
def tally(scores: Array, whole: bool, floor: float, counts: Array, seen: Array, high: Array) -> tuple[int, int]:
    """Count scores by bin, note the bins that were empty, and copy out the scores from floor up."""
    new_bins, kept = 0, 0
    for raw in scores:
        score = raw if whole else rounded(raw)
        at = _bin_of(score)
        seen[new_bins] = at
        new_bins += counts[at] == 0
        counts[at] += 1
        high[kept] = score
        kept += score >= floor
    return new_bins, kept


class Answers(NamedTuple):
    """A step function of the score, over levels in rising order."""

    levels: Array
    first_level: Array  # [bin] where its levels begin
    by_level: Array  # [2i + 1] for a score at levels[i], and [2i] for one just below it
    exact_from: float  # below this, a score's bin settles its answer
    first_bin: int
    by_bin: Array  # [bin - first_bin]; the bins beyond either end share that end's
    for_zero: float


@inline
def _search(answers: Answers, score: float) -> float:
    levels, at = answers.levels, _bin_of(score)
    low, high = answers.first_level[at], answers.first_level[at + 1]
    while low < high:
        middle = (low + high) >> 1
        if levels[middle] < score:
            low = middle + 1
        else:
            high = middle
    return float(answers.by_level[2 * low + (low < len(levels) and levels[low] == score)])


@kernel
def look_up(scores: Array, whole: bool, answers: Answers, result: Array) -> None:
    """By bin first, which takes no branch, and then by search for the few scores that need it."""
    last = len(answers.by_bin) - 1
    for i in range(len(scores)):
        at = _bin_of(scores[i] if whole else rounded(scores[i])) - answers.first_bin
        result[i] = choose(scores[i] > 0, answers.by_bin[np.uint64(smaller(larger(at, 0), last))], answers.for_zero)
    for i in range(len(scores)):
        score = scores[i] if whole else rounded(scores[i])
        if (scores[i] > 0) & (score >= answers.exact_from):
            result[i] = _search(answers, score)
