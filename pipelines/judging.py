"""Judge methods against one split's test links: by the lists that predict would give, and among given negatives."""

import dataclasses
from typing import Any

from mrlink.mr_jobs.analysis.given_scores import Given
from mrlink.mr_jobs.analysis.own_negatives import RankedAlone
from mrlink.mr_jobs.analysis.rank_negatives import Ranked
from mrlink.mr_jobs.core.blocks import Block
from mrlink.mr_jobs.formats.dialect import OWN_NEGATIVE, Dialect
from mrlink.mr_jobs.formats.evidence import check_skipped
from mrlink.mr_jobs.graph.schema import MatrixName
from mrlink.mr_jobs.scores.score import Score
from mrlink.pipelines import forecast, plan
from mrlink.pipelines.chain import Job
from mrlink.pipelines.dataset import Dataset
from mrlink.pipelines.progress import counted
from mrlink.pipelines.rules import Rules
from mrlink.pipelines.scoring import Pass, Prepared

ByMethod = dict[str, dict[str, Any]]  # each one's figures, by their names


@dataclasses.dataclass
class Judge:
    dataset: Dataset
    graph: Prepared
    rules: Rules
    side: dict[str, Any]  # the further files that the methods need

    @property
    def truth(self) -> MatrixName:
        """The matrix of right answers."""
        return "out" if self.dataset.chain.options.keep_existing else "test"

    def scoring(self, methods: list[Score] | None = None, choice: dict[str, Any] | None = None) -> Pass:
        """By default, of the user's methods and for all sources."""
        chain = self.dataset.chain
        return Pass(chain, self.graph, chain.options.scoring(methods), choice, **self.side)

    def lists(self, methods: list[Score], sample: dict[str, Any], announce: bool = False) -> Block:
        """The sums that list_metrics.py publishes."""
        scoring = self.scoring(methods, sample | {"having": self.truth})
        self.rules.apply(scoring)
        job = plan.lay_out(plan.JUDGE_LISTS, scoring, truth=self.truth, fill=scoring.chain.options.fill)
        if announce:
            self.rules.note_exclusions()
            forecast.announce(scoring)
        return job.block("metrics")

    def read_predictions(self) -> None:
        chain, files = self.dataset.chain, self.dataset.predictions
        job: Job[Given] = plan.lay_out(
            plan.PREDICTIONS, self.scoring(), files=files, keep_existing=chain.options.keep_existing
        )
        for name, dialect in {file.dialect.tag: file.dialect for file in files}.items():
            counts = job.finish().methods.get(name, dict.fromkeys(("rows", "unknown", "training", "skipped"), 0))
            check_skipped(dialect, counts["skipped"], counts["rows"])
            if counts["unknown"] == counts["rows"]:
                raise dialect.error("none of its pairs is of two nodes of the graph; use the graph's own ids")
            chain.progress.note(
                "input",
                f"{name} has {counted(counts['rows'], 'row')}; dropped {counts['training']:,} training links, "
                f"and {counts['unknown']:,} with an unknown id or one id twice",
                **{f"{name} {what}": count for what, count in counts.items()},
            )
        self.side["predictions"] = job

    def among_negatives(self) -> ByMethod:
        read, first = self.dataset.read, self.dataset.negatives[0].dialect
        assert read
        dialects = [group["dialect"] for group in read.groups if group["dialect"]["role"] == "negatives"]
        are_own = {OWN_NEGATIVE[0] in each["positions"] for each in dialects}
        if len(are_own) > 1:
            raise first.error("some files of negatives say whose each is, and some do not; give only one kind")
        return self._among_own(first) if any(are_own) else self._among_shared(first, read.lines.get("negatives", 0))

    def _among_shared(self, first: Dialect, lines: int) -> ByMethod:
        ranked: Ranked = plan.lay_out(plan.JUDGE_NEGATIVES, self.scoring(), negatives=lines).finish()
        if 2 * ranked.test_links > lines:
            raise first.error(
                "most of its pairs are test links; if each row holds one and a negative of its own, "
                f"give it the header {' '.join(['source', 'target', *OWN_NEGATIVE])}"
            )
        return ranked.methods

    def _among_own(self, first: Dialect) -> ByMethod:
        files = self.dataset.negatives
        ranked: RankedAlone = plan.lay_out(plan.JUDGE_OWN_NEGATIVES, self.scoring(), files=files).finish()
        if not ranked.test_links:
            raise first.error("none of its rows begins with a test link; give those links with --test")
        if (without := self.graph.summary.test_links - ranked.test_links) or ranked.other_rows:
            self.dataset.chain.progress.warn(
                f"auc, mrr and hits leave out {counted(without, 'test link')} without negatives, "
                f"and {counted(ranked.other_rows, 'row')} of {first.name} without a test link"
            )
        return ranked.methods
