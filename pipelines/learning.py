"""Where the learned score's model comes from: a file, or training on links hidden from the given graph."""

import importlib.util
from pathlib import Path
from typing import Any

from mrlink.mr_jobs.analysis.training_rows import TrainingRows
from mrlink.mr_jobs.core.errors import InputError
from mrlink.mr_jobs.core.threads import available_cores
from mrlink.mr_jobs.scores.learned.model import Model, load_model, model_text
from mrlink.mr_jobs.scores.methods import GRAPH_SCORES, REPOST_SCORES
from mrlink.pipelines.chain import Chain, SideFile
from mrlink.pipelines.fitting import TOP_K, fit
from mrlink.pipelines.options import Options
from mrlink.pipelines.prepare import Dataset, Prepared
from mrlink.pipelines.scoring import Pass

_SOURCES = 10_000  # however large the graph
_HIDDEN_PERCENT = 10
_MAX_ROUNDS = 4  # a small graph gives too few examples in one
_OWN_SEEDS = 1 << 32  # beyond any user's, so that these links are hidden independently of the test links


class Learning:
    def __init__(self, chain: Chain) -> None:
        options = chain.options
        self.chain = chain
        self.model: Model | None = load_model(options.model) if options.model else None
        self.trains = options.command == "train" or ("learned" in options.methods and not self.model)
        self.wanted = ("time",) if self.trains or (self.model and self.model["graph"]["times"]) else ()
        if self.trains and not importlib.util.find_spec("lightgbm"):
            raise InputError('training needs LightGBM; in a copy of mrlink\'s source, run: pip install ".[learn]"')

    def model_file(
        self, dataset: Dataset, graph: Prepared, splits: list[dict[str, Any]] | None = None
    ) -> SideFile | None:
        """The model for a graph that these splits have left."""
        if self.trains:
            self.model = self.train(dataset, graph, splits or [])
        elif self.model:
            self._check_fits(self._graph_options(graph))
        if not (model := self.model):
            return None
        self.chain.progress.note("learned", describe(model))
        return self.chain.side_file(lambda path: Path(path).write_bytes(model_text(model)))

    def _graph_options(self, graph: Prepared) -> dict[str, Any]:
        options = self.chain.options
        found = {"directed": graph.directed, "weighted": options.weighted, "max_degree": options.max_degree}
        return found | {"reposts": options.reposts is not None, "times": "time percentiles" in graph.facts}

    def _check_fits(self, here: dict[str, Any]) -> None:
        assert self.model
        for name, trained in self.model["graph"].items():
            if trained != here[name] and (trained or name not in ("reposts", "times")):
                what = "a time column" if name == "times" else "--" + name.replace("_", "-")
                value = f" {trained}" if name == "max_degree" else ""
                how = f"with {what}{value}" if trained else f"without {what}"
                how = "with --undirected" if name == "directed" and not trained else how
                raise InputError(
                    f"{self.chain.options.model}: the model was trained {how}; do the same here, or train a new one"
                )

    def train(self, dataset: Dataset, graph: Prepared, splits: list[dict[str, Any]]) -> Model:
        chain, options = self.chain, self.chain.options
        described = self._graph_options(graph)
        singles = [*GRAPH_SCORES, *REPOST_SCORES] if described["reposts"] else [*GRAPH_SCORES]
        settings = Options.of("predict", {"top_k": TOP_K}).scoring(singles)
        rounds, sources = [], 0
        for number in range(_MAX_ROUNDS):
            inner = dataset.prepare([*splits, _hiding(graph, number, options.seed)], for_training=True)
            if inner.counts.get("test links") and inner.counts["links"]:
                sample = Pass(
                    chain,
                    inner,
                    settings,
                    {"having": "test", "sample": _SOURCES - sources, "seed": options.seed + number},
                )
                sample.memory.heap += 2 * _SOURCES * 100 * 400
                job = sample.job(TrainingRows, "training rows", reposts=described["reposts"], times=described["times"])
                rounds.append(job.block("examples"))
                sources += len(rounds[-1]["sizes"])
            chain.discard(inner.job)
            if sources >= _SOURCES * 0.9:
                break
        chain.progress.begin("fit the ranker")
        model = fit(rounds, singles, options.seed, options.threads or available_cores(), chain.scratch_path())
        chain.progress.end()
        return {"graph": described} | model


def _hiding(graph: Prepared, number: int, seed: int) -> dict[str, Any]:
    """The latest links where times tell them apart, else a random share."""
    times = graph.facts.get("time percentiles")
    if (
        times
        and (cut := times[100 - _HIDDEN_PERCENT * (number + 1)]) > times[100 - _HIDDEN_PERCENT * (_MAX_ROUNDS + 2)]
    ):
        return {"before": cut}
    return {"holdout": _HIDDEN_PERCENT / 100, "seed": _OWN_SEEDS * (number + 1) + seed}


def describe(model: Model) -> str:
    if model["fallback"]:
        return f"using {model['fallback']}, the best single score: {model['reason']}"
    validation = model["validation"]
    scores = " against ".join(f"{value:.4f} for {name}" for name, value in validation[f"map@{TOP_K}"].items())
    return (
        f"validation MAP@{TOP_K} {scores}; the candidates held {validation['candidate recall']:.0%} of the hidden links"
    )


def public(model: Model) -> dict[str, Any]:
    """What users are told about a model."""
    return {name: model[name] for name in ("fallback", "validation", "importance")}
