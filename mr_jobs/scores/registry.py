"""Every score, by the name that users give it. A new family is added here, and a new score in its family's file."""

import functools

from mrlink.mr_jobs.core.errors import InputError
from mrlink.mr_jobs.scores.families import attachment, low_rank, neighbours, reposts, walks
from mrlink.mr_jobs.scores.families.combinations import KINDS, Combination
from mrlink.mr_jobs.scores.learned import ranker
from mrlink.mr_jobs.scores.score import Score
from mrlink.mr_jobs.scores.settings import DEFAULT_SCORES, Scoring

_FAMILIES = neighbours, attachment, walks, low_rank, reposts, ranker
_ALL: list[Score] = [score for family in _FAMILIES for score in family.SCORES]
SCORES = {score.name: score for score in sorted(_ALL, key=lambda score: score.name != DEFAULT_SCORES[0])}
COLUMN_NAMES = [*SCORES, *KINDS]  # with which a column of scores can begin


def score_named(typed: str) -> Score:
    name = typed.strip().lower()
    if name not in SCORES:
        raise InputError(f"unknown score {name!r}; the scores are {', '.join(SCORES)}")
    return SCORES[name]


@functools.cache
def method_named(name: str) -> Score:
    """A score, or a combination such as borda:ra=0.5,rtp=0.5. The same name always gives the same object."""
    return Combination(name, score_named) if ":" in name else score_named(name)


def methods_of(scoring: Scoring) -> list[Score]:
    return list(map(method_named, scoring.names))
