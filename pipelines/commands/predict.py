"""mrlink predict."""

import itertools
from collections.abc import Callable
from typing import Any

from mrlink.mr_jobs.core.blocks import deserialize
from mrlink.mr_jobs.suggest.concentration import Concentration, Figures
from mrlink.mr_jobs.task.writing import COUNTS, Written
from mrlink.pipelines import plan
from mrlink.pipelines.chain import Chain, Job
from mrlink.pipelines.combining import note_approximate_ranks, statistics_for
from mrlink.pipelines.dataset import Dataset
from mrlink.pipelines.forecast import announce
from mrlink.pipelines.graphs import prepare_graph, summarize
from mrlink.pipelines.launch import Launch
from mrlink.pipelines.learning import Learning
from mrlink.pipelines.outputs import Destination
from mrlink.pipelines.progress import amount, counted
from mrlink.pipelines.rules import Rules
from mrlink.pipelines.scoring import Pass
from mrlink.pipelines.warming import warming_up


def run(chain: Chain, edges: Any) -> Any:
    with warming_up(chain) as wait_for_kernels:
        return _predict(chain, edges, wait_for_kernels)


def _predict(chain: Chain, edges: Any, wait_for_kernels: Callable[[], object]) -> Any:
    options, note = chain.options, chain.progress.note
    learning = Learning(chain)
    dataset = Dataset(chain, edges, learning.wanted)
    destination = Destination(chain, options.output, options.format, dataset.paths)
    rules = Rules(dataset)
    graph = prepare_graph(dataset)  # runs plan.PREPARE
    summarize(dataset, graph.summary)

    settings = options.scoring()
    choice = {"tries_out": settings.has_long_lists and not options.top_n and graph.summary.panels == 1}
    scoring = Pass(chain, graph, settings, choice, source_count=rules.source_count)
    rules.apply(scoring)
    statistics = statistics_for(chain, graph, options.methods)
    scoring.side |= {"statistics": statistics, **learning.side_files(dataset, graph)}
    writing = {"form": destination.part_form, "id_type": dataset.integer_type, "explain": options.explain}
    job: Job[Written]
    if options.top_n:
        job = plan.lay_out(plan.TOP_N, scoring, **writing)
    else:
        job = plan.lay_out(plan.PREDICT, scoring, **writing, fill=options.fill)
    if options.plan:
        return _as_plan(job, scoring)

    rules.note_exclusions()
    announce(scoring)
    note_approximate_ranks(chain, statistics, options.methods)
    job.before = wait_for_kernels
    written = job.finish()  # runs the rest
    rules.note_ids(started := scoring.start.finish())
    text = counted(written.rows, "suggestion") + f", {written.filled:,} of them popular accounts" * options.fill
    note("output", text, sources=started.sources, suggestions=written.rows, filled=written.filled)
    chain.progress.note_methods(written.concentration or _concentration(chain, job))
    return destination.deliver(job, dataset.id_type)


def _concentration(chain: Chain, job: Job[Written]) -> Figures:
    """From the counts of several reducers."""
    parts = list(enumerate(chain.files.list(f"{job.folder}/{COUNTS}")))
    pieces = chain.files.read_each(parts, lambda _, file: deserialize(file.read()))
    total = Concentration(**(first := next(pieces))["about"])
    for piece in itertools.chain([first], pieces):
        total.take_over(piece)
    return total.figures()


def _as_plan(last: Job[Any], scoring: Pass) -> Any:
    """The steps of the scoring pass itself also say what they score, and in how many tasks."""
    import pyarrow as pa

    lines = []
    for title, owner in last.steps():
        title += f": {', '.join(scoring.scoring.names)}" if owner is last else ""
        if scoring.panels > 1 and isinstance(owner, Job):
            title += f" ({_sizes(scoring.chain, owner.launch)})"
        elif owner in (scoring.start, last.source, last):
            title += f" ({counted(scoring.tasks, 'task')})"
        lines.append(title)
    return pa.table({"step": lines})


def _sizes(chain: Chain, launch: Launch) -> str:
    tasks = counted(launch.mappers, "task") + f" over {launch.panels} panels" * (launch.panels > 1)
    tasks += f" and {counted(launch.reducers, 'reducer')}" * (launch.reducers > 1)
    memory = chain.runner.task_bytes(launch.memory, chain.runner.threads(launch))
    shuffle = f", about {amount(launch.shuffled)} bytes to shuffle" * (launch.shuffled > 0)
    return f"{tasks}, up to {memory / 2**30:.1f} GB each{shuffle}"
