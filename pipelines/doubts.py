"""Checks that a run's files were read rightly, where only all of them together can tell."""

import os
from collections import Counter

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


def check_first_rows(files: list[InputFile], mentions: dict[str, int]) -> None:
    doubtful = [file.dialect for file in files if file.dialect.doubtful_first_row and file.dialect.role != "ids"]
    unheaded = [each for each in doubtful if not each.header_names and each.role not in ("exclude", "negatives")]
    as_first_row = Counter(name for dialect in unheaded for name in dialect.doubtful_first_row)
    for dialect in doubtful:
        dialect.check_first_row([name for name in dialect.doubtful_first_row if mentions[name] > as_first_row[name]])
