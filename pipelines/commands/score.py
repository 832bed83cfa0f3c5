"""mrlink score."""

from typing import Any

from mrlink.mr_jobs.analysis.score_pairs import ScorePairs
from mrlink.mr_jobs.analysis.top_n import TopN
from mrlink.mr_jobs.formats.evidence import check_skipped
from mrlink.mr_jobs.scores.methods import NEIGHBOUR_SCORES, REPOST_SCORES
from mrlink.pipelines import sizing
from mrlink.pipelines.chain import Chain
from mrlink.pipelines.feeding import Reading
from mrlink.pipelines.learning import Learning
from mrlink.pipelines.outputs import Destination
from mrlink.pipelines.prepare import Dataset
from mrlink.pipelines.progress import counted
from mrlink.pipelines.runners.base import Launch
from mrlink.pipelines.scoring import Pass, statistics_for

_WALK_SLOWDOWN = 20  # a pair costs a walk from its source


def run(chain: Chain, edges: Any) -> Any:
    options, note = chain.options, chain.progress.note
    learning = Learning(chain)
    dataset = Dataset(chain, edges, learning.wanted)
    destination = Destination(chain, options.output, options.format, dataset.paths)
    graph = dataset.prepare()
    dataset.summarize(graph)
    scoring = Pass(chain, graph, options.scoring(top_n=options.least_plausible))
    if options.least_plausible:
        job = scoring.job(
            TopN,
            "least plausible links",
            form=destination.part_form,
            id_type=dataset.integer_type,
            least_plausible=True,
        )
        note("output", counted(job.summary["rows"], "link"))
        return destination.deliver(job, dataset.id_type)

    quick = set(options.methods) <= {*NEIGHBOUR_SCORES, *REPOST_SCORES, "pa"}
    reading = Reading(chain, dataset.pairs, sizing.BYTES_PER_MAPPER / (1 if quick else _WALK_SLOWDOWN))
    settings = scoring.settings | reading.settings | {"form": destination.part_form}
    launch = Launch(
        ScorePairs, ["score pairs"], settings, reading.size, reading.mappers, reading.mappers, scoring.memory
    )
    statistics, model = statistics_for(chain, graph, options.methods), learning.model_file(dataset, graph)
    job = chain.job(launch, reading.feed, graph=graph.job, statistics=statistics, model=model)
    counts = job.summary
    check_skipped(dataset.pairs[0].dialect, counts["skipped lines"], counts["rows"])
    note(
        "output",
        f"{counted(counts['rows'], 'pair')}; scored 0: {counts['unknown pairs']:,} with an unknown id, "
        f"{counts['self pairs']:,} of a node with itself",
    )
    if counts["skipped lines"]:
        note("output", f"{counted(counts['skipped lines'], 'bad line')} of pairs skipped")
    return destination.deliver(job, dataset.pairs[0].id_type or dataset.id_type)
