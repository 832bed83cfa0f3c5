"""mrlink evaluate."""

from typing import Any

from mrlink.mr_jobs.core.errors import InputError
from mrlink.pipelines.analyses import AllPairs
from mrlink.pipelines.chain import Chain
from mrlink.pipelines.combining import note_approximate_ranks, statistics_for
from mrlink.pipelines.dataset import Dataset
from mrlink.pipelines.graphs import prepare_graph, summarize, time_span
from mrlink.pipelines.judging import ByMethod, Judge
from mrlink.pipelines.learning import Learning, public
from mrlink.pipelines.report import results
from mrlink.pipelines.report.files import ResultFiles
from mrlink.pipelines.rules import Rules
from mrlink.pipelines.scoring import Prepared


def run(chain: Chain, edges: Any) -> dict[str, Any]:
    options = chain.options
    learning = Learning(chain)
    dataset = Dataset(chain, edges, learning.wanted)
    files, rules = ResultFiles(chain, dataset.paths), Rules(dataset)
    trials = [Trial(dataset, learning, rules, repeat) for repeat in range(options.repeats)]
    result = (
        results.combine(options, dataset, [trial.metrics for trial in trials], [trial.over_pairs for trial in trials])
        | trials[0].analyses
    )
    chain.progress.note_methods(result["methods"])
    chain.progress.counts["sources"] = result["graph"]["sources"]
    files.write(result)
    return result


class Trial:
    """One split, scored and judged. Only the first of several gets the analyses."""

    def __init__(self, dataset: Dataset, learning: Learning, rules: Rules, repeat: int) -> None:
        chain, options, splits = dataset.chain, dataset.chain.options, dataset.own_split(repeat)
        graph = prepare_graph(dataset, splits)
        _check_test_set(chain, dataset, graph)
        if not repeat:
            summarize(dataset, graph.summary)
        judge = Judge(dataset, graph, rules, learning.side_files(dataset, graph, splits))
        sample = {"sample": options.sample, "seed": options.seed + repeat}
        choice = sample | {"having": judge.truth} if options.sample else None
        judge.side["statistics"] = statistics_for(chain, graph, options.methods, choice)
        note_approximate_ranks(chain, None if options.sample else judge.side["statistics"], options.methods)
        if dataset.predictions:
            judge.read_predictions()

        self.metrics = judge.lists(options.methods, sample, announce=not repeat)
        if not self.metrics["bucket/sources"].any():
            raise InputError("none of --sources has a test link; list more of them, or hide more links")
        self.over_pairs: ByMethod = {}
        self.analyses: dict[str, Any] = {"graph": results.graph_counts(graph.summary, self.metrics)}
        if graph.summary.panels > 1:
            chain.progress.note(
                "graph", "auc, curves and the other analyses of all pairs need it whole, and are left out"
            )
        elif not options.keep_existing:
            all_pairs = AllPairs(judge, sample, auc_only=repeat > 0)
            self.over_pairs = all_pairs.auc()
            self.analyses |= {} if repeat else all_pairs.curves() | {"sweep": all_pairs.sweep(self.metrics)}
        if dataset.negatives:
            self.over_pairs = judge.among_negatives()
        if learning.model:
            self.analyses["learned"] = public(learning.model) | self.analyses.get("learned", {})
        if not options.work_dir:  # there, a later --resume may still want them
            chain.discard_unless_reusable()


def _check_test_set(chain: Chain, dataset: Dataset, graph: Prepared) -> None:
    options, counts = chain.options, graph.summary
    name = dataset.test[0].dialect.name if dataset.test else None
    if not counts.links or not counts.entries:
        raise InputError("no link is left for training; hide fewer links, or raise --max-degree")
    if options.keep_existing:
        return
    if not counts.test_links:
        if name:
            remedy = f"{name}: give a file with new links"
        else:
            remedy = "raise --holdout" if options.holdout else f"choose an earlier --before{time_span(dataset, counts)}"
        apart = ", apart from links already in training" if counts.test_links_in_training else ""
        raise InputError(f"the test set is empty{apart}; {remedy}")
    if not counts.test_links_of_known_nodes:
        remedy = f"{name}: use the same ids in both" if name else "hide fewer links"
        raise InputError(f"the test links share no node with the training graph; {remedy}")
