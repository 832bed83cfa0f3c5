"""Blocks of links, as number_nodes gives them: in the numbers of the dictionary of the mapper that read them."""

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.blocks import Block

NO_TARGET = -1  # a node that is listed without a link


def numbered(nodes: Block, links: Block, end: str) -> Array:
    """The final numbers of a block's sources or targets, with -1 where there is no node."""
    numbers = nodes[f"numbers/{links['dictionary']}"][links[end]]
    numbers[links[end] == NO_TARGET] = -1
    return numbers
