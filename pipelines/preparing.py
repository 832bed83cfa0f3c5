"""The sizes and settings of the jobs that lead from files to a graph. plan.py lists them."""

import dataclasses
from typing import Any

from mrlink.mr_jobs.graph.schema import ReadSummary
from mrlink.mr_jobs.symmetrize import most_entries_in_hand
from mrlink.pipelines import sizing
from mrlink.pipelines.chain import Job, Side, Stage
from mrlink.pipelines.dataset import Dataset
from mrlink.pipelines.feeding import Reading
from mrlink.pipelines.launch import Launch, Memory

_DICTIONARY_BYTES = 150  # for each id, while it is built and sorted
_NUMBERING_BYTES = 100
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
            heap = min(reading.size / 50, 40e6) * _DICTIONARY_BYTES * (not chain.runner.on_this_machine)
            reducers = 1 if chain.runner.on_this_machine else reading.mappers
            launch = reading.launch(stage, {}, reducers, Memory(heap=heap, per_thread=sizing.BLOCK_BYTES))
            dataset.reading_job = chain.job(launch, reading.feed, reusable=True)
            dataset.accept(dataset.reading_job.finish())
        return dataset.reading_job

    def symmetrize(self, stage: Stage, nodes: Job[ReadSummary]) -> Job[Any]:
        dataset, options, read = self.dataset, self.dataset.chain.options, nodes.finish()
        settings: dict[str, Any] = {"directed": dataset.directed, "weighted": options.weighted, "splits": self.splits}
        settings |= {"carry_weights": options.command == "split", "ignore_test_files": self.for_training}
        settings |= {"since": dataset.window.since, "until": dataset.window.until}
        lines = sum(read.lines.values())
        tasks = dataset.chain.runner.tasks(lines, sizing.LINKS_PER_REDUCER)
        in_hand = most_entries_in_hand(2 * lines, tasks) * _ENTRY_BYTES * (1 + (options.weighted or read.is_timed()))
        memory = Memory(read.ids * 16, read.ids * 24, max(in_hand, sizing.BLOCK_BYTES))
        launch = Launch(stage.job, [stage.title], settings, lambda: lines, nodes.launch.reducers, tasks, memory)
        may_be_mutual = dataset.directed is None and read.declares_direction  # it would then be read as undirected
        launch.is_last_reader = not (
            options.work_dir or options.command == "prepare" or options.trains or options.repeats > 1 or may_be_mutual
        )
        job = dataset.chain.job(launch, nodes, nodes=nodes)
        job.joins_next = dataset.chain.merges and tasks == 1  # its one reducer can go on to write the graph
        return job

    def row_normalize(self, stage: Stage, rows: Job[Any]) -> Job[Any]:
        dataset, options, read = self.dataset, self.dataset.chain.options, self.dataset.read
        assert read
        directed = read.declares_direction if dataset.directed is None else dataset.directed
        # The graph is written through a mapping, whose pages a container is charged for.
        per_line = (8 + 16 * (options.weighted or read.is_timed())) * (1 + directed)
        written = read.dictionary_bytes + sum(read.lines.values()) * per_line
        memory = Memory(written, read.ids * _NUMBERING_BYTES, rows.launch.memory.per_thread)
        launch = Launch(
            stage.job, [stage.title], {"max_degree": options.max_degree}, mappers=rows.launch.reducers, memory=memory
        )
        return dataset.chain.job(launch, rows, reusable=not self.splits, discard_source=True, nodes=dataset.reading_job)

    def store(self, stage: Stage, nodes: Job[ReadSummary], graph: Side, columns: dict[str, list[str]]) -> Job[Any]:
        lines, memory = (
            sum(nodes.finish().lines.values()),
            Memory(nodes.finish().dictionary_bytes, 0, sizing.BLOCK_BYTES),
        )
        launch = Launch(
            stage.job, [stage.title], {"columns": columns}, lambda: lines, nodes.launch.reducers, memory=memory
        )
        return self.dataset.chain.job(launch, nodes, graph=graph, nodes=nodes)
