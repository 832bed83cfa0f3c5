"""Checks that a run's files were read rightly, where only all of them together can tell."""

import os
from collections import Counter, defaultdict

from mrlink.mr_jobs.formats import evidence
from mrlink.mr_jobs.formats.dialect import Dialect
from mrlink.mr_jobs.graph.schema import ReadSummary
from mrlink.pipelines.inputs import InputFile


def check_roles(links: list[InputFile], others: list[InputFile]) -> None:
    """A side file that lies in the folder of links, such as a block list, would be read as links too."""
    for role in sorted({file.dialect.role for file in others}):
        paths = {os.path.realpath(file.entry.path) for file in others if file.dialect.role == role}
        shared = [file for file in links if os.path.realpath(file.entry.path) in paths]
        if len(shared) < len(links) and (strays := [file for file in shared if not file.found.outright]):
            raise strays[0].dialect.error(
                f"it is given as {role}, but also lies among the links; move it, or name the files of links one by one"
            )


def check_reading(files: list[InputFile], read: ReadSummary) -> None:
    """Given what the job that numbers the ids has found."""
    tallies = [evidence.Tally(Dialect(**group["dialect"]), **group["tally"]) for group in read.groups]
    uses = defaultdict(evidence.Use, {name: evidence.Use(*use) for name, use in read.uses.items()})
    evidence.check_agreement([tally.dialect for tally in tallies])  # the driver has not seen Parquet's columns before
    for tally in tallies:
        evidence.check_skipped(tally.dialect, tally.skipped, tally.rows)
    links = [tally for tally in tallies if tally.dialect.role == "links"]
    evidence.check_links(links, evidence.Ends(*read.ends), uses)
    for tally in tallies:
        if tally.dialect.role != "links":
            evidence.check_side_file(tally, uses)

    doubtful = [file.dialect for file in files if file.dialect.doubtful_first_row and file.dialect.role != "ids"]
    counted = [each for each in doubtful if not each.has_own_header and each.role != "negatives"]
    in_first_rows = Counter(name for dialect in counted for name in dialect.doubtful_first_row)
    for dialect in doubtful:
        elsewhere = [name for name in dialect.doubtful_first_row if uses[name].mentions > in_first_rows[name]]
        evidence.check_first_row(dialect, elsewhere)
