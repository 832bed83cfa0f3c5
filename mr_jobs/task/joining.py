"""For the jobs that give each block of sources to every panel, and whose reducers join what the panels found."""

from typing import Any

from mrlink.mr_jobs.core.blocks import Block, nest, unnest
from mrlink.mr_jobs.task.job import BlockJob


def share_of(job: BlockJob[Any, Any], block: Block, found: Block, keeping: tuple[str, ...] = ()) -> tuple[str, Block]:
    """A mapper's record. That of the first panel also has the block's own fields, and those whose names begin so."""
    panel = job.panel or 0
    kept = {name: value for name, value in block.items() if not panel and ("/" not in name or name.startswith(keeping))}
    label = f"{block['first']:010d}{len(block['sources']) > 0:d}"  # the empty block for the header has a key of its own
    return job.key_for(label, block["position"]), kept | nest("found", found) | {"panel": panel}


def joined(shares: list[Block]) -> tuple[Block, list[Block]]:
    """The block, and what each panel found, in order."""
    shares = sorted(shares, key=lambda share: share["panel"])
    block = {name: value for name, value in shares[0].items() if name != "panel" and not name.startswith("found/")}
    return block, [unnest("found", share) for share in shares]
