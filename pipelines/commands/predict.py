"""mrlink predict."""

from typing import Any

from mrlink.mr_jobs.analysis.top_n import TopN
from mrlink.mr_jobs.scores.methods import parts_of
from mrlink.mr_jobs.top_k import TopK
from mrlink.pipelines import sizing
from mrlink.pipelines.chain import Chain
from mrlink.pipelines.feeding import read_ids
from mrlink.pipelines.learning import Learning
from mrlink.pipelines.outputs import Destination
from mrlink.pipelines.prepare import Dataset
from mrlink.pipelines.progress import counted
from mrlink.pipelines.scoring import Pass, statistics_for


def run(chain: Chain, edges: Any) -> Any:
    options, note = chain.options, chain.progress.note
    learning = Learning(chain)
    dataset = Dataset(chain, edges, learning.wanted)
    destination = Destination(chain, options.output, options.format, dataset.paths)
    sources, source_count = read_ids(chain, dataset.sources) if dataset.sources else (None, None)
    targets, _ = read_ids(chain, dataset.targets) if dataset.targets else (None, None)

    graph = dataset.prepare()
    dataset.summarize(graph)
    scoring = Pass(chain, graph, options.scoring(), source_count=source_count, sources=sources, targets=targets)
    last_title = f"neighbour pairs and top {'N' if options.top_n else 'K'}"
    if options.plan:
        return _plan(scoring, learning, last_title)
    scoring.announce()
    if source_count and (unknown := source_count - scoring.start.summary["sources"]) > 0:
        note("sources", f"{counted(unknown, 'id')} of {source_count:,} not in the graph")
    scoring.side |= {
        "statistics": statistics_for(chain, graph, options.methods),
        "model": learning.model_file(dataset, graph),
    }

    writing: dict[str, Any] = {"form": destination.part_form, "explain": options.explain, "fill": options.fill}
    writing["id_type"] = dataset.integer_type
    if options.top_n:
        job = scoring.job(TopN, last_title, **writing)
    else:
        rows = scoring.start.summary["sources"] * options.top_k * len(options.methods)
        job = scoring.job(
            TopK, last_title, scoring.multiplied(), chain.runner.tasks(rows, sizing.ROWS_PER_REDUCER), **writing
        )
    filled = f", {job.summary.get('filled', 0):,} of them popular accounts" if options.fill else ""
    note("output", counted(job.summary["rows"], "suggestion") + filled)
    return destination.deliver(job, dataset.id_type)


def _plan(scoring: Pass, learning: Learning, last_title: str) -> Any:
    options = scoring.chain.options
    steps = ["read and number nodes", "symmetrize", "row-normalize"]
    if parts_of(options.methods):
        steps += ["start matrix", "score statistics"]
    if learning.trains:
        steps += ["symmetrize without some links", "row-normalize", "start matrix", "training rows"]
    multiplies = [] if options.top_n else scoring.multiply_titles
    scored = ["start matrix", *multiplies, f"{last_title}: {', '.join(options.methods)}"]
    steps += [f"{step} ({counted(scoring.tasks, 'task')})" for step in scored]
    import pyarrow as pa

    return pa.table({"step": steps})
