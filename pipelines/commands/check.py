"""mrlink check: a tiny graph through the user's own cluster, with a verdict on each thing that a long run needs."""

import dataclasses
import json
import shlex
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mrlink.mr_jobs import probe
from mrlink.mr_jobs.core.errors import InputError, RunError, explain, printable
from mrlink.mr_jobs.core.storage import is_uri
from mrlink.mr_jobs.start_matrix import StartMatrix
from mrlink.pipelines.chain import Chain, open_chain
from mrlink.pipelines.commands import predict
from mrlink.pipelines.launch import Feed, Launch, Memory
from mrlink.pipelines.options import Options
from mrlink.pipelines.outputs import Destination
from mrlink.pipelines.progress import counted
from mrlink.pipelines.runners.cluster import Cluster
from mrlink.pipelines.runners.shipping import LIBRARIES, unmet_requirements
from mrlink.pipelines.sizing import container_megabytes

_PROBES = 4
_ACCOUNTS = 50


def run(chain: Chain, _: None) -> None:
    if not isinstance(chain.runner, Cluster):
        raise InputError("check tries a cluster; pass -r hadoop or -r emr")
    check = _Check(chain, chain.runner)
    check.report("work folder", check.work_folder)
    check.report("output", check.output, needs=["work folder"])
    check.report("containers", check.containers, needs=["work folder"])
    check.report("nodes", check.nodes, needs=["work folder"])
    check.report("Python", check.python, needs=["nodes"])
    check.report("libraries", check.libraries, needs=["Python"])
    check.report("permissions", check.permissions, needs=["Python"])
    check.report("a whole run", check.whole_run, needs=["libraries", "permissions"])
    if check.wrong:
        raise RunError(f"the check found {counted(len(check.wrong), 'thing')} wrong: {', '.join(check.wrong)}")


class _Check:
    """Each method says what it proved, or raises what is wrong, with the remedy."""

    def __init__(self, chain: Chain, runner: Cluster) -> None:
        self.chain, self.runner = chain, runner
        self.proved: list[str] = []
        self.wrong: list[str] = []
        self.printed: list[str] = []  # by the probes
        self.found: list[dict[str, Any]] = []

    def report(self, name: str, prove: Callable[[], str | None], needs: list[str] | None = None) -> None:
        if lacking := [each for each in needs or () if each not in self.proved]:
            verdict, text = "not tried", f"it needs the {lacking[0]}"
        else:
            try:
                proof = prove()
                verdict, text = ("ok", proof) if proof else ("not tried", "give -o URI to try it")
                self.proved.append(name)
            except Exception as error:  # boto3 has many
                verdict, text = "WRONG", str(explain(error))
                self.wrong.append(name)
        print(f"{verdict:>9}  {name}: {printable(text)}", flush=True)

    def _small_folder(self) -> str:
        local, uri = self.runner.new_folder()
        Path(local, "part-00000").write_text("check\n")
        self.chain.files.put(local, uri)
        return uri

    def work_folder(self) -> str:
        if self.chain.files.read_all(f"{self._small_folder()}/part-") != "check\n":
            raise RunError(f"a file written to {self.chain.root} did not come back; choose another --work-dir")
        return f"wrote to {self.chain.root}, and read it back"

    def output(self) -> str | None:
        """The output itself is left alone, as its _SUCCESS could set off whatever waits for it."""
        if not (output := self.chain.options.output):
            return None
        place = Destination(self.chain, output).path
        if place and is_uri(place):
            draft = self.chain.files.draft_for(place)
            try:
                self.chain.files.move_folder(self._small_folder(), draft)
            except Exception as error:
                raise RunError(
                    f"cannot write to {output}: {explain(error)}; get the right to, or choose another -o"
                ) from error
            self.chain.files.remove(draft)
        return f"{output} is free, and results can be delivered there"

    def _probe(self, memory: Memory) -> None:
        """The probe takes the place of a job's Python, so that it can tell of a Python that cannot run any job."""
        command = shlex.join([*self.runner.task_python, "-m", probe.__name__, *LIBRARIES])
        Path(script := self.chain.scratch_path()).write_text(f"cat >/dev/null\n{command} 2>&1 || true\n")
        tasks = self.chain.options.tasks or _PROBES
        launch = Launch(StartMatrix, ["look at the nodes"], {}, mappers=tasks, memory=memory, wrapper="sh probe")
        feed = Feed(uuid.uuid4().hex, [["probe"]] * tasks)
        job = self.chain.job(launch, feed, probe=self.chain.side_file(lambda path: Path(script).rename(path)))
        self.printed = self.chain.files.read_all(f"{job.folder}/part-").splitlines()

    def containers(self) -> str:
        largest, cores = self.runner.containers.largest, self.runner.containers.cores
        self.chain.progress.say(f"If YARN never starts a container of {largest} MB, lower mrlink.node.memory.mb.")
        self._probe(Memory(heap=max(largest - container_megabytes(Memory(), 0), 0) * 2**20 - cores, per_thread=1))
        return f"YARN granted the largest that a run asks for: {largest} MB and {counted(cores, 'core')}"

    def nodes(self) -> str:
        if not self.printed:
            self._probe(Memory())
        self.found = [json.loads(line) for line in self.printed if line.startswith('{"host"')]
        return "they run tasks" + f"; these ran the check: {self._hosts(self.found)}" * bool(self.found)

    @staticmethod
    def _hosts(found: list[dict[str, Any]]) -> str:
        return ", ".join(sorted({each["host"] for each in found}))

    def python(self) -> str:
        python = shlex.join(self.runner.task_python)
        remedy = "set python_bin in mrjob.conf to a Python 3.11 or later that every node has"
        if len(self.found) < (self.chain.options.tasks or _PROBES):
            said = [line.strip() for line in self.printed if not line.startswith('{"host"')]
            raise RunError(f"{python} did not run on every node ({(said or ['it said nothing'])[-1]}); {remedy}")
        versions = ", ".join(sorted({".".join(map(str, each["python"])) for each in self.found}))
        if old := [each for each in self.found if each["python"] < [3, 11]]:
            raise RunError(f"{python} is too old on {self._hosts(old)} ({versions}); {remedy}")
        return f"{python} is {versions}, and keeps compiled kernels in {self.found[0]['cache']}"

    def libraries(self) -> str:
        faults = [(each, [*each["missing"].values(), *unmet_requirements(each["libraries"])]) for each in self.found]
        if faulty := [each for each, wrong in faults if wrong]:
            what = "; ".join(dict.fromkeys(text for _, wrong in faults for text in wrong))
            raise RunError(
                f"on {self._hosts(faulty)}: {what}. Install mrlink there, or ship its libraries with `mrlink pack`"
            )
        return ", ".join(
            sorted({f"{name} {version}" for each in self.found for name, version in each["libraries"].items()})
        )

    def permissions(self) -> str:
        if failed := [each for each in self.found if each["unwritable"]]:
            raise RunError(
                f"tasks on {self._hosts(failed)} cannot write to the work folder ({failed[0]['unwritable']}); "
                "the nodes need a `hadoop` command, and the right to write there"
            )
        return "tasks can write to the work folder"

    def whole_run(self) -> str:
        """New ids each time, so that no stored work can stand in for the run."""
        chain, name = self.chain, uuid.uuid4().hex
        pairs = [(u, (u * step + 1) % _ACCOUNTS) for u in range(_ACCOUNTS) for step in (1, 3, 7)]
        Path(edges := chain.scratch_path()).write_text("".join(f"{name}-{u}\t{name}-{v}\n" for u, v in pairs))
        chain.options = dataclasses.replace(chain.options, output=None)
        found = predict.run(chain, edges)
        for job in chain.touched.values():
            job.reusable = False
        with open_chain(Options.of("predict", {"conf_path": chain.options.conf_path})) as here:
            if found != predict.run(here, edges):
                raise RunError(
                    "the cluster's suggestions differ from this machine's; give the nodes the same libraries"
                )
        chain.progress.summary.clear()
        return f"{counted(len(found), 'suggestion')} for a tiny graph, the same as on this machine"
