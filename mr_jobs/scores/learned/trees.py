"""A model's trees, from LightGBM's text form to the arrays that the kernel takes. Tasks never load LightGBM."""

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, offsets
from mrlink.mr_jobs.core.errors import InputError
from mrlink.mr_jobs.kernels.trees import BATCH_ROWS, LEAF_SLOTS, MAX_LEAVES, Trees, add_trees

_DEFAULT_LEFT, _KNOWS_MISSING = 2, 8  # bits of a split's decision_type


def read_trees(lines: list[str], features: int) -> Trees:
    try:
        texts = "\n".join(lines).split("\nTree=")[1:]
        *splits, leaf_values = zip(*(_read_tree(text, features) for text in texts))
    except (ValueError, LookupError, RecursionError):
        raise InputError("the model's trees are not as `mrlink train` writes them; train a new one") from None
    sizes = np.array([len(feature) for feature in splits[0]])
    feature, threshold, missing_goes_right, still_possible = map(np.concatenate, splits)
    return Trees(offsets(sizes), feature, threshold, missing_goes_right, still_possible, np.array(leaf_values))


def margins(trees: Trees, features: Array) -> Array:
    """The trees' sum for each row of features[row, feature], with the same bits as LightGBM's raw score."""
    sums = np.zeros(len(features))
    add_trees(trees, np.ascontiguousarray(features.T), np.empty(BATCH_ROWS, np.uint32), sums)
    return sums


def _read_tree(text: str, features: int) -> tuple[Array, ...]:
    fields = {name: value.split() for name, _, value in (line.partition("=") for line in text.splitlines())}
    feature, kind, left, right = (
        np.array(fields[name], np.int64) for name in ("split_feature", "decision_type", "left_child", "right_child")
    )
    threshold, values = (np.array(fields[name], float) for name in ("threshold", "leaf_value"))
    if not len(feature) == len(threshold) == len(kind) or not set(feature.tolist()) <= set(range(features)):
        raise ValueError
    still_possible, leaf_value = np.zeros(len(feature), np.uint32), np.zeros(MAX_LEAVES)

    def number_leaves(node: int, first: int) -> int:
        """Number the leaves below a node from the left, and return the next number. Leaf i is the node ~i."""
        if node < 0:
            leaf_value[LEAF_SLOTS[first]] = values[~node]
            return first + 1
        middle = number_leaves(left[node], first)
        still_possible[node] = ~((1 << middle) - (1 << first)) & 0xFFFFFFFF
        return number_leaves(right[node], middle)

    number_leaves(0 if len(feature) else ~0, 0)
    # LightGBM reads a missing value as 0 where training saw none.
    missing_goes_right = np.where(kind & _KNOWS_MISSING, kind & _DEFAULT_LEFT == 0, threshold < 0)
    return feature, _rounded_down(threshold), missing_goes_right, still_possible, leaf_value


def _rounded_down(thresholds: Array) -> Array:
    """The float32 values that divide float32 features as these do."""
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
