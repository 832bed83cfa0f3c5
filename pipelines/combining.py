"""The pass that combinations need first: σ and the ranks of their parts, over all pairs and before any filter."""

from typing import Any

from mrlink.mr_jobs.analysis.score_statistics import Tallied
from mrlink.mr_jobs.scores.families.combinations import Combination
from mrlink.mr_jobs.scores.score import Score, parts_of
from mrlink.pipelines import plan
from mrlink.pipelines.chain import Chain, Job
from mrlink.pipelines.forecast import announce_statistics
from mrlink.pipelines.scoring import Pass, Prepared


def statistics_for(
    chain: Chain, graph: Prepared, methods: list[Score], choice: dict[str, Any] | None = None
) -> Job[Tallied] | None:
    if not (parts := parts_of(methods)):
        return None
    scoring = chain.options.scoring(parts, top_k=1, top_n=None, threshold=None, keep_existing=False)
    over_all_pairs = Pass(chain, graph, scoring, {"whole_rows": True} | (choice or {}))
    job = plan.lay_out(plan.STATISTICS, over_all_pairs)
    job.reusable = choice is None  # it depends on the graph and the parts alone, so a work folder keeps it
    job.before = lambda: announce_statistics(over_all_pairs)
    return job


def note_approximate_ranks(chain: Chain, statistics: Job[Tallied] | None, methods: list[Score]) -> None:
    ranked = {
        part.name for part in parts_of(each for each in methods if isinstance(each, Combination) and each.by_rank)
    }
    if statistics and (binned := [name for name in statistics.finish().binned if name in ranked]):
        from mrlink.mr_jobs.kernels.histogram import PRECISION_BITS

        chain.progress.note(
            "borda",
            f"beyond the best million pairs, ranks of {', '.join(binned)} come from a histogram "
            f"whose bins are at most {2**-PRECISION_BITS:.4%} wide",
        )
