"""What a job asks of YARN: containers of the right size, and the settings that its result depends on."""

import dataclasses
from typing import Any

from mrlink.mr_jobs.core.errors import InputError
from mrlink.pipelines.launch import Launch
from mrlink.pipelines.sizing import JVM_HEAP_MB, container_megabytes, threads_that_fit

# Each of these otherwise reserves a gigabyte or so of address space, which YARN counts by default.
_JVM_OPTIONS = f"-Xmx{JVM_HEAP_MB}m -XX:CompressedClassSpaceSize=64m -XX:ReservedCodeCacheSize=64m"
_DEFAULT_CORES = 4


def whole_number(jobconf: dict[str, Any], name: str, default: int) -> int:
    value = jobconf.get(name, default)
    if not (str(value).isdecimal() and int(value)):
        raise InputError(f"{name} is {value!r} in mrjob.conf; give a whole number above 0")
    return int(value)


@dataclasses.dataclass
class Containers:
    own: dict[str, Any]  # the user's jobconf, which wins
    largest: int  # in megabytes
    cores: int
    defaults: dict[str, Any] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(cls, own: dict[str, Any], node_megabytes: int, threads: int | None) -> "Containers":
        cores = threads or whole_number(own, "mrlink.node.cores", _DEFAULT_CORES)
        return cls(own, whole_number(own, "mrlink.node.memory.mb", node_megabytes), cores)

    def threads(self, launch: Launch) -> int:
        return threads_that_fit(launch, self.cores, self.largest << 20, mapped_counts=True)

    def jobconf(self, launch: Launch) -> dict[str, Any]:
        jobconf, threads = dict(self.defaults), self.threads(launch)
        for phase in ("map", "reduce"):
            jobconf[f"mapreduce.{phase}.memory.mb"] = container_megabytes(launch.memory, threads)
            jobconf[f"mapreduce.{phase}.cpu.vcores"] = threads
            jobconf[f"mapreduce.{phase}.java.opts"] = _JVM_OPTIONS
        # A large reducer that starts early can keep a large mapper from ever getting its node.
        jobconf |= {"mapreduce.job.reduce.slowstart.completedmaps": 1, "mapreduce.task.io.sort.mb": 128}
        jobconf |= {"mapreduce.reduce.shuffle.input.buffer.percent": 0.3}
        jobconf = {name: self.own.get(name, value) for name, value in jobconf.items()}
        # These decide whether the result is right, so a cluster's own defaults must not.
        jobconf |= {"mapreduce.input.linerecordreader.line.maxlength": 2**31 - 1, "mapreduce.job.maps": launch.mappers}
        jobconf |= {"mapreduce.output.fileoutputformat.compress": "false"}
        if launch.job([]).steps()[-1].has_explicit_reducer:  # else mrjob sets 0
            jobconf["mapreduce.job.reduces"] = launch.reducers
        # EMR's own writes straight to the output, where a failed or duplicate attempt would leave its files.
        jobconf |= {"mapred.output.committer.class": "org.apache.hadoop.mapred.FileOutputCommitter"}
        return jobconf
