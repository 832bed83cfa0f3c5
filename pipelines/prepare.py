"""The first half of every command: from files to the prepared graph, by number nodes, symmetrize and row-normalize."""

import dataclasses
from typing import Any

import numpy as np

from mrlink.mr_jobs.core.lazy import lazy
from mrlink.mr_jobs.formats.dialect import Dialect
from mrlink.mr_jobs.number_nodes import NumberNodes
from mrlink.mr_jobs.row_normalize import RowNormalize
from mrlink.mr_jobs.symmetrize import Symmetrize
from mrlink.pipelines import sizing
from mrlink.pipelines.chain import Chain, Job
from mrlink.pipelines.doubts import check_reading, check_roles
from mrlink.pipelines.feeding import Reading
from mrlink.pipelines.inputs import InputFile, describe, open_inputs
from mrlink.pipelines.progress import counted
from mrlink.pipelines.runners.base import Launch, Memory
from mrlink.pipelines.window import Window

_DICTIONARY_BYTES = 150  # for each id, while it is built and sorted
_NUMBERING_BYTES = 100


@dataclasses.dataclass
class Prepared:
    job: Job

    @property
    def counts(self) -> dict[str, Any]:
        return self.job.summary

    @property
    def facts(self) -> dict[str, Any]:
        return self.job.summary["facts"]

    @property
    def directed(self) -> bool:
        return bool(self.facts["directed"])


class Dataset:
    """All the files of a run. They are read once, however many splits of them are prepared."""

    def __init__(self, chain: Chain, edges: Any, wanted: tuple[str, ...] = ()) -> None:
        options = chain.options
        self.chain = chain
        self.window = Window(options)
        self.directed = options.directed  # None: as the input declares
        needed = (("weight",) if options.weighted else ()) + (("time",) if self.window.before is not None else ())
        self.links = open_inputs(chain, edges, "links", wanted, needed)
        self.files = list(self.links)
        if options.reposts is not None:
            needed = ("time",) if self.window.given else ()
            self.files += open_inputs(chain, options.reposts, "reposts", ("weight", *wanted), needed)
        for role in ("test", "negatives", "exclude"):
            self.files += self.side_files(getattr(options, role), role)
        self.sources = self.side_files(options.sources, "ids")
        self.targets = self.side_files(options.targets, "ids")
        self.pairs = self.side_files(options.pairs, "pairs")
        check_roles(self.links, self.files[len(self.links) :] + self.sources + self.targets + self.pairs)
        if options.fill:  # accounts without any link get popular ones too
            self.files += self.sources

    def side_files(self, given: Any, role: str) -> list[InputFile]:
        return [] if given is None else open_inputs(self.chain, given, role, like=self.links[0].dialect)

    @property
    def paths(self) -> list[str]:
        files = self.files + self.sources + self.targets + self.pairs
        return [file.entry.path for file in files] + [self.chain.options.model or ""]

    @lazy
    def numbered(self) -> Job:
        chain = self.chain
        reading = Reading(chain, self.files, sizing.BYTES_PER_MAPPER)
        # Before reading, the number of ids can only be guessed: one for each 50 bytes of input, up to 40 million.
        memory = Memory(
            heap=min(reading.size / 50, 40e6) * _DICTIONARY_BYTES * (not chain.runner.on_this_machine),
            per_thread=sizing.BLOCK_BYTES,
        )
        reducers = 1 if chain.runner.on_this_machine else reading.mappers
        launch = Launch(
            NumberNodes, ["read and number nodes"], reading.settings, reading.size, reading.mappers, reducers, memory
        )
        job = chain.job(launch, reading.feed, reusable=True)
        groups = job.summary.get("reading", {}).get("groups", [])
        describe(
            chain,
            self.files + self.sources + self.targets + self.pairs,
            [Dialect(**each["dialect"]) for each in groups],
        )
        if groups:
            check_reading(self.files, job.summary["reading"])
        if not job.summary.get("links lines"):
            remedy = "two ids on each line" + " and a label that says yes" * ("labelled rows" in job.summary)
            raise self.links[0].dialect.error(f"it holds no links; give a file with {remedy}")
        if self.window.before is not None and job.summary.get("links with time", 0) < job.summary["links lines"]:
            raise self.links[0].dialect.error("--before needs a time for every link; give a file with a time column")
        self.window.check_one_scale(
            {each["dialect"]["name"]: each["time scales"] for each in groups if each["time scales"]}
        )
        return job

    @property
    def integer_type(self) -> str | None:
        """The Arrow type of all ids, if the links came with integers that have one."""
        return self.numbered.summary["reading"]["integer type"]

    @property
    def id_type(self) -> Any:
        """The type for the ids of a table in memory."""
        import pyarrow as pa

        return self.links[0].id_type or (self.integer_type and pa.type_for_alias(self.integer_type))

    @property
    def timed(self) -> bool:
        return bool(self.numbered.summary.get("links with time", 0) >= self.numbered.summary["links lines"])

    def time_span(self, graph: Prepared) -> str:
        """For a --before that leaves one side empty: numbers may have been meant as something other than Unix time."""
        times = graph.facts.get("time percentiles")
        if self.window.before is None or not times:
            return ""
        first, last = (np.datetime64(int(times[at]), "s") for at in (0, -1))
        return f" (the links' times were read as running from about {first} to {last})"

    def own_split(self, repeat: int = 0) -> list[dict[str, Any]]:
        """The split that the options ask for, if any."""
        options = self.chain.options
        if options.holdout is not None:
            return [{"holdout": options.holdout, "seed": options.seed + repeat}]
        return [] if self.window.before is None else [{"before": self.window.before}]

    def prepare(self, splits: list[dict[str, Any]] | None = None, for_training: bool = False) -> Prepared:
        chain, options, nodes = self.chain, self.chain.options, self.numbered
        lines = sum(count for name, count in nodes.summary.items() if name.endswith(" lines"))
        tasks = chain.runner.tasks(lines, sizing.LINKS_PER_REDUCER)
        settings: dict[str, Any] = {"directed": self.directed, "weighted": options.weighted, "splits": splits or []}
        settings |= {"since": self.window.since, "until": self.window.until, "ignore_test_files": for_training}
        dictionary = nodes.summary["dictionary bytes"]
        memory = Memory(dictionary, nodes.summary["ids"] * 24, sizing.BLOCK_BYTES + lines / 256 * 80)
        launch = Launch(
            Symmetrize, ["symmetrize"], settings, lines, nodes.launch.reducers, tasks, memory, reports=False
        )
        rows = chain.job(launch, nodes, nodes=nodes)
        settings = {"max_degree": options.max_degree}
        directed = bool(nodes.summary["declares direction"]) if self.directed is None else self.directed
        # The graph is written through a mapping, whose pages a container is charged for.
        written = dictionary + lines * (8 + 16 * (options.weighted or self.timed)) * (1 + directed)
        memory = Memory(written, nodes.summary["ids"] * _NUMBERING_BYTES, memory.per_thread)
        launch = Launch(RowNormalize, ["row-normalize"], settings, mappers=tasks, memory=memory)
        graph = Prepared(chain.job(launch, rows, reusable=not splits, discard_source=True, nodes=nodes))
        if for_training:
            return graph
        if self.directed is None and graph.directed and not graph.counts["ranges with one-way links"]:
            # A split of such a graph as a directed one would leave each hidden link's reverse in training.
            chain.progress.note(
                "input", "it declares a direction, but every link is mutual, so it is read as undirected"
            )
            self.directed = False
            return self.prepare(splits)
        self._check(graph)
        return graph

    def _check(self, graph: Prepared) -> None:
        counts = graph.counts
        if self.chain.options.reposts is not None:
            log = next(file.dialect for file in self.files if file.dialect.role == "reposts")
            if not counts.get("repost pairs"):
                raise log.error(
                    "no repost is left, apart from self-reposts and those outside the time window; "
                    "check --since and --until"
                )
            if not counts["reposting nodes with links"]:
                hint = " (--tweet-ids chooses between numbers and handles)" if log.format == "tweets" else ""
                raise log.error(f"the reposts share no id with the graph; use the same kind of id in both{hint}")

    def summarize(self, graph: Prepared) -> None:
        note, options, counts, read = self.chain.progress.note, self.chain.options, graph.counts, self.numbered.summary
        kind = "directed" if graph.directed else "undirected"
        if graph.directed and not options.directed:
            kind += ", as the input declares"
        if options.weighted:
            kind += ", weighted"
        note("graph", f"{counted(counts['known nodes'], 'node')}, {counted(counts['links'], 'link')}, {kind}")
        repeats = counts["links read"] - counts["links"]
        note("dropped", f"{counted(counts['links loops'], 'self-loop')}, {counted(repeats, 'repeat')}")
        if options.max_degree is not None:
            note("dropped", f"{counted(counts['removed'], 'node')} removed by --max-degree {options.max_degree}")
        if labelled := read.get("labelled rows"):
            note("dropped", f"{counted(labelled, 'row')} as their label says")
        if read.get("skipped lines"):
            note("dropped", f"{counted(read['skipped lines'], 'bad line')} skipped")
        if options.reposts is not None:
            dropped = [counted(counts.get("reposts loops", 0), "self-repost")]
            if outside := counts.get("reposts outside the window"):
                dropped.append(f"{outside:,} outside the window")
            if lost := read.get("authorless reposts"):
                dropped.append(f"{lost:,} whose author the file does not name")
            only = counts["reposting nodes"] - counts["reposting nodes with links"]
            note(
                "reposts",
                f"{counted(counts['repost pairs'], 'pair')}, {counted(only, 'account')} known only from them; "
                f"dropped {', '.join(dropped)}",
            )
        if "test read" in counts:
            tested, old = counts.get("test links", 0), counts["test in training"]
            note(
                "test",
                f"{counted(tested, 'link')}; dropped {old:,} already in training and "
                f"{counted(counts['test read'] - tested - old, 'repeat')}",
            )
