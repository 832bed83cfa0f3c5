"""What a task is told about itself. Jobs ask this, never the process, which under the inline runner is the caller's."""

import dataclasses
import os
from collections.abc import Callable, Mapping
from typing import IO, Any

from mrjob.compat import translate_jobconf_for_all_versions
from mrjob.inline import InlineMRJobRunner


@dataclasses.dataclass
class Task:
    """By default, a task that has a process of its own."""

    folder: str = ""  # where the runner has put its side files
    environment: Mapping[str, str] = dataclasses.field(default_factory=lambda: os.environ)

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def jobconf(self, name: str, default: str = "") -> str:
        """A setting of Hadoop's, which Streaming passes on as an environment variable."""
        variables = (each.replace(".", "_") for each in [name, *translate_jobconf_for_all_versions(name)])
        return next((self.environment[each] for each in variables if each in self.environment), default)

    @property
    def number(self) -> int:
        return int(self.jobconf("mapreduce.task.partition", "0"))


class GuestRunner(InlineMRJobRunner):
    """mrjob's inline runner lends a task the process's folder, environment and streams. This one hands it its own."""

    def _invoke_task_func(self, task_type: str, step_num: int, task_num: int) -> Callable[..., None]:
        def invoke(stdin: IO[bytes], stdout: IO[bytes], stderr: IO[bytes], folder: str, environment: Any) -> None:
            job = self._mrjob_cls(self._args_for_task(step_num, task_type), Task(folder, environment))
            job.sandbox(stdin, stdout, stderr).execute()

        return invoke
