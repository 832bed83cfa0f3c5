"""The two ways in which a run ends badly."""


class MrlinkError(Exception):
    """A failure with a message that is fit to show to the user."""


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
    if any(sign in str(error) for sign in ("No space left", "quota exceeded", "QuotaExceeded", "File too large")):
        return RunError(f"the disk is full ({error}); free some space, or choose another --work-dir or -o")
    return RunError(f"{type(error).__name__}: {error}")
