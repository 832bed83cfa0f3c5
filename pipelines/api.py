"""The public functions. Heavy imports wait until one is called."""

import importlib
import threading
from typing import TYPE_CHECKING, Any

from mrlink.mr_jobs.runtime.errors import MrlinkError, explain
from mrlink.pipelines.options import Options

if TYPE_CHECKING:
    import pyarrow as pa

# mrjob's inline runner borrows the process's working directory, environment and streams while a task runs.
_one_at_a_time = threading.Lock()


def predict(edges: Any, **options: Any) -> "pa.Table | None":
    """The best candidates for each node: a table of source, target, method, rank and score.

    edges is a path, a list of paths, a pandas, polars or Arrow table, a networkx graph, a scipy sparse matrix or a
    list of pairs. With output=PATH the rows go there instead, and never through memory.

        predict("follows.tsv", directed=True, score=["ppr", "ra"], top_k=5)
    """
    return call("predict", edges, options)


def score(edges: Any, pairs: Any = None, **options: Any) -> "pa.Table | None":
    """A table with the given pairs, in their order, and a column for each method."""
    return call("score", edges, options | {"pairs": pairs})


def split(edges: Any, **options: Any) -> "tuple[pa.Table, pa.Table] | None":
    """The training links and the hidden ones, by holdout=SHARE or before=TIME. output=DIR writes them instead."""
    return call("split", edges, options)


def evaluate(edges: Any, **options: Any) -> dict[str, Any]:
    """Compare methods on hidden links. Returns what `mrlink evaluate --json` prints."""
    return call("evaluate", edges, options)


def train(edges: Any, output: Any, **options: Any) -> dict[str, Any]:
    """Fit the learned ranker and save it to output. Returns how it did on validation."""
    return call("train", edges, options | {"output": output})


def call(command: str, edges: Any, keywords: dict[str, Any]) -> Any:
    options = Options.of(command, keywords)
    from mrlink.pipelines.chain import open_chain

    run = importlib.import_module(f"mrlink.pipelines.commands.{command}").run
    try:
        with _one_at_a_time, open_chain(options) as chain:
            return run(chain, edges)
    except (MrlinkError, BrokenPipeError):
        raise
    except (OSError, MemoryError) as error:
        raise explain(error) from error
