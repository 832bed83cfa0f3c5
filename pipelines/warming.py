"""On the very first run, a second process compiles the kernels of neighbour pairs while this one compiles the rest."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Callable, Iterator

from mrlink.mr_jobs.core.kernel_cache import cache_folder
from mrlink.mr_jobs.core.threads import available_cores
from mrlink.mr_jobs.scores.families.neighbours import RA, NeighbourScore
from mrlink.mr_jobs.scores.families.walks import multiplied
from mrlink.pipelines.chain import Chain
from mrlink.pipelines.runners.machine import package_home


@contextlib.contextmanager
def warming_up(chain: Chain) -> Iterator[Callable[[], object]]:
    """Gives a function that waits for that process. If it fails, the run compiles those kernels itself."""
    options = chain.options
    needs_both = multiplied(options.methods) and any(isinstance(each, NeighbourScore) for each in options.methods)
    has_a_core = chain.runner.on_this_machine and (options.threads or available_cores()) > 1
    if os.path.exists(cache_folder()) or options.plan or not (needs_both and has_a_core and sys.executable):
        yield lambda: None
        return
    with open(edges := chain.scratch_path(), "w") as file:
        file.write("source,target\na,b\nb,c\n")
    helper = subprocess.Popen(
        [sys.executable, "-P", "-m", "mrlink", "predict", edges, "--score", RA.name],
        env=os.environ | {"PYTHONPATH": package_home(), "TMPDIR": chain.scratch, "MRJOB_CONF": os.devnull}
        | {"MRLINK_CACHE_DIR": os.path.dirname(cache_folder())},
        stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
    )  # fmt: skip
    try:
        yield helper.wait
    finally:
        helper.kill()
        helper.wait()
