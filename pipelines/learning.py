"""Where the learned score's model comes from: a file, or training on links hidden from the given graph."""

import dataclasses
import importlib.util
from pathlib import Path
from typing import Any

from mrlink.mr_jobs.core.errors import InputError
from mrlink.mr_jobs.core.lazy import lazy
from mrlink.mr_jobs.core.threads import available_cores
from mrlink.mr_jobs.graph.schema import GraphSummary
from mrlink.mr_jobs.scores.learned.model import Model, check_fits, describe_graph, load_model, model_text
from mrlink.mr_jobs.scores.learned.ranker import RIVALS
from mrlink.mr_jobs.scores.settings import Scoring
from mrlink.pipelines import plan
from mrlink.pipelines.chain import Chain, Job, SideFile, Step
from mrlink.pipelines.dataset import Dataset
from mrlink.pipelines.fitting import TOP_K, fit
from mrlink.pipelines.graphs import prepare_graph
from mrlink.pipelines.scoring import Pass, Prepared

_SOURCES = 10_000  # however large the graph
_HIDDEN_PERCENT = 10
_MAX_ROUNDS = 4  # a small graph gives too few examples in one
_OWN_SEEDS = 1 << 32  # beyond any user's, so that these links are hidden independently of the test links


class Learning:
    def __init__(self, chain: Chain) -> None:
        options = chain.options
        self.chain = chain
        self.model: Model | None = load_model(options.model) if options.model else None
        self.trains = options.trains
        self.wanted = ("time",) if self.trains or (self.model and self.model["graph"]["times"]) else ()
        if self.trains and not importlib.util.find_spec("lightgbm"):
            raise InputError('training needs LightGBM; in a copy of mrlink\'s source, run: pip install ".[learn]"')

    def model_file(
        self, dataset: Dataset, graph: Prepared, splits: list[dict[str, Any]] | None = None
    ) -> "ModelFile | None":
        """The model for a graph that these splits have left."""
        if self.model and not self.trains:
            check_fits(self.model, self._described(graph.summary), self.chain.options.model)
        return ModelFile(self, dataset, graph, splits or []) if self.trains or self.model else None

    def _described(self, graph: GraphSummary) -> dict[str, Any]:
        options = self.chain.options
        return describe_graph(graph, options.weighted, options.max_degree, options.reposts is not None)

    def train(self, dataset: Dataset, graph: Prepared, splits: list[dict[str, Any]]) -> Model:
        chain, options = self.chain, self.chain.options
        described = self._described(graph.summary)
        singles = [score.name for score in RIVALS if options.allow(score)]
        rounds, sources = [], 0
        for number in range(_MAX_ROUNDS):
            inner = prepare_graph(dataset, [*splits, _hiding(graph.summary, number, options.seed)], for_training=True)
            if inner.summary.test_links and inner.summary.links:
                choice = {"having": "test", "sample": _SOURCES - sources, "seed": options.seed + number}
                sample = Pass(chain, inner, Scoring(",".join(singles), top_k=TOP_K), choice)
                sample.memory.heap += 2 * _SOURCES * 100 * 400
                job = plan.lay_out(
                    plan.TEACH, sample, **{name: described[name] for name in ("reposts", "times", "attributes")}
                )
                rounds.append(job.block("examples"))
                sources += len(rounds[-1]["sizes"])
            assert isinstance(inner.files["graph"], Job)
            chain.discard(inner.files["graph"])
            if sources >= _SOURCES * 0.9:
                break
        chain.progress.begin("fit the ranker")
        model = fit(rounds, singles, options.seed, options.threads or available_cores(), chain.scratch_path())
        chain.progress.end()
        return {"graph": described} | model


@dataclasses.dataclass(eq=False)
class ModelFile:
    """A job's side file, which is trained, if it has to be, when that job is about to run."""

    learning: Learning
    dataset: Dataset
    graph: Prepared
    splits: list[dict[str, Any]]

    def steps(self) -> list[Step]:
        hiding, *later = (stage.title for stage in [plan.SYMMETRIZE, plan.NORMALIZE, *plan.TEACH])
        return [Step(title, self) for title in (f"{hiding} without some links", *later)] * self.learning.trains

    @lazy
    def _file(self) -> SideFile:
        learning, chain = self.learning, self.learning.chain
        if learning.trains:
            learning.model = learning.train(self.dataset, self.graph, self.splits)
        model = learning.model
        assert model
        chain.progress.note("learned", describe(model))
        return chain.side_file(lambda path: Path(path).write_bytes(model_text(model)))

    @property
    def key(self) -> str:
        return self._file.key

    def path(self, name: str) -> str:
        return self._file.path(name)


def _hiding(graph: GraphSummary, number: int, seed: int) -> dict[str, Any]:
    """The latest links where times tell them apart, else a random share."""
    times = graph.time_percentiles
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
