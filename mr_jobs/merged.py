"""Consecutive jobs as one, for clusters, where starting a job costs more than a small one's work.

In:     what the first job takes
Out:    what the last gives, and all that any of them publishes
Memory: that of the jobs together

Records pass from one job to the next in memory, except at the first reducer, where they are shuffled as usual. So the
jobs before that have only mappers, and any after it gather all records under one key, in the one reducer there is.
"""

import dataclasses
import pkgutil
from collections.abc import Iterable
from typing import Any

from mrjob.step import MRStep

from mrlink.mr_jobs.task.job import BlockJob, NoSummary, Records
from mrlink.mr_jobs.task.opening import SCORING_FILES


@dataclasses.dataclass
class Merging:
    jobs: list[tuple[str, dict[str, Any]]] = dataclasses.field(default_factory=list)  # module:Class, and its settings


class Merged(BlockJob[Merging, NoSummary]):
    SETTINGS, SIDE_FILES = Merging, ("nodes", *SCORING_FILES)

    def load_args(self, args: list[str]) -> None:
        super().load_args(args)
        self.jobs: list[BlockJob[Any, Any]] = []
        for name, settings in self.settings.jobs:
            self.jobs.append(job := pkgutil.resolve_name(name)([], self.task))
            job.settings = job.SETTINGS(**settings)
            job.options, job.site, job.threads = self.options, self.site, self.threads

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper=self.map_pairs, reducer=self.reduce_pairs)]

    def input_protocol(self) -> Any:
        return self.jobs[0].input_protocol()

    def summaries(self) -> list[Any]:
        return [job.summary for job in self.jobs]

    @property
    def shuffled(self) -> int:
        return [job.steps()[0].has_explicit_reducer for job in self.jobs].index(True)

    def _started(self, job: BlockJob[Any, Any]) -> BlockJob[Any, Any]:
        job.scratch = self.scratch
        return job.sandbox(self.stdin, self.stdout, self.stderr)

    def map_pairs(self, pairs: Iterable[Any], step_num: int = 0) -> Records:
        for job in self.jobs[: self.shuffled + 1]:
            pairs = self._started(job).map_pairs(pairs)
        yield from pairs

    def reduce_pairs(self, pairs: Iterable[Any], step_num: int = 0) -> Records:
        pairs = self._started(self.jobs[self.shuffled]).reduce_pairs(pairs)
        for job in self.jobs[self.shuffled + 1 :]:
            pairs = job.reduce_pairs(self._started(job).map_pairs(pairs))
        yield from pairs


if __name__ == "__main__":
    Merged.run()
