"""Arrow strings as the two flat arrays that blocks and kernels take."""

from typing import Any

import numpy as np
import pyarrow as pa

from mrlink.mr_jobs.core.blocks import Block


def to_strings(block: Block) -> Any:
    """The "ends" and "text" of a block as an Arrow array, without a copy."""
    buffers = [None, pa.py_buffer(block["ends"]), pa.py_buffer(block["text"])]
    return pa.Array.from_buffers(pa.large_string(), len(block["ends"]) - 1, buffers)


def text_bytes(strings: Any) -> memoryview:
    """The bytes of all the strings of an Arrow array, end to end."""
    if not len(strings):
        return memoryview(b"")
    ends = np.frombuffer(strings.buffers()[1], np.int64 if strings.type == pa.large_string() else np.int32)
    return memoryview(strings.buffers()[2] or b"")[ends[strings.offset] : ends[strings.offset + len(strings)]]


def from_strings(strings: Any) -> Block:
    strings = strings.cast(pa.large_string())
    ends = np.frombuffer(strings.buffers()[1] or bytes(8), np.int64)[strings.offset : strings.offset + len(strings) + 1]
    return {"ends": ends - ends[0], "text": np.frombuffer(text_bytes(strings), np.uint8).copy()}


def can_hold(kind: Any, ids: Any) -> bool:
    """Whether these ids can be given this Arrow type without a change."""
    try:
        typed = ids.cast(kind)
    except pa.ArrowException:
        return False
    return not pa.types.is_integer(kind) or typed.cast(ids.type).equals(ids)  # 007 is not 7
