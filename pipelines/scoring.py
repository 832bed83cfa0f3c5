"""The second half: start matrix, PPR multiplies, and a last job over the blocks that come out of them."""

from typing import Any

from mrlink.mr_jobs.analysis.score_statistics import ScoreStatistics
from mrlink.mr_jobs.core.lazy import lazy
from mrlink.mr_jobs.ppr_multiply import PPRMultiply
from mrlink.mr_jobs.scores.methods import WALKS, Scoring, parts_of
from mrlink.mr_jobs.scores.work import paths_followed, row_overhead
from mrlink.mr_jobs.start_matrix import StartMatrix
from mrlink.mr_jobs.task.job import BlockJob
from mrlink.pipelines import sizing
from mrlink.pipelines.chain import Chain, Job, SideFile, fingerprint
from mrlink.pipelines.prepare import Prepared
from mrlink.pipelines.progress import amount, counted
from mrlink.pipelines.runners.base import Feed, Launch, Memory

_STORED_ENTRIES = 8e6  # a larger matrix costs more to write and read again than to compute
_STORED_GROWTH = 4  # times the size of the graph
_MAX_SEPARATE_STEPS = 4
_HUB_WARNING_PATHS = 1e6


class Pass:
    """One pass over a set of sources with a set of methods."""

    def __init__(
        self, chain: Chain, graph: Prepared, settings: dict[str, Any], choice: dict[str, Any] | None = None,
        source_count: int | None = None, **side: "Job | SideFile | None",
    ) -> None:  # fmt: skip
        self.chain, self.graph, self.settings, self.choice = chain, graph, settings, choice or {}
        self.scoring = Scoring(**settings)
        self.side: dict[str, Any] = {"graph": graph.job, **side}
        nodes = graph.counts["nodes"]
        self.share = min(min(source_count or nodes, self.choice.get("sample") or nodes) / max(nodes, 1), 1)
        self.memory = Memory(**sizing.scoring_memory(graph.facts, nodes, self.scoring.methods, self.scoring.via))
        self.expected_work = self.share * (
            paths_followed(graph.facts["paths"], self.scoring, self.choice.get("whole_rows", False))
            + nodes * row_overhead(self.scoring)
        )
        self.tasks = chain.runner.tasks(self.expected_work, sizing.WORK_PER_MAPPER)

    @lazy
    def start(self) -> Job:
        settings = self.settings | self.choice | {"block_rows": self.chain.options.block_rows}
        memory = Memory(heap=100 * self.graph.counts["nodes"])
        feed = Feed(fingerprint(self.tasks), [[f"{task}/{self.tasks}"] for task in range(self.tasks)])
        launch = Launch(StartMatrix, ["start matrix"], settings, mappers=self.tasks, memory=memory)
        return self.chain.job(launch, feed, graph=self.graph.job, sources=self.side.get("sources"))

    @property
    def merged(self) -> list[int]:
        """How many multiplies each step does. A matrix is stored between two steps only while it is small."""
        iterations, facts = self.scoring.iterations, self.graph.facts
        if not set(self.scoring.methods).intersection(WALKS):
            return []
        if self.chain.options.no_merge_steps:
            return [1] * iterations
        nodes = self.graph.counts["nodes"]
        entries = [facts["entries"] + nodes, facts["paths"]["any"], facts["paths"]["three hops"]]
        limit = min(_STORED_GROWTH * entries[0], _STORED_ENTRIES)
        stored = 0
        while (
            stored < min(iterations, _MAX_SEPARATE_STEPS) - 1 and min(entries[stored], nodes**2) * self.share <= limit
        ):
            stored += 1
        return [1] * stored + [iterations - stored]

    @property
    def multiply_titles(self) -> list[str]:
        name = " and ".join({"ppr": "PPR", "katz": "Katz"}[walk] for walk in WALKS if walk in self.scoring.methods)
        firsts = [1 + sum(self.merged[:step]) for step in range(len(self.merged))]
        return [
            f"{name} multiply {first}" + (f" to {first + count - 1}, merged" if count > 1 else "")
            for first, count in zip(firsts, self.merged)
        ]

    def job(
        self, kind: type[BlockJob], title: str, source: Job | None = None, reducers: int = 1, **settings: Any
    ) -> Job:
        """A job whose mappers take the start matrix, or the blocks of another job."""
        launch = Launch(
            kind, [title], self.settings | settings, self.start.summary["work"], self.tasks, reducers, self.memory
        )
        return self.chain.job(launch, source or self.start, discard_source=source is not None, **self.side)

    def multiplied(self) -> Job | None:
        if not self.merged:
            return None
        job = self.job(PPRMultiply, "", merged=self.merged)
        job.launch.titles, job.launch.reports = self.multiply_titles, False
        return job

    def announce(self) -> None:
        """Say how much work lies ahead, and whether a few hubs cause most of it."""
        facts, sources = self.graph.facts, self.start.summary["sources"]
        work, tasks = amount(self.start.summary["work"]), f", in {self.tasks} tasks" if self.tasks > 1 else ""
        self.chain.progress.say(f"Scoring {counted(sources, 'source')}: the work of about {work} two-hop paths{tasks}.")
        hubs = [hub for hub in facts["hubs"] if hub[2] > 0.05]
        if facts["paths"]["any"] >= _HUB_WARNING_PATHS and (share := sum(hub[2] for hub in hubs)) > 0.5:
            named = ", ".join(f"{name} ({degree:,.0f} neighbours)" for name, degree, _ in hubs)
            self.chain.progress.say(
                f"{share:.0%} of all paths pass through {named}. "
                f"--max-degree {hubs[-1][1] - 1:.0f} would remove {'them' if hubs[1:] else 'it'}."
            )


def statistics_for(
    chain: Chain, graph: Prepared, methods: list[str], choice: dict[str, Any] | None = None
) -> Job | None:
    """The job that finds σ and the ranks for these methods' combinations, over all pairs and before any filter."""
    if not (parts := parts_of(methods)):
        return None
    settings = chain.options.scoring(parts, top_k=1, top_n=None, threshold=None, keep_existing=False)
    job = Pass(chain, graph, settings, {"whole_rows": True} | (choice or {})).job(ScoreStatistics, "score statistics")
    ranked = parts_of([name for name in methods if name.startswith("borda:")])
    if not choice and (binned := [name for name in job.summary["statistics"]["binned"] if name in ranked]):
        from mrlink.mr_jobs.kernels.histogram import PRECISION_BITS

        chain.progress.note(
            "borda",
            f"beyond the best million pairs, ranks of {', '.join(binned)} come from a histogram "
            f"whose bins are at most {2**-PRECISION_BITS:.4%} wide",
        )
    return job
