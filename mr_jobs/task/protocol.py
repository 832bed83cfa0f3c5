"""How blocks travel between tasks, and how keys find their reducers."""

import base64
import itertools
import os
import shutil
import uuid

from mrlink.mr_jobs.core.blocks import Block, StoredBlock, deserialize, map_block, save_block, serialize

_SPILL_ABOVE = 1 << 12


class BlockProtocol:
    """One line for a block: its bytes in base64 or, given a spill folder, the name of a file that holds them."""

    def __init__(self, spill_folder: str | None = None) -> None:
        self.spill_folder = spill_folder

    def read(self, line: bytes) -> tuple[str, Block]:
        key, _, value = line.partition(b"\t")
        if value.startswith(b"@"):
            return key.decode(), map_block(os.fsdecode(base64.b64decode(value[1:])))
        return key.decode(), deserialize(bytearray(base64.b64decode(value)))

    def write(self, key: str, block: Block) -> bytes:
        if not self.spill_folder or sum(getattr(value, "nbytes", 0) for value in block.values()) < _SPILL_ABOVE:
            return key.encode() + b"\t" + base64.b64encode(b"".join(serialize(block)))
        path = os.path.join(self.spill_folder, uuid.uuid4().hex)
        if isinstance(block, StoredBlock):
            keep_copy(block.path, path)
        else:
            save_block(path, block)
        return key.encode() + b"\t@" + base64.b64encode(os.fsencode(path))


def keep_copy(path: str, copy: str) -> None:
    try:
        os.link(path, copy)
    except OSError:  # another file system, or one without hard links
        shutil.copyfile(path, copy)


def hadoop_partition(key: str, reducers: int) -> int:
    """The reducer that Hadoop's default partitioner picks for a key."""
    code = 1
    for byte in key.encode():
        code = (31 * code + byte) & 0x7FFFFFFF
    return code % reducers


def routed_key(label: str, reducer: int, reducers: int) -> str:
    """A key that sorts like the label and reaches the given reducer. Plain numbers would leave most of them idle."""
    letters = [chr(code) for code in range(ord("A"), ord("A") + 31)]  # 31 in a row reach every hash value
    suffixes = ("".join(word) for size in itertools.count() for word in itertools.product(letters, repeat=size))
    return next(key for suffix in suffixes if hadoop_partition(key := f"{label}.{suffix}", reducers) == reducer)
