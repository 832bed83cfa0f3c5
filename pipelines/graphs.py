"""The first half of every command: a prepared graph, from the files or from a stored one, checked and described."""

from typing import Any

import numpy as np

from mrlink.mr_jobs.graph.schema import GraphSummary, panel_names
from mrlink.pipelines import plan
from mrlink.pipelines.chain import Chain, Job
from mrlink.pipelines.dataset import Dataset
from mrlink.pipelines.factoring import Factoring
from mrlink.pipelines.inputs import describe
from mrlink.pipelines.preparing import Preparing
from mrlink.pipelines.progress import counted
from mrlink.pipelines.scoring import Prepared


def prepare_graph(dataset: Dataset, splits: list[dict[str, Any]] | None = None, for_training: bool = False) -> Prepared:
    """With the further files that the user's scores need. Those are worked out when a job first reads them."""
    chain, graph = dataset.chain, _matrices(dataset, splits, for_training)
    if for_training or not any(score.needs_spectrum for score in chain.options.single_scores):
        return graph
    known, items = graph.summary.known_nodes, graph.summary.known_items
    if (rank := chain.options.rank) >= min(known - items, items or known):
        chain.progress.note("note", f"--rank {rank} gives so small a graph back as it is, with no new link; lower it")
    return graph._replace(files=graph.files | {"spectrum": spectrum_of(chain, graph, rank)})


def spectrum_of(chain: Chain, graph: Prepared, rank: int) -> Job[Any]:
    return plan.lay_out(plan.SPECTRUM, Factoring(chain, graph.files["graph"], graph.summary, rank))


def _matrices(dataset: Dataset, splits: list[dict[str, Any]] | None, for_training: bool) -> Prepared:
    stored = dataset.stored
    if stored and not (splits or dataset.additions or dataset.remove) and (matrices := stored.derived()):
        dataset.chain.progress.note("input", f"{stored.name}: a prepared graph")
        describe(dataset.chain, dataset.all_files[len(dataset.files) :], [])
        dataset.chain.options.panels = stored.manifest.panels
        return Prepared(matrices, GraphSummary(**stored.manifest.derived["summary"]))
    job = plan.lay_out(plan.PREPARE, Preparing(dataset, splits or [], for_training))
    summary = job.finish()
    graph = Prepared({"graph": job.side.get("graph", job)} | dict.fromkeys(panel_names(summary.panels), job), summary)
    if for_training:
        return graph
    if graph.summary.all_mutual:
        # A split of such a graph as a directed one would leave each hidden link's reverse in training.
        dataset.chain.progress.note(
            "input", "it declares a direction, but every link is mutual, so it is read as undirected"
        )
        dataset.directed = False
        return _matrices(dataset, splits, for_training)
    if dataset.reposts:
        _check_reposts(dataset, graph.summary)
    if dataset.attributes and not graph.summary.nodes_with_attributes_and_links and graph.summary.links:
        raise dataset.attributes[0].dialect.error(
            "no node of the graph has an attribute in it; put the graph's ids in its first column"
        )
    return graph


def _check_reposts(dataset: Dataset, graph: GraphSummary) -> None:
    log = dataset.reposts[0].dialect
    if not graph.repost_pairs:
        raise log.error(
            "no repost is left, apart from self-reposts and those outside the time window; check --since and --until"
        )
    if not graph.reposting_nodes_with_links:
        hint = " (--tweet-ids chooses between numbers and handles)" if log.format == "tweets" else ""
        raise log.error(f"the reposts share no id with the graph; use the same kind of id in both{hint}")


def direction_was_declared(dataset: Dataset, graph: GraphSummary) -> bool:
    """By the input, and not by an option."""
    declared = dataset.stored.manifest.direction_declared if dataset.stored else graph.directed
    return declared and not dataset.chain.options.directed


def time_span(dataset: Dataset, graph: GraphSummary) -> str:
    """For a --before that leaves one side empty."""
    if dataset.window.before is None or not graph.time_percentiles:
        return ""
    first, last = (np.datetime64(int(graph.time_percentiles[at]), "s") for at in (0, -1))
    return f" (the links' times were read as running from about {first} to {last})"


def summarize(dataset: Dataset, graph: GraphSummary) -> None:
    note, options = dataset.chain.progress.note, dataset.chain.options
    dropped = dataset.read.dropped if dataset.read else {}
    kind = "bipartite" if options.bipartite else "directed" if graph.directed else "undirected"
    kind += ", as the input declares" * direction_was_declared(dataset, graph) + ", weighted" * options.weighted
    nodes = counted(graph.known_nodes, "node")
    if options.bipartite:
        nodes = f"{counted(graph.known_nodes - graph.known_items, 'user')}, {counted(graph.known_items, 'item')}"
    note("graph", f"{nodes}, {counted(graph.links, 'link')}, {kind}", nodes=graph.known_nodes, links=graph.links)
    if graph.panels > 1:
        note("graph", f"in {graph.panels} panels")
    loops, repeats = graph.loops["links"], graph.read["links"] - graph.links
    note("dropped", f"{counted(loops, 'self-loop')}, {counted(repeats, 'repeat')}", self_loops=loops, repeats=repeats)
    if options.remove is not None:
        removed = dropped.get("removed lines", 0)
        note("dropped", f"{counted(removed, 'row')} with an id in --remove", removed_rows=removed)
        if dataset.remove and not removed:
            dataset.chain.progress.warn(
                f"{dataset.remove[0].dialect.name}: --remove has no id of the input; check their form"
            )
    if options.max_degree is not None:
        text = f"{counted(graph.removed_nodes, 'node')} removed by --max-degree {options.max_degree}"
        note("dropped", text, nodes_above_max_degree=graph.removed_nodes)
    if labelled := dropped.get("labelled rows"):
        note("dropped", f"{counted(labelled, 'row')} as their label says", labelled_rows=labelled)
    if skipped := dropped.get("skipped lines"):
        note("dropped", f"{counted(skipped, 'bad line')} skipped", bad_lines=skipped)
    if dataset.reposts:
        left_out = [counted(graph.loops.get("reposts", 0), "self-repost")]
        if graph.reposts_outside_window:
            left_out.append(f"{graph.reposts_outside_window:,} outside the window")
        if lost := dropped.get("authorless reposts"):
            left_out.append(f"{lost:,} whose author the file does not name")
        only = counted(graph.reposting_nodes - graph.reposting_nodes_with_links, "account")
        note(
            "reposts",
            f"{counted(graph.repost_pairs, 'pair')}, {only} known only from them; dropped {', '.join(left_out)}",
            repost_pairs=graph.repost_pairs,
        )
    if dataset.attributes:
        unlinked = graph.nodes_with_attributes - graph.nodes_with_attributes_and_links
        held = f"{counted(graph.attributes, 'attribute')} of {counted(graph.nodes_with_attributes, 'node')}"
        note("graph", f"{held}, {unlinked:,} of them without a link", attributes=graph.attributes)
    if "test" in graph.read:
        old = graph.test_links_in_training
        repeated = counted(graph.read["test"] - graph.test_links - old, "repeat")
        note(
            "test",
            f"{counted(graph.test_links, 'link')}; dropped {old:,} already in training and {repeated}",
            test_links=graph.test_links,
        )
