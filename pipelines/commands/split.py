"""mrlink split."""

from pathlib import Path
from typing import Any

from mrlink.pipelines import plan
from mrlink.pipelines.chain import Chain
from mrlink.pipelines.dataset import Dataset
from mrlink.pipelines.graphs import direction_was_declared, prepare_graph, summarize, time_span
from mrlink.pipelines.inputs import DIRECTED_MARK
from mrlink.pipelines.listing import files_for
from mrlink.pipelines.outputs import Destination, empty_folder, whole_output
from mrlink.pipelines.progress import counted
from mrlink.pipelines.scoring import Pass


def run(chain: Chain, edges: Any) -> Any:
    options = chain.options
    folder = None if options.output is None else empty_folder(chain, options.output)
    dataset = Dataset(chain, edges, wanted=("weight", "time"))
    graph = prepare_graph(dataset, dataset.own_split())
    summary, read = graph.summary, dataset.read
    assert read
    summarize(dataset, summary)
    if not summary.test_links or not summary.links:
        chain.progress.warn(f"the {'test' if summary.links else 'training'} side is empty{time_span(dataset, summary)}")
    values = ["weight"] * (options.weighted or "links" in read.with_weight) + ["time"] * read.is_timed()
    blocks = Pass(chain, graph, options.scoring([]), {"listing": "out"})
    jobs = {
        name: plan.lay_out(plan.LIST_LINKS, blocks, matrix=matrix, values=values, form="tsv" if folder else "arrow")
        for name, matrix in (("train", "out"), ("test", "test"))
    }
    declared = direction_was_declared(dataset, summary)  # then the two sides declare it too
    if folder is None:
        from mrlink.pipelines.tables import DIRECTED

        tables = (Destination(chain, None).deliver(job, dataset.id_type) for job in jobs.values())
        return tuple(table.replace_schema_metadata(DIRECTED if declared else None) for table in tables)
    for name, job in jobs.items():
        chain.progress.note("output", f"{counted(job.finish().rows, 'row')} in {name}.tsv")
    with whole_output(chain, folder) as draft:
        for name, job in jobs.items():
            Destination(chain, f"{draft}/{name}.tsv").deliver(job)
        if declared:
            Path(mark := chain.scratch_path()).write_text("mrlink reads train.tsv and test.tsv as directed.\n")
            files_for(chain, draft).put(mark, f"{draft}/{DIRECTED_MARK}")
    if summary.directed and not declared:
        kind = "bipartite" if options.bipartite else "directed"
        chain.progress.note("output", f"the links are {kind}, so read these files with --{kind}")
    return None
