"""For a graph in panels: what each hub passes on, worked out once for all the tasks and rounds of ppr_join.

In:     one line for each panel, with its number
Out:    publishes "vectors-j": for each walk, the part of every hub's vector that passes through panel j
Memory: those vectors, and an accumulator on each thread
"""

from functools import partial

import numpy as np
from mrjob.step import MRStep

from mrlink.mr_jobs.core.blocks import Block, nest, save_block
from mrlink.mr_jobs.core.sparse import NODE
from mrlink.mr_jobs.core.threads import in_threads
from mrlink.mr_jobs.scores.families.walks import multiplied
from mrlink.mr_jobs.scores.hubs import vector_length, vectors_name
from mrlink.mr_jobs.scores.partial_sums import proposals
from mrlink.mr_jobs.scores.settings import Scoring
from mrlink.mr_jobs.task.job import BlockJob, NoSummary
from mrlink.mr_jobs.task.opening import SCORING_FILES, open_suggester

_BATCHES = 512


class PPRHubs(BlockJob[Scoring, NoSummary]):
    SETTINGS, SIDE_FILES = Scoring, SCORING_FILES
    INPUT = "lines"

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper=self.mapper_hub_vectors)]

    def mapper_hub_vectors(self, _: None, line: str) -> None:
        self.panel = int(line)
        suggester, found = open_suggester(self), Block()
        scorer, walks = suggester.scorer, multiplied(suggester.methods)
        for walk in walks:
            length = vector_length(proposals(self.settings.top_k, scorer.graph.panels), scorer.scoring)
            vectors = walk.hub_vectors(scorer, length, suggester.targets)
            hubs = np.arange(len(vectors.ready), dtype=NODE)
            batches = [hubs[at::_BATCHES].copy() for at in range(min(len(hubs), _BATCHES))]  # of about equal work
            for _batch in in_threads(partial(vectors.fill, scorer), batches, self.threads):
                self.advance(1 / len(batches) / len(walks))
            found |= nest(walk.name, vectors.as_block())
        save_block(self.publish(vectors_name(self.panel)), found)


if __name__ == "__main__":
    PPRHubs.run()
