"""A block is a dict of numpy arrays and small JSON values. This is its binary form.

A version mark, a JSON header, then the raw arrays, aligned so that they can be memory-mapped.
"""

import contextlib
import json
import math
import mmap
import os
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.errors import InputError

Block = dict[str, Any]

_MARK = b"mrlink01"
_ALIGNMENT = 64
_MAP_ABOVE = 1 << 20  # a mapping holds a file descriptor, so the many small blocks are read instead
_ZEROS = 1 << 22
HUGE_FILE = 1 << 28


class Later(NamedTuple):
    """Stands for an array that is never whole in memory. It is written from its pieces, or without any as zeros."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    pieces: Iterable[Array] | None = None  # None: to be filled in through map_block(..., writable=True)


class StoredBlock(Block):
    """A block that is already in a file, and need not be written again."""

    path: str


def _size(dtype: Any, shape: tuple[int, ...]) -> int:
    return math.prod(shape) * np.dtype(dtype).itemsize


def serialize(block: Block) -> Iterator[bytes | memoryview]:
    arrays = {name: value for name, value in block.items() if isinstance(value, np.ndarray | Later)}
    header = json.dumps(
        {
            "values": {name: value for name, value in block.items() if name not in arrays},
            "arrays": {name: [array.dtype.str, array.shape] for name, array in arrays.items()},
        }
    ).encode()
    yield _MARK + len(header).to_bytes(8, "little") + header + bytes(-(16 + len(header)) % _ALIGNMENT)
    for array in arrays.values():
        size = _size(array.dtype, array.shape)
        if isinstance(array, Later) and array.pieces is None:
            # Real zeros, not a hole: a full disk must fail here, and not as a bus error in the mapping.
            yield from (bytes(min(_ZEROS, size - at)) for at in range(0, size, _ZEROS))
        else:
            for piece in getattr(array, "pieces", [array]):
                yield np.ascontiguousarray(piece).reshape(-1).view(np.uint8).data
        yield bytes(-size % _ALIGNMENT)


def deserialize(buffer: Any) -> Block:
    view = memoryview(buffer)
    if view[:8] != _MARK:
        raise InputError("this is not a block written by this version of mrlink; run the earlier job again")
    at = 16 + int.from_bytes(view[8:16], "little")
    header = json.loads(bytes(view[16:at]))
    block = header["values"]
    for name, (dtype, shape) in header["arrays"].items():
        at += -at % _ALIGNMENT
        block[name] = np.frombuffer(buffer, dtype, math.prod(shape), at).reshape(shape)
        at += _size(dtype, shape)
    return block


def save_block(path: str, block: Block) -> None:
    with open(path, "wb") as file:
        file.writelines(serialize(block))


def ask_for_huge_pages(mapping: mmap.mmap) -> None:
    """Where the system has them for files, random reads of a large graph take a fifth less time."""
    with contextlib.suppress(AttributeError, OSError):
        mapping.madvise(mmap.MADV_HUGEPAGE)


def map_block(path: str, writable: bool = False) -> StoredBlock:
    """Open a saved block. Its arrays always look writable, or numba would compile each kernel twice."""
    with open(path, "r+b" if writable else "rb") as file:
        if writable or os.path.getsize(path) > _MAP_ABOVE:
            buffer: Any = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_WRITE if writable else mmap.ACCESS_COPY)
            if not writable and len(buffer) > HUGE_FILE:
                ask_for_huge_pages(buffer)
        else:
            buffer = bytearray(file.read())
    block = StoredBlock(deserialize(buffer))
    block.path = path
    return block


def nest(prefix: str, block: Block) -> Block:
    """The entries of a block under a prefix, to sit beside others in a larger one."""
    return {f"{prefix}/{name}": value for name, value in block.items()}


def unnest(prefix: str, block: Block) -> Block:
    return {name[len(prefix) + 1 :]: value for name, value in block.items() if name.startswith(prefix + "/")}
