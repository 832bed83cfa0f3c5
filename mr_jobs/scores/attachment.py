"""pa over all candidates. Nearly every pair has a score, so they are counted by degree and never listed."""

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, batches, row_numbers
from mrlink.mr_jobs.core.blocks import Block
from mrlink.mr_jobs.scores.definitions import attachment_sides
from mrlink.mr_jobs.scores.distribution import merge_tallies, tally_counts
from mrlink.mr_jobs.scores.scorer import Scorer


def tally_attachment(scorer: Scorer, sources: Array) -> tuple[Block, Array]:
    """The tally of these sources' pa scores, and the moments of each row."""
    left, right = attachment_sides(scorer.graph, scorer.scoring.via)
    degrees, members = scorer.once("degree classes", lambda: np.unique(right, return_counts=True))
    links = scorer.graph.rows("out", sources)
    row = np.append(row_numbers(links.indptr), np.arange(len(sources)))
    not_candidates = right[np.append(links.indices, sources)]

    own_degrees, own_members = np.unique(left[sources], return_counts=True)
    tallies = [tally_counts(np.zeros(0), np.zeros(0, np.int64))]
    for part in batches(np.full(len(own_degrees), len(degrees)), 1 << 21):
        low, high = own_degrees[part][[0, -1]]
        inside = (left[sources][row] >= low) & (left[sources][row] <= high)
        values = np.append(np.outer(own_degrees[part], degrees), (left[sources][row] * not_candidates)[inside])
        counts = np.append(np.outer(own_members[part], members), np.full(inside.sum(), -1))
        tallies.append(tally_counts(values, counts))

    moments = [
        left[sources] ** power
        * (float(members @ (degrees**power).astype(np.int64)) - np.bincount(row, not_candidates**power, len(sources)))
        for power in (1, 2)
    ]
    return merge_tallies(tallies), np.column_stack(moments)
