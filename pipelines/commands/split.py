"""mrlink split."""

import contextlib
from pathlib import Path
from typing import Any

from mrlink.mr_jobs.analysis.list_links import ListLinks
from mrlink.mr_jobs.core.storage import is_uri
from mrlink.pipelines import sizing
from mrlink.pipelines.chain import Chain
from mrlink.pipelines.inputs import DIRECTED_MARK
from mrlink.pipelines.listing import files_for
from mrlink.pipelines.outputs import Destination, empty_folder
from mrlink.pipelines.prepare import Dataset
from mrlink.pipelines.scoring import Pass
from mrlink.pipelines.writing import whole_folder


def run(chain: Chain, edges: Any) -> Any:
    options = chain.options
    folder = None if options.output is None else empty_folder(chain, options.output)
    dataset = Dataset(chain, edges, wanted=("weight", "time"))
    graph = dataset.prepare(dataset.own_split())
    dataset.summarize(graph)
    if not graph.counts.get("test links") or not graph.counts["links"]:
        chain.progress.warn(
            f"the {'test' if graph.counts['links'] else 'training'} side is empty{dataset.time_span(graph)}"
        )
    weighted = options.weighted or dataset.numbered.summary.get("links with weight")
    values = (["weight"] if weighted else []) + (["time"] if dataset.timed else [])
    blocks = Pass(chain, graph, options.scoring(["pa"], top_k=100))
    reducers = chain.runner.tasks(graph.counts["links"], sizing.ROWS_PER_REDUCER)
    jobs = {
        name: blocks.job(
            ListLinks,
            f"list {name} links",
            None,
            reducers,
            matrix=matrix,
            values=values,
            form="tsv" if folder else "arrow",
        )
        for name, matrix in (("train", "out"), ("test", "test"))
    }
    declared = graph.directed and not options.directed  # what the input declared, its two sides declare too
    if folder is None:
        from mrlink.pipelines.tables import DIRECTED

        tables = (Destination(chain, None).deliver(job, dataset.id_type) for job in jobs.values())
        return tuple(table.replace_schema_metadata(DIRECTED if declared else None) for table in tables)
    for job in jobs.values():
        chain.progress.note("output", f"{job.summary['rows']:,} rows from '{job.launch.titles[0]}'")
    with contextlib.nullcontext(folder) if is_uri(folder) else whole_folder(folder) as draft:
        for name, job in jobs.items():
            Destination(chain, f"{draft}/{name}.tsv").deliver(job)
        if declared:
            Path(mark := chain.scratch_path()).write_text("mrlink reads train.tsv and test.tsv as directed.\n")
            files_for(chain, draft).put(mark, f"{draft}/{DIRECTED_MARK}")
    if options.directed:
        chain.progress.note("output", "the links are directed, so read these files with --directed")
    return None
