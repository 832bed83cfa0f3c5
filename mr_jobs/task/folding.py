"""For the jobs whose blocks fold into one: first inside each mapper, as a combiner would, then in a single reducer."""

import itertools
from collections.abc import Callable, Iterable

from mrlink.mr_jobs.core.blocks import Block
from mrlink.mr_jobs.task.job import Records

Fold = Callable[[list[Block]], Block]

_FOLD_EVERY = 4


def folded(fold: Fold, blocks: Iterable[Block]) -> list[Block]:
    """One block, or none if there were none."""
    total: list[Block] = []
    remaining = iter(blocks)
    while more := list(itertools.islice(remaining, _FOLD_EVERY)):
        total = [fold(total + more)]
    return total


def for_one_reducer(fold: Fold, records: Records) -> Records:
    """All of a mapper's records as one."""
    return (("all", block) for block in folded(fold, (block for _, block in records)))
