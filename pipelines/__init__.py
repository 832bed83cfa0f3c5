"""mrlink's Python API. Each function takes the options of the command of the same name, as keywords."""

from mr_jobs.runtime.errors import InputError, MrlinkError, RunError
from pipelines.api import evaluate, predict, score, split, train

__all__ = ["InputError", "MrlinkError", "RunError", "evaluate", "predict", "score", "split", "train"]
