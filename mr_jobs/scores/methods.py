"""The names of the scores, and the options that shape them."""

import dataclasses
import math
from typing import NamedTuple

from mrlink.mr_jobs.core.errors import InputError

WALKS = ("ppr", "katz")  # repeated multiplies
MULTI_HOP_SCORES = (*WALKS, "propflow")
NEIGHBOUR_SCORES = ("cn", "aa", "ra", "jaccard")
REPOST_SCORES = ("rtp", "rtv")
GRAPH_SCORES = ("ppr", *NEIGHBOUR_SCORES, "pa", "katz", "propflow")
SCORES = (*GRAPH_SCORES, *REPOST_SCORES, "learned")
DEFAULT_SCORES = ("ppr", "cn", "aa", "ra")
SYMMETRIC_SCORES = (*NEIGHBOUR_SCORES, "pa", "katz")  # on an undirected graph

_MAX_PART_WEIGHT = 1e100

# For a path u → z → v: the matrices that list the z of u, the v of z, and the z of v.
VIA = {
    "path": ("out", "out", "in"),
    "followees": ("out", "in", "out"),
    "followers": ("in", "out", "in"),
    "any": ("neighbours", "neighbours", "neighbours"),
}


@dataclasses.dataclass
class Scoring:
    score: str = ",".join(DEFAULT_SCORES)
    combinations: list[str] = dataclasses.field(default_factory=list)  # such as "borda:ra=0.5,rtp=0.5"
    alpha: float = 0.5
    beta: float = 0.005
    iterations: int = 3
    via: str = "path"
    top_k: int = 10
    top_n: int | None = None
    threshold: float | None = None
    keep_existing: bool = False

    @property
    def methods(self) -> list[str]:
        return [name for name in self.score.split(",") if name] + self.combinations


class Combination(NamedTuple):
    kind: str  # combine or borda
    weights: dict[str, float]


def check_score(typed: str) -> str:
    name = typed.strip().lower()
    if name not in SCORES:
        raise InputError(f"unknown score {name!r}; the scores are {', '.join(SCORES)}")
    return name


def parse_combination(method: str) -> Combination:
    kind, _, text = method.partition(":")
    terms = [term.partition("=") for term in text.split(",")]
    names = [check_score(name) for name, _, _ in terms]
    try:
        weights = dict(zip(names, (float(weight) for _, _, weight in terms)))
    except ValueError:
        weights = {}
    usable = all(0 <= weight < math.inf for weight in weights.values()) and any(weights.values())
    if len(weights) < max(len(terms), 2) or not usable:
        raise InputError(f"--{kind} {text}: give two or more different scores and their weights, as in ra=0.5,rtp=0.5")
    if max(weights.values()) > _MAX_PART_WEIGHT:
        raise InputError(f"--{kind} {text}: a weight is past the limit of {_MAX_PART_WEIGHT}; scale them all down")
    if "learned" in weights:
        raise InputError(f"--{kind} {text}: learned already combines the other scores; use --score learned")
    return Combination(kind, weights)


def is_combination(method: str) -> bool:
    return ":" in method


def parts_of(methods: list[str]) -> list[str]:
    """The scores that these methods' combinations are made of."""
    combinations = map(parse_combination, filter(is_combination, methods))
    return list(dict.fromkeys(part for each in combinations for part in each.weights))


def scores_in(methods: list[str]) -> set[str]:
    return {name for name in methods if not is_combination(name)} | set(parts_of(methods))


def in_full(method: str, weighted: bool) -> bool:
    """Whole-number scores and Borda are never rounded."""
    return method in ("pa", *REPOST_SCORES) or method.startswith("borda:") or (method == "cn" and not weighted)
