"""Where compiled kernels are kept, so that a machine compiles each of them once."""

import contextlib
import contextvars
import fcntl
import functools
import hashlib
import os
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from importlib.resources import files
from importlib.resources.abc import Traversable

COMPILING, DAMAGED = "compiling", "damaged"
_PATIENCE_SECONDS = 60  # the process that holds a lock may have been suspended

# Told when a kernel has to be compiled, or was found damaged. A running task sets it, to tell the user.
compile_watcher = contextvars.ContextVar[Callable[[str], None]]("compile_watcher", default=lambda news: None)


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
    # YARN gives containers no home, and a TMPDIR that ends with the task. The cache holds code, so it is ours alone.
    shared = (os.path.join(temp, f"mrlink-cache-{os.getuid()}") for temp in ("/tmp", os.environ.get("TMPDIR", "/tmp")))
    for root in (os.environ.get("MRLINK_CACHE_DIR") or os.path.join(home_cache, "mrlink"), *shared):
        try:
            os.makedirs(root, mode=0o700, exist_ok=True)
            status = os.stat(root)
            owners = {status.st_uid, os.lstat(root).st_uid}  # whoever owns a link can point it elsewhere later
        except OSError:
            continue
        if owners == {os.getuid()} and not status.st_mode & 0o002 and os.access(root, os.W_OK):
            return os.path.join(os.path.abspath(root), source_digest("mrlink.mr_jobs.kernels"))
    return tempfile.mkdtemp(prefix="mrlink-cache-")


@contextlib.contextmanager
def turn_to_compile(name: str) -> Iterator[None]:
    """Tasks that start together on a node wait for the one that compiles a kernel, and then find it in the cache."""
    with contextlib.ExitStack() as held:
        with contextlib.suppress(OSError):  # without a lock, they only do the work twice
            os.makedirs(cache_folder(), mode=0o700, exist_ok=True)
            file = held.enter_context(open(os.path.join(cache_folder(), f"{name}.lock"), "a"))
            deadline = time.monotonic() + _PATIENCE_SECONDS
            while time.monotonic() < deadline:
                with contextlib.suppress(BlockingIOError):
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                time.sleep(0.02)
        yield


def load_code(name: str) -> bytes | None:
    """What save_code() stored. Damaged machine code could crash or give wrong scores, so it is never returned."""
    try:
        with open(os.path.join(cache_folder(), name), "rb") as file:
            checksum, code = file.read(hashlib.sha256().digest_size), file.read()
    except OSError:
        return None
    if checksum != _checksum(name, code):
        compile_watcher.get()(DAMAGED)
        return None
    return code


def save_code(name: str, code: bytes) -> None:
    """A run can do without the cache, so a failure to write is none of the run's."""
    draft = os.path.join(cache_folder(), uuid.uuid4().hex)
    try:
        with open(draft, "wb") as file:
            file.write(_checksum(name, code) + code)
        os.replace(draft, os.path.join(cache_folder(), name))
    except OSError:
        with contextlib.suppress(OSError):
            os.remove(draft)


def _checksum(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest()
