"""The sum of many small decision trees, for many rows at once.

Following one row down a tree is a chain of loads that each wait for the one before. Instead, every split is tested
for a whole batch of rows, which the processor does eight at a time. Each row keeps one bit for each leaf, in order from
the left. A split that sends the row right rules out the leaves on its left, and the first leaf that remains is the
row's own (QuickScorer; Lucchese et al. 2015).
"""

from typing import NamedTuple

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.kernels.instructions import smaller
from mrlink.mr_jobs.kernels.jit import kernel

MAX_LEAVES = 32
BATCH_ROWS = 256

# Multiplying a power of two by this de Bruijn number leaves a different value in the top five bits for each.
_DE_BRUIJN = 0x077CB531
LEAF_SLOTS = np.array([(_DE_BRUIJN << leaf) % 2**32 >> 27 for leaf in range(MAX_LEAVES)])


class Trees(NamedTuple):
    first_split: Array  # of each tree, and the end
    feature: Array  # of each split
    threshold: Array  # float32; a larger value goes right
    missing_goes_right: Array
    still_possible: Array  # uint32; the leaves that a row may yet reach after going right
    leaf_value: Array  # [tree, LEAF_SLOTS[leaf]]


@kernel
def add_trees(trees: Trees, features: Array, possible: Array, sums: Array) -> None:
    """features[feature, row] is float32, and possible is scratch for a batch. sums start at 0."""
    for first in range(0, len(sums), BATCH_ROWS):
        end = smaller(first + BATCH_ROWS, len(sums))
        batch_sums = sums[first:end]
        for tree in range(len(trees.leaf_value)):
            for row in range(end - first):
                possible[row] = 0xFFFFFFFF
            for split in range(trees.first_split[tree], trees.first_split[tree + 1]):
                values, threshold = features[trees.feature[split]][first:end], trees.threshold[split]
                missing_goes_right, after_right = trees.missing_goes_right[split], trees.still_possible[split]
                for row in range(len(values)):
                    goes_right = (values[row] > threshold) | (np.isnan(values[row]) & missing_goes_right)
                    possible[row] &= after_right if goes_right else np.uint32(0xFFFFFFFF)
            for row in range(end - first):
                leaves = np.int64(possible[row])
                batch_sums[row] += trees.leaf_value[tree, np.uint64((leaves & -leaves) * _DE_BRUIJN >> 27 & 31)]
