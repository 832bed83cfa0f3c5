"""Fit the ranker's trees to the examples, and check them against the single scores on sources held out from fitting."""

from typing import Any

import numpy as np

from mrlink.mr_jobs.analysis.metrics import list_metrics
from mrlink.mr_jobs.core.arrays import Array, offsets, row_numbers, scramble
from mrlink.mr_jobs.core.blocks import Block, nest
from mrlink.mr_jobs.scores.learned.model import Model
from mrlink.mr_jobs.scores.learned.ranker import LEARNED, WITHOUT_EVIDENCE
from mrlink.pipelines.boosting import boost

TOP_K = 10
_VALIDATION_ONE_IN = 5
_LEAST_SOURCES = 100  # with a hidden link among their candidates, on each side of the validation split: a fifth of it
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


def fit(rounds: list[Block], singles: list[str], seed: int, threads: int, scratch_path: str) -> Model:
    """The model's features, trees and validation figures. Without trees, it names a single score to use."""
    if not rounds:
        usual = WITHOUT_EVIDENCE.name if WITHOUT_EVIDENCE.name in singles else singles[0]
        return _fallback(usual, "the graph is too small to learn from", {})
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
    if _too_few(~validating, validating):
        return _fallback(singles[best], "the graph is too small to learn from", validation)
    if _too_few(*sides):
        reason = (
            f"the candidates held a hidden link for only {(found > 0).sum():,} of {len(found):,} sources, too few to "
            "learn from; paths and popularity say little about this graph's links"
        )
        return _fallback(singles[best], reason, validation)

    from mrlink.mr_jobs.scores.learned.trees import margins, read_trees

    problem: Block = {"parameters": _PARAMETERS | {"seed": seed, "num_threads": threads}}
    for name, side in zip(("training", "held out"), sides):
        by_pair = {"data": examples["features"][side[row]], "label": examples["hidden"][side[row]]}
        problem |= nest(name, by_pair | {"group": examples["sizes"][side]})
    boosted = boost(problem, scratch_path)
    trees = read_trees(boosted["trees"], len(rounds[0]["names"]))
    ranking = margins(trees, examples["features"][validating[row]])
    learned = _mean_average_precision(
        ranking, examples["hidden"][validating[row]], examples["sizes"][validating], examples["wanted"][validating]
    )
    single = float(examples["singles"][validating, best].mean())
    validation[f"map@{TOP_K}"] = {LEARNED.name: learned, singles[best]: single}
    if learned <= single:
        return _fallback(singles[best], "the ranker did not beat it on validation", validation)
    gains = np.array(boosted["gains"])
    importance = {
        rounds[0]["names"][at]: round(float(gains[at] / gains.sum()), 4) for at in np.argsort(-gains, kind="stable")
    }
    return {
        "fallback": None,
        "validation": validation,
        "importance": importance,
        "features": rounds[0]["names"],
        "trees": boosted["trees"],
    }


def _too_few(training: Array, validating: Array) -> bool:
    return bool(training.sum() < _LEAST_SOURCES or validating.sum() < _LEAST_SOURCES // _VALIDATION_ONE_IN)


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
