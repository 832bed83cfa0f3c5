"""What a runner is told about one job: what to run, on what, and how large."""

import contextlib
import dataclasses
from collections.abc import Callable
from typing import Any

from mrlink.mr_jobs.merged import Merged
from mrlink.mr_jobs.task.job import BlockJob


@dataclasses.dataclass
class Memory:
    """What one task needs beyond the interpreter and its libraries, in bytes."""

    mapped: float = 0
    heap: float = 0
    per_thread: float = 0


@dataclasses.dataclass
class Launch:
    job: type[BlockJob[Any, Any]]
    titles: list[str]  # of its steps
    settings: dict[str, Any]
    total: Callable[[], float] = lambda: 1  # what its tasks' progress adds up to
    mappers: int = 1
    reducers: int = 1
    memory: Memory = dataclasses.field(default_factory=Memory)
    panels: int = 1  # with more, there is a mapper for each panel and each file of its input
    shuffled: float = 0  # about so many bytes
    checksums: dict[str, str] = dataclasses.field(default_factory=dict)  # of side files, for the tasks to check
    is_last_reader: bool = False  # it may remove its input as it goes
    wrapper: str | None = None  # a command that tasks run in place of their Python


def merged(launches: list[Launch]) -> Launch:
    """Consecutive jobs as one. mr_jobs/merged.py says which can be."""
    if len(launches) == 1:
        return launches[0]
    memories = [each.memory for each in launches]
    return Launch(
        Merged,
        [", ".join(title for each in launches for title in each.titles)],
        {"jobs": [(f"{each.job.__module__}:{each.job.__name__}", each.settings) for each in launches]},
        mappers=launches[0].mappers,
        reducers=launches[-1].reducers,
        memory=Memory(
            max(each.mapped for each in memories),
            sum(each.heap for each in memories),
            max(each.per_thread for each in memories),
        ),
    )


@dataclasses.dataclass
class Feed:
    """A job's input when that is not another job's output: lines for each mapper, and files for Hadoop to split."""

    key: str
    lines: list[list[str]]
    splittable: list[str] = dataclasses.field(default_factory=list)
    least_split: int = 1
    opened: list[str] = dataclasses.field(default_factory=list)  # the files that the lines name
    ready: Callable[[], None] = lambda: None  # fills in the above, which may mean uploading, once the job has to run
    unchanged: Callable[[], contextlib.AbstractContextManager[Any]] = contextlib.nullcontext  # surrounds the run
