"""What a run says before its long part: how much work lies ahead, why, and the way out. It refuses what cannot fit."""

import shutil

from mrlink.mr_jobs.core.errors import InputError
from mrlink.mr_jobs.scores.score import parts_of
from mrlink.mr_jobs.scores.work import WORK_PER_CORE_SECOND
from mrlink.mr_jobs.start_matrix import Started
from mrlink.pipelines.progress import amount, counted
from mrlink.pipelines.scoring import Pass

_WORTH_ADVICE = 10 * WORK_PER_CORE_SECOND
_SKEWED = 50
_LEAST_ROW_BYTES = 28  # on disk at once: 12 between the steps, and the shortest line of the output


def _work(work: float) -> str:
    seconds = work / WORK_PER_CORE_SECOND
    size, unit = next((each for each in ((3600, "hour"), (60, "minute")) if seconds >= 2 * each[0]), (1, "second"))
    time = f", or {counted(round(seconds / size), f'core-{unit}')}" if work >= _WORTH_ADVICE else ""
    return f"the work of about {amount(work)} two-hop paths{time}"


def announce_statistics(statistics: Pass) -> None:
    if statistics.expected_work >= _WORTH_ADVICE:
        kept = "" if statistics.chain.options.work_dir else " With --work-dir, later runs would reuse the result."
        say = statistics.chain.progress.say
        say(f"A combination first takes a pass over all pairs: {_work(statistics.expected_work)}.{kept}")
        _advise(statistics, whole_rows=True)


def announce(scoring: Pass) -> None:
    """This runs the start matrix, unless that is part of the next job."""
    settings, say, guessed = scoring.scoring, scoring.chain.progress.say, scoring.start.joins_next
    guess = Started(round(scoring.fraction * scoring.graph.nodes), scoring.expected_work)
    started = guess if guessed else scoring.start.finish()
    tasks = f", in {count} tasks" if (count := scoring.tasks * scoring.panels) > 1 else ""
    say(f"Scoring {'up to ' * guessed}{counted(started.sources, 'source')}: {_work(started.work)}{tasks}.")
    if scoring.choice.get("tries_out"):
        _check_room(scoring, started.rows)
    if started.work >= _WORTH_ADVICE:
        if parts_of(scoring.methods):
            say("A combination reads all of a source's candidates, where a single score reads only the best.")
        _advise(scoring, whole_rows=bool(parts_of(scoring.methods)) or settings.lists_everything)


def _advise(scoring: Pass, whole_rows: bool) -> None:
    scores, say = [*scoring.methods, *parts_of(scoring.methods)], scoring.chain.progress.say
    for cause in filter(None, (score.why_slow(scoring.scoring) for score in scores)):
        say(cause)
    if whole_rows or any(score.reads_hubs(scoring.scoring) for score in scores):
        _advise_on_hubs(scoring)


def _advise_on_hubs(scoring: Pass) -> None:
    """Paths go by the square of a degree, so hubs show as a mean list, along a link, that is far above the mean."""
    graph = scoring.graph
    along_a_link, mean = graph.paths["any"] / max(graph.entries, 1), graph.entries / max(graph.nodes, 1)
    if along_a_link > _SKEWED * mean:
        name, degree, _ = graph.hubs[0]
        scoring.chain.progress.say(
            f"Most paths pass through hubs, such as {name} ({degree:,.0f} neighbours), whose whole lists this run "
            f"reads. --max-degree {min(along_a_link / 2, degree - 1):.0f} would remove the largest."
        )


def _check_room(scoring: Pass, rows: float) -> None:
    chain, threshold = scoring.chain, scoring.scoring.threshold
    option = f"--top-k {scoring.scoring.top_k}" if threshold is None else f"--threshold {threshold:g}"
    remedy = "lower --top-k" if threshold is None else "raise the threshold, or use --top-k or --top-n in its place"
    size = rows * _LEAST_ROW_BYTES
    forecast = f"{option} gives about {amount(rows)} rows, which take {size / 1e9:,.1f} GB of disk or more"
    if chain.runner.on_this_machine and size > (free := shutil.disk_usage(chain.root).free):
        raise InputError(
            f"{forecast}, but the work folder has {free / 1e9:,.1f} GB free; {remedy}, ask for fewer --sources, "
            "or choose a larger disk with --work-dir"
        )
    if size > 1e9:
        chain.progress.say(f"{forecast}. For fewer, {remedy}.")
