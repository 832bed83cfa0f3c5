"""Whether YARN could ever give a job its containers on an EMR cluster. If not, the job would wait, and be billed."""

import dataclasses
import re
from typing import Any

from mrlink.mr_jobs.core.errors import InputError
from mrlink.pipelines.runners.containers import Containers, whole_number

# EMR would give half of a small node to the application master, which only keeps count of our tasks.
_MASTER = "yarn.app.mapreduce.am.resource.mb"
_MASTER_DEFAULTS: dict[str, Any] = {_MASTER: 1536, "yarn.app.mapreduce.am.command-opts": "-Xmx1024m"}
_M5_XLARGE_MEGABYTES = 12288
_GIGABYTES_IN_AN_XLARGE = {"c": 8, "m": 16, "r": 32}


def yarn_megabytes(instance_type: str) -> int | None:
    """The most that EMR gives YARN on a usual kind of instance: its memory, less a quarter or at most 8 GB."""
    if not (usual := re.fullmatch(r"([cmr])[5-8][aig]?d?\.(\d*)xlarge", instance_type)):
        return None
    memory = _GIGABYTES_IN_AN_XLARGE[usual[1]] * int(usual[2] or 1) * 1024
    return memory - min(memory // 4, 8192)


@dataclasses.dataclass
class Layout:
    workers: dict[str, int]  # how many of each instance type; empty where that is not ours to choose
    own: dict[str, Any]  # the user's jobconf

    @classmethod
    def of(cls, instance_groups: list[dict[str, Any]], own: dict[str, Any]) -> "Layout":
        groups = [group for group in instance_groups if group.get("InstanceCount")]
        workers: dict[str, int] = {}
        for group in [group for group in groups if group["InstanceRole"] != "MASTER"] or groups:
            workers[group["InstanceType"]] = workers.get(group["InstanceType"], 0) + group["InstanceCount"]
        return cls(workers, own)

    def containers(self, threads: int | None) -> Containers:
        """Refuses settings that the workers cannot meet."""
        sizes = [yarn_megabytes(kind) for kind in self.workers]
        node = max(filter(None, sizes)) if sizes and all(sizes) else None
        containers = Containers.of(self.own, node or _M5_XLARGE_MEGABYTES, threads)
        containers.defaults = _MASTER_DEFAULTS
        master, kinds = whole_number(self.own, _MASTER, _MASTER_DEFAULTS[_MASTER]), " or ".join(self.workers)
        tasks = [f"mapreduce.{phase}.memory.mb" for phase in ("map", "reduce")]
        asked = {name: whole_number(self.own, name, 1) for name in ("mrlink.node.memory.mb", _MASTER, *tasks)}
        for name, megabytes in asked.items():
            if node and megabytes > node:
                raise InputError(
                    f"{name} is {megabytes} in mrjob.conf, but YARN has at most {node} MB on an instance of {kinds}; "
                    "lower it, or choose a larger instance_type"
                )
        if sum(self.workers.values()) == 1:
            room = (node or containers.largest) - master
            containers.largest = min(containers.largest, room)
            if too_large := [name for name in tasks if asked[name] > room]:
                raise InputError(
                    f"the one worker, of {kinds}, has {max(room, 0)} MB beside the application master, too little for "
                    f"{too_large[0]}; raise num_core_instances, or choose a larger instance_type"
                )
        return containers
