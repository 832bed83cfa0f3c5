"""For `mrlink check`: prints what a task finds on its node. It imports no library before it has tried them all."""

import importlib
import json
import os
import socket
import sys
from typing import Any


def findings(libraries: list[str]) -> dict[str, Any]:
    found: dict[str, Any] = dict(host=socket.gethostname(), python=sys.version_info[:3], libraries={}, missing={})
    for name in libraries:
        try:
            module = importlib.import_module(name)
            found["libraries"][name] = getattr(module, "__version__", None) or module.VERSION
        except Exception as error:  # a broken install can raise anything
            found["missing"][name] = str(error)
    if sys.version_info >= (3, 11):  # noqa: UP036 (finding that out is the point)
        from mrlink.mr_jobs.core.kernel_cache import cache_folder

        found |= {"cache": cache_folder(), "unwritable": _try_to_write()}
    return found


def _try_to_write() -> str:
    """What goes wrong when a task writes to the work folder, if anything does."""
    from mrlink.mr_jobs.core.errors import MrlinkError
    from mrlink.mr_jobs.core.storage import Storage

    with open("settings.json") as file:
        site = json.load(file)["site"]
    attempt, user = (os.environ[f"mapreduce_{name}"] for name in ("task_attempt_id", "job_user_name"))
    try:
        target = f"{site['errors'].rpartition('/')[0]}/{attempt}"
        Storage(site["hadoop"], user).put(os.path.abspath("settings.json"), target)
    except (MrlinkError, OSError) as error:
        return str(error)
    return ""


if __name__ == "__main__":
    print(json.dumps(findings(sys.argv[1:])))
