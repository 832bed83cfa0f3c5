"""The user's rules for suggestions, as the side files of a scoring pass. predict and evaluate apply the same."""

from mrlink.mr_jobs.analysis.excluded_pairs import Excluded
from mrlink.mr_jobs.formats.evidence import check_skipped
from mrlink.mr_jobs.start_matrix import Started
from mrlink.pipelines import plan
from mrlink.pipelines.chain import Job
from mrlink.pipelines.dataset import Dataset
from mrlink.pipelines.id_lists import read_ids
from mrlink.pipelines.progress import counted
from mrlink.pipelines.scoring import Pass


class Rules:
    """Lists of ids are read at once, so that a fault in one shows before any long work."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.sources, self.source_count = read_ids(dataset.chain, dataset.sources)
        self.targets, _ = read_ids(dataset.chain, dataset.targets)
        self.unnamed, self._unnamed_count = read_ids(dataset.chain, dataset.unnamed)
        self._excluded: Job[Excluded] | None = None

    def apply(self, scoring: Pass) -> None:
        files = self.dataset.exclude
        self._excluded = plan.lay_out(plan.EXCLUDE, scoring, files=files) if files else None
        scoring.side |= {name: getattr(self, name) for name in ("sources", "targets", "unnamed")}
        scoring.side["excluded"] = self._excluded

    def note_ids(self, started: Started) -> None:
        """How many of those that were listed are in the graph."""
        progress = self.dataset.chain.progress
        if (unknown := self.source_count - started.sources) > 0:
            text = f"{counted(unknown, 'id')} of {self.source_count:,} not in the graph"
            progress.note("sources", text, unknown_sources=unknown)
        if self._unnamed_count and not started.unnamed:
            progress.warn(f"{self.dataset.unnamed[0].dialect.name}: --unnamed has no id of the graph; check their form")
        if self.unnamed:
            progress.note("unnamed", f"{counted(started.unnamed, 'node')} of the graph", unnamed=started.unnamed)

    def note_exclusions(self) -> None:
        """This reads their files."""
        if not self._excluded:
            return
        excluded, progress = self._excluded.finish(), self.dataset.chain.progress
        check_skipped(self.dataset.exclude[0].dialect, excluded.skipped_lines, excluded.pairs)
        text = f"{counted(excluded.pairs, 'pair')}, {excluded.unknown_pairs:,} of them with an id that the graph lacks"
        skipped = f"; {counted(excluded.skipped_lines, 'bad line')} skipped" if excluded.skipped_lines else ""
        progress.note("excluded", text + skipped, excluded_pairs=excluded.pairs)
