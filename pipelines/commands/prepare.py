"""mrlink prepare."""

import os
import shutil
from pathlib import Path
from typing import Any

from mrlink.mr_jobs.analysis.store_graph import Stored
from mrlink.mr_jobs.core.storage import is_uri
from mrlink.mr_jobs.graph.stored import DERIVED_VERSION, MANIFEST, Manifest
from mrlink.mr_jobs.task.job import PUBLISHED
from mrlink.mr_jobs.task.protocol import keep_copy
from mrlink.pipelines import plan
from mrlink.pipelines.chain import Chain, Job
from mrlink.pipelines.dataset import Dataset
from mrlink.pipelines.graphs import direction_was_declared, prepare_graph, summarize
from mrlink.pipelines.outputs import empty_folder
from mrlink.pipelines.preparing import Preparing
from mrlink.pipelines.progress import amount
from mrlink.pipelines.scoring import Prepared
from mrlink.pipelines.writing import whole_folder


def run(chain: Chain, edges: Any) -> None:
    folder = empty_folder(chain, chain.options.output)
    dataset = Dataset(chain, edges, wanted=("weight", "time"))
    graph = prepare_graph(dataset)
    summarize(dataset, graph.summary)
    plan.lay_out([plan.READ], preparing := Preparing(dataset))  # a stored graph's lines have not been read yet
    columns = _columns_to_keep(dataset)
    job: Job[Stored] = plan.lay_out(
        plan.STORE, preparing, files=graph.files, panels=graph.summary.panels, columns=columns
    )
    manifest = _manifest(dataset, graph, columns, job.finish())
    chain.progress.note(
        "output", f"a prepared graph of {amount(sum(size for size, _ in manifest.files.values()))} bytes"
    )
    chain.progress.begin("write the output")
    with chain.runner.keeping(published := f"{job.folder}/{PUBLISHED}"):
        if not chain.runner.on_this_machine:  # so that what is kept after a failure is a whole prepared graph
            Path(draft := chain.scratch_path()).write_text(manifest.text())
            chain.files.put(draft, job.path(MANIFEST))
        if is_uri(folder):
            chain.files.move_folder(published, folder)
            return
        with whole_folder(folder) as draft:
            for name in manifest.files:
                _fetch(chain, job.path(name), os.path.join(draft, name))
            Path(draft, MANIFEST).write_text(manifest.text())


def _columns_to_keep(dataset: Dataset) -> dict[str, list[str]]:
    read, columns = dataset.read, {}
    assert read
    for role in ("links", "reposts")[: 1 + bool(dataset.reposts)]:
        kept = {"type": role == "links", "weight": role == "reposts" or role in read.with_weight}
        kept |= {"time": read.is_timed(role), "event": role in read.with_event}
        columns[role] = ["source", "target", *(name for name, is_kept in kept.items() if is_kept)]
    return columns | ({"attributes": ["source", "target"]} if dataset.attributes else {})


def _manifest(dataset: Dataset, graph: Prepared, columns: dict[str, list[str]], stored: Stored) -> Manifest:
    options, time_scales = dataset.chain.options, dict[str, dict[str, str]]()
    for (role, _), scales in dataset.time_scales.items():
        time_scales.setdefault(role, {}).update(scales)
    return Manifest(
        directed=graph.summary.directed,
        direction_declared=direction_was_declared(dataset, graph.summary),
        bipartite=options.bipartite,
        weighted=options.weighted,
        max_degree=options.max_degree,
        since=dataset.window.since,
        until=dataset.window.until,
        integer_type=dataset.integer_type,
        numbered_ids=dataset.links[0].dialect.numbered,
        columns=columns,
        time_scales=time_scales,
        files=dict(sorted(stored.files.items())),
        derived={"version": DERIVED_VERSION, "summary": vars(graph.summary)},
    )


def _fetch(chain: Chain, path: str, copy: str) -> None:
    if chain.runner.on_this_machine:
        keep_copy(path, copy)
        return
    with chain.files.open(path) as source, open(copy, "wb") as target:
        shutil.copyfileobj(source, target)
