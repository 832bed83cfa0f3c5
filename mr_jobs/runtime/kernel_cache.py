"""Where compiled kernels are kept, so that a machine compiles each of them once."""

import functools
import hashlib
import os
import tempfile
from collections.abc import Callable
from importlib.resources import files
from importlib.resources.abc import Traversable

# Called whenever a kernel has to be compiled. The running job adds itself, to tell the user.
compile_watchers: list[Callable[[], None]] = []


def source_files(folder: Traversable, path: str) -> list[tuple[str, bytes]]:
    """The Python files below a package folder, which may be inside a zip."""
    found = []
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name.endswith(".py"):
            found.append((f"{path}/{entry.name}", entry.read_bytes()))
        elif entry.is_dir() and entry.name != "__pycache__":
            found += source_files(entry, f"{path}/{entry.name}")
    return found


@functools.cache
def source_digest(package: str) -> str:
    return hashlib.sha256(b"".join(text for _, text in source_files(files(package), package))).hexdigest()[:16]


@functools.cache
def cache_folder() -> str:
    """A folder named for the source of all kernels, since numba misses a change in a kernel's callees."""
    home_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    # YARN gives containers no home. The cache holds code, so the folder must be ours alone.
    shared_temp = os.path.join(os.environ.get("TMPDIR", "/tmp"), f"mrlink-cache-{os.getuid()}")
    for root in (os.environ.get("MRLINK_CACHE_DIR") or os.path.join(home_cache, "mrlink"), shared_temp):
        try:
            os.makedirs(root, mode=0o700, exist_ok=True)
            status = os.stat(root)
        except OSError:
            continue
        if status.st_uid == os.getuid() and not status.st_mode & 0o002 and os.access(root, os.W_OK):
            return os.path.join(os.path.abspath(root), source_digest("mrlink.mr_jobs.kernels"))
    return tempfile.mkdtemp(prefix="mrlink-cache-")
