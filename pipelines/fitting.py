"""Fit the ranker's trees to the examples, and check them against the single scores on sources held out from fitting."""

from typing import Any

import numpy as np

from mrlink.mr_jobs.runtime.arrays import Array, offsets, row_numbers, scramble
from mrlink.mr_jobs.runtime.blocks import Block
from mrlink.mr_jobs.scoring.metrics import list_metrics
from mrlink.mr_jobs.scoring.model import Model, import_lightgbm

TOP_K = 10
_VALIDATION_ONE_IN = 5
_LEAST_SOURCES = 100  # with a hidden link among their candidates, on each side of the validation split: a fifth of it
_MAX_TREES = 150
_PATIENCE = 50
_PARAMETERS = {
    "objective": "lambdarank",
    "lambdarank_truncation_level": 20,
    "metric": "map",
    "eval_at": [TOP_K],
    "learning_rate": 0.1,
    "num_leaves": 31,
    "min_data_in_leaf": 100,
    "lambda_l2": 10.0,
    "feature_fraction": 0.4,
    "max_bin": 63,
    "extra_trees": True,
    # Each thread then sums whole features, so the trees do not depend on the number of threads.
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


def fit(rounds: list[Block], singles: list[str], seed: int, threads: int) -> Model:
    """The model's features, trees and validation figures. Without trees, it names a single score to use."""
    if not rounds:
        return _fallback("ra", "the graph is too small to learn from", {})
    examples = {name: np.concatenate([each[name] for each in rounds]) for name in rounds[0].keys() - {"names"}}
    row = row_numbers(offsets(examples["sizes"]))
    found = np.bincount(row, examples["hidden"], len(examples["sizes"]))
    validating = scramble(examples["hashes"], seed + 1) % _VALIDATION_ONE_IN == 0
    best = int(examples["singles"].mean(axis=0).argmax())
    validation: dict[str, Any] = {
        "sources": int(validating.sum()),
        "candidate recall": float(found.sum() / examples["wanted"].sum()),
    }
    sides = [(found > 0) & ~validating, (found > 0) & validating]
    if sides[0].sum() < _LEAST_SOURCES or sides[1].sum() < _LEAST_SOURCES // _VALIDATION_ONE_IN:
        return _fallback(singles[best], "the graph is too small to learn from", validation)

    lightgbm = import_lightgbm()
    parameters = _PARAMETERS | {"seed": seed, "num_threads": threads}
    training, held_out = (
        lightgbm.Dataset(
            examples["features"][side[row]],
            examples["hidden"][side[row]],
            group=examples["sizes"][side],
            params=parameters,
        )
        for side in sides
    )
    stop = lightgbm.early_stopping(_PATIENCE, verbose=False)
    booster = lightgbm.train(parameters, training, _MAX_TREES, valid_sets=[held_out], callbacks=[stop])

    margins = booster.predict(examples["features"][validating[row]], num_threads=threads)
    learned = _mean_average_precision(
        margins, examples["hidden"][validating[row]], examples["sizes"][validating], examples["wanted"][validating]
    )
    single = float(examples["singles"][validating, best].mean())
    validation[f"map@{TOP_K}"] = {"learned": learned, singles[best]: single}
    if learned <= single:
        return _fallback(singles[best], "the ranker did not beat it on validation", validation)
    gains = booster.feature_importance("gain")
    importance = {
        rounds[0]["names"][at]: round(float(gains[at] / gains.sum()), 4) for at in np.argsort(-gains, kind="stable")
    }
    trees = booster.model_to_string().partition("\nfeature_importances:")[0]  # the rest records the thread count
    return {
        "fallback": None,
        "validation": validation,
        "importance": importance,
        "features": rounds[0]["names"],
        "trees": trees.split("\n"),
    }


def _fallback(score: str, reason: str, validation: dict[str, Any]) -> Model:
    return {
        "fallback": score,
        "reason": reason,
        "validation": validation,
        "importance": {},
        "features": [],
        "trees": [],
    }


def _mean_average_precision(scores: Array, hidden: Array, sizes: Array, wanted: Array) -> float:
    indptr = offsets(sizes)
    row = row_numbers(indptr)
    return float(list_metrics(indptr, hidden[np.lexsort((-scores, row))], wanted, TOP_K)[0].mean())
