"""mrlink evaluate."""

import importlib.util
from typing import Any

from mrlink.mr_jobs.analysis.list_metrics import ListMetrics
from mrlink.mr_jobs.analysis.pair_curves import PairCurves
from mrlink.mr_jobs.analysis.rank_negatives import RankNegatives
from mrlink.mr_jobs.core.blocks import Block
from mrlink.mr_jobs.core.errors import InputError
from mrlink.mr_jobs.scores.methods import GRAPH_SCORES, REPOST_SCORES, is_combination, parse_combination
from mrlink.pipelines.chain import Chain
from mrlink.pipelines.learning import Learning, public
from mrlink.pipelines.prepare import Dataset, Prepared
from mrlink.pipelines.report import results
from mrlink.pipelines.scoring import Pass, statistics_for
from mrlink.pipelines.writing import check_ending, whole_file, writable_path

_WHOLE_ROW_WORK = 4e8  # about a second: below this, analyses take every source
_WHOLE_ROW_SHARE = 0.15  # of the work of predicting for every source
_LEAST_SAMPLE = 200
_SWEEP = (0, 0.001, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 0.999, 1)


def run(chain: Chain, edges: Any) -> dict[str, Any]:
    options = chain.options
    if options.report and not importlib.util.find_spec("matplotlib"):
        raise InputError('--report needs matplotlib; in a copy of mrlink\'s source, run: pip install ".[report]"')
    learning = Learning(chain)
    dataset = Dataset(chain, edges, learning.wanted)
    if options.report:
        check_ending(options.report, ["html", "htm"])
        report = writable_path(options.report, dataset.paths)
    trials = [Trial(chain, dataset, learning, repeat) for repeat in range(options.repeats)]
    result = (
        results.combine(options, dataset, [trial.metrics for trial in trials], [trial.over_pairs for trial in trials])
        | trials[0].analyses
    )
    if options.report:
        from mrlink.pipelines.report.page import as_page

        chain.progress.begin("draw the report")
        page = as_page(result)
        with whole_file(report) as file:
            file.write(page.encode(errors="replace"))
    return result


class Trial:
    """One split, scored and judged. Only the first of several gets the analyses."""

    def __init__(self, chain: Chain, dataset: Dataset, learning: Learning, repeat: int) -> None:
        options, splits = chain.options, dataset.own_split(repeat)
        self.chain, self.options = chain, options
        self.graph = graph = dataset.prepare(splits)
        self.truth = "out" if options.keep_existing else "test"
        _check_test_set(chain, dataset, graph)
        if not repeat:
            dataset.summarize(graph)
        sample = {"sample": options.sample, "seed": options.seed + repeat}
        choice = {"having": self.truth} | sample
        self.side: dict[str, Any] = {
            "statistics": statistics_for(chain, graph, options.methods, choice if options.sample else None)
        }
        self.side["model"] = learning.model_file(dataset, graph, splits)
        self.metrics = self._judge_lists(options.methods, choice, announce=not repeat, **self.side)
        self.over_pairs: dict[str, dict[str, Any]] = {}
        self.analyses: dict[str, Any] = {"graph": results.graph_counts(graph, self.metrics)}
        if not options.keep_existing:
            self._analyse(sample, first=not repeat)
        if options.negatives is not None:
            every = Pass(chain, graph, options.scoring(), **self.side)
            job = every.job(
                RankNegatives, "rank among negatives", negatives=dataset.numbered.summary.get("negatives lines", 0)
            )
            self.over_pairs = job.summary["methods"]
        if learning.model:
            self.analyses["learned"] = public(learning.model)
        if not options.work_dir:  # there, a later --resume may still want them
            chain.discard_unless_reusable()

    def _judge_lists(self, methods: list[str], choice: dict[str, Any], announce: bool = False, **side: Any) -> Block:
        lists = Pass(self.chain, self.graph, self.options.scoring(methods), choice, **side)
        if announce:
            lists.announce()
        return lists.job(ListMetrics, "neighbour pairs and metrics", lists.multiplied(), truth=self.truth).block(
            "metrics"
        )

    def _analyse(self, sample: dict[str, Any], first: bool) -> None:
        """Curves need whole rows, which cost many times what lists do, so on a large graph they take a sample."""
        chain, graph, options = self.chain, self.graph, self.options
        counts = ["cn"] + (["rtp"] if options.reposts is not None else [])
        settings = options.scoring(list(dict.fromkeys(options.methods + counts * first)))
        nodes, whole = graph.counts["nodes"], {"whole_rows": True}
        budget = max(_WHOLE_ROW_WORK, _WHOLE_ROW_SHARE * Pass(chain, graph, settings).expected_work)
        affordable = max(int(nodes * budget / Pass(chain, graph, settings, whole).expected_work), _LEAST_SAMPLE)
        sample = sample | {"sample": min(affordable, options.sample or nodes, nodes)}
        found = (
            Pass(chain, graph, settings, sample | whole, **self.side)
            .job(PairCurves, "curves over all pairs", auc_only=not first)
            .summary
        )
        self.over_pairs = {name: {"auc": found["methods"][name]["auc"]} for name in options.methods}
        if first:
            self.analyses |= results.over_all_pairs(options, found, sample["sample"], nodes)
            self.analyses["sweep"] = self._sweep(
                sample | {"sample": max(sample["sample"] // 2, _LEAST_SAMPLE)} if sample["sample"] < nodes else sample
            )

    def _sweep(self, sample: dict[str, Any]) -> dict[str, Any] | None:
        """MAP as the weight moves between two scores: those the user combined, else the best of two kinds."""
        methods = self.options.methods
        ranked = [name for name in results.ranked(methods, self.metrics) if name in (*GRAPH_SCORES, *REPOST_SCORES)]
        reposts = [name for name in ranked if name in REPOST_SCORES]
        others = [name for name in ranked if name not in REPOST_SCORES]
        chosen = next(
            (list(parse_combination(name).weights) for name in methods if is_combination(name)),
            others[:1] + reposts[:1] + ranked,
        )
        if len(parts := list(dict.fromkeys(chosen))[:2]) < 2:
            return None
        swept = [
            f"{kind}:{parts[0]}={1 - weight:g},{parts[1]}={weight:g}"
            for kind in ("combine", "borda")
            for weight in _SWEEP
        ]
        choice = sample | {"having": "test"}
        statistics = statistics_for(
            self.chain, self.graph, swept, choice if sample["sample"] < self.graph.counts["nodes"] else sample
        )
        metrics = self._judge_lists(swept, choice, statistics=statistics)
        scores = results.means(metrics)[:, 0].reshape(2, -1).tolist()
        return {
            "scores": parts,
            "weight": list(_SWEEP),
            "combine": scores[0],
            "borda": scores[1],
            "sources": int(metrics["bucket/sources"].sum()),
        }


def _check_test_set(chain: Chain, dataset: Dataset, graph: Prepared) -> None:
    options, counts = chain.options, graph.counts
    name = next((file.dialect.name for file in dataset.files if file.dialect.role == "test"), None)
    if not counts["links"] or not graph.facts["entries"]:
        raise InputError("no link is left for training; hide fewer links, or raise --max-degree")
    if options.keep_existing:
        return
    if not counts.get("test links"):
        if name:
            remedy = f"{name}: give a file with new links"
        else:
            remedy = "raise --holdout" if options.holdout else f"choose an earlier --before{dataset.time_span(graph)}"
        apart = ", apart from links already in training" if counts["test in training"] else ""
        raise InputError(f"the test set is empty{apart}; {remedy}")
    if not counts["test links of known nodes"]:
        remedy = f"{name}: use the same ids in both" if name else "hide fewer links"
        raise InputError(f"the test links share no node with the training graph; {remedy}")
