"""The two ways in which a run ends badly."""

import re

DISK_FULL = r"No space left|File too large|(?i:quota.*exceeded)|could only be written to 0"


def printable(text: str) -> str:
    """Ids and file names must not steer the terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


class MrlinkError(Exception):
    """A failure with a message of one line that is fit to show to the user."""

    def __init__(self, message: str) -> None:
        super().__init__(printable(" ".join(message.split("\n"))))


class InputError(MrlinkError, ValueError):
    """Bad usage or bad input. The command exits with status 2."""


class RunError(MrlinkError, RuntimeError):
    """The run itself failed. The command exits with status 1."""


def explain(error: BaseException) -> MrlinkError:
    """Put any failure into words for the user."""
    if isinstance(error, MrlinkError):
        return error
    if isinstance(error, MemoryError):
        return RunError("out of memory; use fewer --threads, or --max-degree")
    if re.search(DISK_FULL, str(error)):
        return RunError(f"the disk is full ({error}); free some space, or choose another --work-dir or -o")
    return RunError(str(error) if type(error) is OSError else f"{type(error).__name__}: {error}")
