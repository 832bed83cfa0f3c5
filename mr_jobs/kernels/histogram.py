"""Bins of equal relative width, cut straight from a float's bits."""

import numpy as np

from mr_jobs.kernels.instructions import larger, smaller
from mr_jobs.kernels.jit import inline, kernel
from mr_jobs.kernels.matrix import rounded
from mr_jobs.runtime.arrays import Array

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


@inline
def _place_of(score: float, exact_from: float, levels: Array, first_level: Array) -> int:
    at = _bin_of(score)
    low, high = first_level[at], first_level[at + 1]
    if score < exact_from:
        return int(2 * low + (low < high and levels[low] < exact_from))
    while low < high:
        middle = (low + high) >> 1
        if levels[middle] < score:
            low = middle + 1
        else:
            high = middle
    return int(2 * low + (low < len(levels) and levels[low] == score))


@kernel
def look_up(
    scores: Array,
    whole: bool,
    exact_from: float,
    levels: Array,
    first_level: Array,
    answers: Array,
    for_zero: float,
    result: Array,
) -> None:
    """answers[2i + 1] for a score at levels[i], and answers[2i] for one just below it.

    A score below exact_from is at the first level of its bin. first_level[bin] is where that bin's levels begin.
    """
    previous, answer = -1.0, 0.0  # the nodes of one list mostly have one score
    for i in range(len(scores)):
        if scores[i] > 0 and scores[i] != previous:
            previous = scores[i]
            answer = answers[_place_of(previous if whole else rounded(previous), exact_from, levels, first_level)]
        result[i] = answer if scores[i] > 0 else for_zero
