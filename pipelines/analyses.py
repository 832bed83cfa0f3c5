"""Beyond the lists of one split: AUC and curves over all pairs, and the best weight for combining two scores.

These read every candidate of a source, which costs many times what its list does. So a large graph is sampled.
"""

import dataclasses
from typing import Any

from mrlink.mr_jobs.analysis.pair_curves import Curves
from mrlink.mr_jobs.analysis.sampled_curves import Sampled
from mrlink.mr_jobs.core.blocks import Block
from mrlink.mr_jobs.scores.families.combinations import KINDS
from mrlink.mr_jobs.scores.registry import SCORES, method_named
from mrlink.pipelines import plan
from mrlink.pipelines.choosing import allows
from mrlink.pipelines.combining import statistics_for
from mrlink.pipelines.judging import ByMethod, Judge
from mrlink.pipelines.report import results

_WHOLE_ROW_WORK = 4e8  # about a second: below this, analyses take every source
_WHOLE_ROW_SHARE = 0.15  # of the work of predicting for the sources that are judged
_LEAST_SAMPLE = 200
_SWEEP = (0, 0.001, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 0.999, 1)
_WHOLE = {"whole_rows": True}


class AllPairs:
    def __init__(self, judge: Judge, sample: dict[str, Any], auc_only: bool) -> None:
        """It runs its jobs at once. `sample` says which sources the user has asked for."""
        self.judge, self.sample, self.options = judge, sample, judge.dataset.chain.options
        counts = [each for each in SCORES.values() if each.counts and allows(self.options, each) and not auc_only]
        methods = list(dict.fromkeys(self.options.methods + counts))
        lists, whole_rows = judge.scoring(methods, sample), judge.scoring(methods, _WHOLE)
        budget = max(_WHOLE_ROW_WORK, _WHOLE_ROW_SHARE * lists.expected_work)
        self.all_sources = lists.all_sources
        asked = min(self.options.sample or self.all_sources, self.all_sources)
        self.sources = min(max(int(self.all_sources * budget / whole_rows.expected_work), _LEAST_SAMPLE), asked)
        is_exact = self.sources == asked

        self.found, self.drawn = Curves(), Sampled()
        if is_exact or not auc_only:
            whole_rows = judge.scoring(methods, sample | _WHOLE | {"sample": self.sources})
            self.found = plan.lay_out(plan.JUDGE_ALL_PAIRS, whole_rows, auc_only=auc_only).finish()
        # A model's whole row holds only its candidates, though the very best pairs are among those.
        if by_draws := [each for each in methods if each.needs_model or not is_exact]:
            drawing = {"source_count": asked, "seed": sample["seed"]}
            self.drawn = plan.lay_out(plan.JUDGE_DRAWN_PAIRS, judge.scoring(by_draws, sample), **drawing).finish()
        for name, figures in self.drawn.methods.items():
            if is_exact:
                del figures["top"]
            self.found.methods.setdefault(name, {}).update(figures)

    def auc(self) -> ByMethod:
        return {
            method.name: {name: self.found.methods[method.name][name] for name in ("auc", "auc error")}
            for method in self.options.methods
        }

    def curves(self) -> dict[str, Any]:
        return results.over_all_pairs(self.options, self.found, self.drawn, self.sources, self.all_sources)

    def sweep(self, metrics: Block) -> dict[str, Any] | None:
        """MAP as the weight moves between two scores."""
        if len(parts := self._worth_combining(metrics)) < 2:
            return None
        swept = [
            method_named(f"{kind}:{parts[0]}={1 - weight:g},{parts[1]}={weight:g}")
            for kind in KINDS
            for weight in _SWEEP
        ]
        count = self.sources if self.sources == self.all_sources else max(self.sources // 2, _LEAST_SAMPLE)
        sample, judge = self.sample | {"sample": count}, self.judge
        choice = sample | {"having": judge.truth} if count < self.all_sources else sample
        statistics = statistics_for(judge.dataset.chain, judge.graph, swept, choice)
        found = dataclasses.replace(judge, side={"statistics": statistics}).lists(swept, sample)
        by_kind = dict(zip(KINDS, results.means(found)[:, 0].reshape(len(KINDS), -1).tolist()))
        return {"scores": parts, "weight": list(_SWEEP), **by_kind, "sources": int(found["bucket/sources"].sum())}

    def _worth_combining(self, metrics: Block) -> list[str]:
        """Two that the user combined, else the best of the graph and of the reposts, else the two best."""
        methods = self.options.methods
        ranked = [
            each for each in results.ranked(methods, metrics) if not (each.parts or each.needs_model or each.is_given)
        ]
        others, reposts = ([each for each in ranked if each.needs_reposts == kind] for kind in (False, True))
        chosen = next((list(each.parts) for each in methods if each.parts), others[:1] + reposts[:1] + ranked)
        return [each.name for each in dict.fromkeys(chosen)][:2]
