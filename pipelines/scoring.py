"""The sizes and settings of the jobs that work on a prepared graph. plan.py lists them."""

from typing import Any, NamedTuple

from mrlink.mr_jobs.graph.schema import ITEM_ENDS, GraphSummary, MatrixName, stored_as
from mrlink.mr_jobs.ppr_join import IN_ONE_GO, Part
from mrlink.mr_jobs.scores.families.walks import multiplied
from mrlink.mr_jobs.scores.hubs import vectors_name
from mrlink.mr_jobs.scores.partial_sums import proposals
from mrlink.mr_jobs.scores.registry import methods_of
from mrlink.mr_jobs.scores.settings import Scoring
from mrlink.mr_jobs.scores.work import mean_work
from mrlink.mr_jobs.start_matrix import Started
from mrlink.pipelines import sizing
from mrlink.pipelines.chain import Chain, Job, Side, Stage, fingerprint
from mrlink.pipelines.feeding import Reading
from mrlink.pipelines.inputs import InputFile
from mrlink.pipelines.launch import Feed, Launch, Memory

_STORED_ENTRIES = 8e6  # a larger matrix costs more to write and read again than to compute
_STORED_GROWTH = 4  # times the size of the graph
_MAX_SEPARATE_STEPS = 4
_ENTRY_BYTES = 12  # a node and its score
_POOLED = 10  # nodes that are summed in full, for each that is listed
_PAIRS_GROWTH = 4  # bytes of memory for each byte of its file


class Prepared(NamedTuple):
    files: dict[str, Side]  # the "graph", any panels, and any "spectrum"
    summary: GraphSummary


class Pass:
    """One pass over a set of sources with a set of methods."""

    def __init__(
        self, chain: Chain, graph: Prepared, scoring: Scoring, choice: dict[str, Any] | None = None,
        source_count: int | None = None, **side: Side | None,
    ) -> None:  # fmt: skip
        """`choice` has further settings of the start matrix, which say whom the pass is for."""
        self.chain, self.graph, self.scoring, self.choice = chain, graph.summary, scoring, choice or {}
        self.methods = methods_of(scoring)
        self.side: dict[str, Any] = {**graph.files, **side}
        nodes = self.graph.nodes
        self.fraction = min(source_count or nodes, self.choice.get("sample") or nodes, self.all_sources) / max(nodes, 1)
        self.memory = sizing.scoring_memory(self.graph, self.methods, scoring)
        each = mean_work(self.graph, self.methods, scoring, self.choice.get("whole_rows", False))
        self.expected_work = self.fraction * nodes * each
        self.panels = self.graph.panels
        self.tasks = chain.runner.tasks(self.expected_work / self.panels, sizing.WORK_PER_MAPPER)  # for each panel
        self._own_bytes = 0.0  # of the sources' links, where blocks carry them
        self._vectors: dict[str, Side] = {}
        self._left_to_next: list[str] = []  # the titles of stages whose work the next one does

    @property
    def all_sources(self) -> int:
        """The nodes that can be."""
        items = self.graph.items
        return items if items and "source" in ITEM_ENDS[self.scoring.via] else self.graph.nodes - items

    def start_matrix(self, stage: Stage, _: None) -> Job[Started]:
        settings = vars(self.scoring) | self.choice | {"block_rows": self.chain.options.block_rows}
        if self.panels > 1:
            settings["listing"] = "neighbours"  # the blocks will carry those rows
        feed = Feed(fingerprint(self.tasks), [[f"{task}/{self.tasks}"] for task in range(self.tasks)])
        launch = Launch(
            stage.job, [stage.title], settings, mappers=self.tasks, memory=Memory(heap=100 * self.graph.nodes)
        )
        side: dict[str, Any] = {name: self.side.get(name) for name in ("graph", "sources", "unnamed")}
        if self.choice.get("tries_out"):
            launch.memory, side = self.memory, self.side
        self.start: Job[Started] = self.chain.job(launch, feed, **side)
        # Before long work it runs alone, because its count of that work is worth waiting for.
        is_short = self.expected_work < sizing.WORK_PER_MAPPER and not self.choice.get("tries_out")
        self.start.joins_next = self.chain.merges and is_short and self.panels == 1
        return self.start

    def source_rows(self, stage: Stage, start: Job[Started]) -> Job[Any] | None:
        if self.panels == 1:
            return None
        options, graph = self.chain.options, self.graph
        names: set[MatrixName] = {"out", *(name for each in self.methods for name in each.own_matrices(self.scoring))}
        if options.explain:
            names |= {"in", "neighbours", "reposted"}
        if judged_by := self.choice.get("having"):
            names |= {"neighbours", judged_by}
        stored = sorted({stored_as(name, graph.directed) for name in names})
        entries = sum(max(graph.matrix_bytes.get(name, 0) - sizing.ROW_BYTES * graph.nodes, 0) for name in stored)
        self._own_bytes = self.fraction * (entries * self.panels + 8 * graph.nodes * len(stored))
        job = self._by_panel(stage, start)
        job.launch.settings = {"matrices": stored}
        return job

    def hub_vectors(self, stage: Stage, blocks: Job[Any]) -> None:
        """It stands beside the chain: the joins get its files."""
        if self.panels == 1 or not any(walk.has_hubs(self.scoring) for walk in multiplied(self.methods)):
            return
        feed = Feed(fingerprint(self.panels), [[str(panel)] for panel in range(self.panels)])
        launch = Launch(stage.job, [stage.title], vars(self.scoring), lambda: self.panels, self.panels)
        launch.memory = self.memory
        job = self.chain.job(launch, feed, **self.side)
        job.after, self._vectors = blocks, {vectors_name(panel): job for panel in range(self.panels)}

    def joins(self, stage: Stage, blocks: Job[Any]) -> Job[Any] | None:
        if self.panels == 1 or not (walks := multiplied(self.methods)):
            return None
        name, last = " and ".join(walk.title for walk in walks) + f" {stage.title}", self.scoring.iterations
        first, reached = max(last - IN_ONE_GO + 1, min(last, 2)), self.graph.paths["any"] / max(self.graph.nodes, 1)
        parts: list[tuple[Part, str, float]] = []  # each with the entries that it shuffles for a source and a walk
        for step in range(2, first):
            parts.append(("multiply", str(step), min(reached, self.graph.nodes)))
            reached *= self.graph.paths["three hops"] / max(self.graph.paths["any"], 1)
        steps = f"{first} to {last}" if first < last else str(last)
        proposed = self.panels * proposals(self._listed, self.panels)
        pooled = self.panels * min(proposed, _POOLED * self._listed)
        parts += [("propose", f"{steps}, proposals", proposed), ("complete", f"{steps}, sums", pooled)]
        if not self.scoring.ranks_all_pairs:  # else no list is cut short, and one round settles all
            parts += [(part, f"{title} of the second round", pooled) for part, title, _ in parts[-2:]]
        for part, title, entries in parts:
            blocks = self._by_panel(stage._replace(title=f"{name} {title}"), blocks, entries * len(walks), part=part)
            blocks.side |= self._vectors
        return blocks

    def merge_panels(self, stage: Stage, blocks: Job[Any]) -> Job[Any] | None:
        return (
            self._by_panel(stage, blocks, self.panels * self._listed * len(self.methods)) if self.panels > 1 else None
        )

    @property
    def _listed(self) -> int:
        """For each source and method. What a threshold lets through is not known, so it counts as the default K."""
        return min(self.scoring.top_k, self.graph.nodes)

    def _by_panel(self, stage: Stage, blocks: Job[Any], entries: float = 0, **settings: Any) -> Job[Any]:
        """A job whose reducers join the panels' shares of each block: its own links, and these entries for a source."""
        job = self.score_blocks(stage, blocks, **settings)
        job.launch.reducers = self.tasks
        job.launch.shuffled = self._own_bytes + self.fraction * self.graph.nodes * entries * _ENTRY_BYTES
        return job

    def multiplies(self, stage: Stage, start: Job[Started]) -> Job[Any] | None:
        if self.panels > 1 or not (walks := multiplied(self.methods)):
            return None
        name, merged, titles = " and ".join(walk.title for walk in walks), self._multiplies_in_each_step(), []
        for step, count in enumerate(merged):
            first = 1 + sum(merged[:step])
            last = f" to {first + count - 1}" + ", merged" * (not self.chain.merges)
            titles.append(f"{name} {stage.title} {first}" + last * (count > 1))
        if self.chain.merges:  # the next mappers work out whichever lists their blocks lack
            self._left_to_next = titles
            return None
        job = self.score_blocks(stage, start, merged=merged)
        job.launch.titles = titles
        return job

    def _multiplies_in_each_step(self) -> list[int]:
        """A matrix is stored between two steps only while it is small."""
        iterations, graph = self.scoring.iterations, self.graph
        if self.chain.options.no_merge_steps:
            return [1] * iterations
        if self.chain.merges:
            return [iterations]
        entries = [graph.entries + graph.nodes, graph.paths["any"], graph.paths["three hops"]]
        limit, stored = min(_STORED_GROWTH * entries[0], _STORED_ENTRIES), 0
        while (
            stored < min(iterations, _MAX_SEPARATE_STEPS) - 1
            and min(entries[stored], graph.nodes**2) * self.fraction <= limit
        ):
            stored += 1
        return [1] * stored + [iterations - stored]

    def write_lists(self, stage: Stage, blocks: Job[Any], **writing: Any) -> Job[Any]:
        job, rows = (
            self.score_blocks(stage, blocks, **writing),
            self.fraction * self.graph.nodes * self.scoring.top_k * len(self.methods),
        )
        job.launch.reducers = self.chain.runner.tasks(rows, sizing.ROWS_PER_REDUCER)
        job.launch.shuffled = rows * self.panels * _ENTRY_BYTES
        return job

    def score_blocks(self, stage: Stage, blocks: Job[Any], **settings: Any) -> Job[Any]:
        """A job whose mappers score the blocks of sources, with at most one reducer unless the caller asks for more."""
        title, self._left_to_next = ", ".join([*self._left_to_next, stage.title]), []
        launch = Launch(stage.job, [title], vars(self.scoring) | settings, self._work, self.tasks, memory=self.memory)
        launch.panels, launch.mappers = self.panels, self.tasks * self.panels
        return self.chain.job(launch, blocks, discard_source=blocks is not self.start, **self.side)

    def _work(self) -> float:
        return self.start.finish().work * self.panels

    def list_links(self, stage: Stage, start: Job[Started], matrix: MatrixName, **writing: Any) -> Job[Any]:
        reducers = self.chain.runner.tasks(self.graph.links, sizing.ROWS_PER_REDUCER)
        launch = Launch(
            stage.job, [stage.title], writing | {"matrix": matrix}, self._work, self.tasks, reducers, self.memory
        )
        return self.chain.job(launch, start, graph=self.side["graph"])

    def score_pairs(self, stage: Stage, _: None, files: list[InputFile], **writing: Any) -> Job[Any]:
        reading = Reading(self.chain, files, sizing.BYTES_PER_MAPPER / max(each.pair_slowdown for each in self.methods))
        launch = reading.launch(stage, vars(self.scoring) | writing, reading.mappers, self.memory)
        return self.chain.job(launch, reading.feed, **self.side)

    def compare_pairs(self, stage: Stage, _: None, files: list[InputFile]) -> Job[Any]:
        job = self.score_pairs(stage, None, files)
        job.launch.reducers = 1
        return job

    def read_pairs(self, stage: Stage, _: None, files: list[InputFile], **settings: Any) -> Job[Any]:
        """Into a matrix beside the graph."""
        reading = Reading(self.chain, files, sizing.BYTES_PER_MAPPER)
        as_matrix = 8 * self.graph.nodes + _PAIRS_GROWTH * reading.size
        memory = Memory(self.graph.matrix_bytes["names"] + 4 * self.graph.nodes, 2 * as_matrix, sizing.BLOCK_BYTES)
        self.memory.mapped += as_matrix / 2
        return self.chain.job(reading.launch(stage, settings, 1, memory), reading.feed, graph=self.side["graph"])
