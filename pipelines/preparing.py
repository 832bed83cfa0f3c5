"""The sizes and settings of the jobs that lead from files to a graph. plan.py lists them."""

import dataclasses
from typing import Any

from mrlink.mr_jobs.core.lazy import lazy
from mrlink.mr_jobs.graph.schema import GraphSummary, ReadSummary
from mrlink.mr_jobs.number_nodes import MAPPER_IDS
from mrlink.mr_jobs.symmetrize import most_entries_in_hand
from mrlink.pipelines import sizing
from mrlink.pipelines.chain import Job, Side, Stage
from mrlink.pipelines.dataset import Dataset
from mrlink.pipelines.feeding import Reading
from mrlink.pipelines.id_lists import read_ids
from mrlink.pipelines.launch import Launch, Memory
from mrlink.pipelines.panels import choose

_DICTIONARY_BYTES = 150  # for each id, while it is built and sorted
_TABLE_BYTES = 56  # for each id, at most: its key and its slots, which are written through a mapping
_PACKED_BYTES = 6
_ENTRY_BYTES = 48  # while entries are sorted, with the batch that waits for the thread


@dataclasses.dataclass
class Preparing:
    dataset: Dataset
    splits: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    for_training: bool = False  # any --test files stay out

    def read(self, stage: Stage, _: None) -> Job[ReadSummary]:
        """The one job that runs while the chain is laid out, as its counts size all the others."""
        dataset, chain = self.dataset, self.dataset.chain
        if not dataset.reading_job:
            if dataset.stored:
                dataset.stored.check_lines()
            reading = Reading(chain, dataset.files, sizing.BYTES_PER_MAPPER)
            # Before reading, the number of ids can only be guessed: one for each 50 bytes of input, up to 40 million.
            ids = min(reading.size / 50, 40e6) * (not chain.runner.on_this_machine)
            heap = max(min(ids, MAPPER_IDS) * _DICTIONARY_BYTES, ids * _TABLE_BYTES)
            spare = chain.runner.largest_task - chain.runner.task_bytes(Memory(per_thread=sizing.BLOCK_BYTES), 1)
            heap = max(min(heap, spare), 0)  # a guess is no reason to refuse
            reducers = 1 if chain.runner.on_this_machine else reading.mappers
            launch = reading.launch(stage, {}, reducers, Memory(heap=heap, per_thread=sizing.BLOCK_BYTES))
            removed, _count = read_ids(chain, dataset.remove)
            dataset.reading_job = chain.job(launch, reading.feed, reusable=True, removed=removed)
            dataset.accept(dataset.reading_job.finish())
        return dataset.reading_job

    def _expected(self, panels: int) -> GraphSummary:
        dataset, read = self.dataset, self.dataset.read
        assert read
        directed = read.declares_direction if dataset.directed is None else dataset.directed
        return sizing.expected_graph(read, directed, dataset.chain.options.weighted, panels)

    @lazy
    def panels(self) -> int:
        """Once the files are read. Later splits of them, and the scores that are listed by default, follow this."""
        chain = self.dataset.chain
        chain.options.panels = choose(chain, self._expected)
        return chain.options.panels

    def symmetrize(self, stage: Stage, nodes: Job[ReadSummary]) -> Job[Any]:
        dataset, options, read = self.dataset, self.dataset.chain.options, nodes.finish()
        settings: dict[str, Any] = {"directed": dataset.directed, "weighted": options.weighted, "splits": self.splits}
        settings |= {"carry_weights": options.command == "split", "for_training": self.for_training}
        settings |= {"since": dataset.window.since, "until": dataset.window.until}
        lines = sum(read.lines.values())
        tasks = dataset.chain.runner.tasks(lines, sizing.LINKS_PER_REDUCER)
        in_hand = most_entries_in_hand(2 * lines, tasks) * _ENTRY_BYTES * (1 + (options.weighted or read.is_timed()))
        memory = Memory(read.ids * 16, read.ids * 24, max(in_hand, sizing.BLOCK_BYTES))
        launch = Launch(stage.job, [stage.title], settings, lambda: lines, nodes.launch.reducers, tasks, memory)
        launch.shuffled = 2 * lines * (_PACKED_BYTES + 8 * (options.weighted + read.is_timed()))
        may_be_mutual = dataset.directed is None and read.declares_direction  # it would then be read as undirected
        launch.is_last_reader = not (
            options.work_dir or options.command == "prepare" or options.trains or options.repeats > 1 or may_be_mutual
        )
        job = dataset.chain.job(launch, nodes, nodes=nodes)
        job.joins_next = self.panels == tasks == 1 and dataset.chain.merges  # its one reducer can write the graph
        self._rows = job
        return job

    def degree_order(self, stage: Stage, rows: Job[Any]) -> Job[Any] | None:
        if self.panels == 1:
            return None  # its one writer does that
        chain, ids, job = self.dataset.chain, self._expected(1), None
        memory = Memory(ids.matrix_bytes["names"], ids.nodes * sizing.NUMBERING_BYTES, sizing.BLOCK_BYTES)
        for title in [f"find the nodes above {chain.options.max_degree}"] * bool(chain.options.max_degree) + [
            stage.title
        ]:
            settings = {"max_degree": chain.options.max_degree}
            launch = Launch(stage.job, [title], settings, mappers=rows.launch.reducers, memory=memory)
            launch.shuffled = 8 * ids.nodes * (len(ids.matrix_bytes) - 1)
            reusable = title == stage.title and not self.splits
            job = chain.job(launch, rows, reusable, nodes=self.dataset.reading_job, look=job)
        return job

    def row_normalize(self, stage: Stage, before: Job[Any]) -> Job[Any]:
        chain, rows, graph = self.dataset.chain, self._rows, self._expected(self.panels)
        settings = {"max_degree": chain.options.max_degree, "panels": self.panels}
        memory = sizing.writing_memory(graph, rows.launch.memory.per_thread)
        launch = Launch(stage.job, [stage.title], settings, mappers=rows.launch.reducers, memory=memory)
        launch.reducers, launch.is_last_reader = self.panels, not chain.options.work_dir
        launch.shuffled = sum(size for name, size in self._expected(1).matrix_bytes.items() if name != "names")
        side: dict[str, Any] = {"nodes": self.dataset.reading_job} if before is rows else {"graph": before}
        return chain.job(launch, rows, reusable=not self.splits, discard_source=True, **side)

    def store(
        self, stage: Stage, nodes: Job[ReadSummary], files: dict[str, Side], panels: int, columns: dict[str, list[str]]
    ) -> Job[Any]:
        lines, memory = (
            sum(nodes.finish().lines.values()),
            Memory(nodes.finish().dictionary_bytes, 0, sizing.BLOCK_BYTES),
        )
        launch = Launch(
            stage.job,
            [stage.title],
            {"columns": columns, "panels": panels},
            lambda: lines,
            nodes.launch.reducers,
            memory=memory,
        )
        launch.is_last_reader = not (self.dataset.chain.options.work_dir or self.dataset.stored)
        side: dict[str, Any] = files | {"nodes": nodes}
        return self.dataset.chain.job(launch, nodes, **side)
