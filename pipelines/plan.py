"""The chain, stage by stage. These lists are what runs, and what --plan prints.

A stage names its job, and the method that sizes that job for the run at hand. Each job reads the one before it.
"""

from typing import Any

from mrlink.mr_jobs.analysis.excluded_pairs import ExcludedPairs
from mrlink.mr_jobs.analysis.given_scores import GivenScores
from mrlink.mr_jobs.analysis.list_links import ListLinks
from mrlink.mr_jobs.analysis.list_metrics import ListMetrics
from mrlink.mr_jobs.analysis.own_negatives import OwnNegatives
from mrlink.mr_jobs.analysis.pair_curves import PairCurves
from mrlink.mr_jobs.analysis.rank_negatives import RankNegatives
from mrlink.mr_jobs.analysis.sampled_curves import SampledCurves
from mrlink.mr_jobs.analysis.score_pairs import ScorePairs
from mrlink.mr_jobs.analysis.score_statistics import ScoreStatistics
from mrlink.mr_jobs.analysis.store_graph import StoreGraph
from mrlink.mr_jobs.analysis.top_n import TopN
from mrlink.mr_jobs.analysis.training_rows import TrainingRows
from mrlink.mr_jobs.degree_order import DegreeOrder
from mrlink.mr_jobs.neighbour_pairs import NeighbourPairs
from mrlink.mr_jobs.number_nodes import NumberNodes
from mrlink.mr_jobs.ppr_hubs import PPRHubs
from mrlink.mr_jobs.ppr_join import PPRJoin
from mrlink.mr_jobs.ppr_multiply import PPRMultiply
from mrlink.mr_jobs.row_normalize import RowNormalize
from mrlink.mr_jobs.source_rows import SourceRows
from mrlink.mr_jobs.spectral_multiply import SpectralMultiply
from mrlink.mr_jobs.start_matrix import StartMatrix
from mrlink.mr_jobs.symmetrize import Symmetrize
from mrlink.mr_jobs.top_k import TopK
from mrlink.pipelines.chain import Job, Stage
from mrlink.pipelines.factoring import Factoring
from mrlink.pipelines.preparing import Preparing
from mrlink.pipelines.scoring import Pass

# From files to the graph.
PREPARE = [
    READ := Stage(NumberNodes, "read and number nodes", Preparing.read),
    SYMMETRIZE := Stage(Symmetrize, "symmetrize", Preparing.symmetrize),
    Stage(DegreeOrder, "degree order", Preparing.degree_order),  # left out with one panel
    NORMALIZE := Stage(RowNormalize, "row-normalize", Preparing.row_normalize),
]

# From the graph to suggestions.
PREDICT = [
    START := Stage(StartMatrix, "start matrix", Pass.start_matrix),
    OWN_LINKS := Stage(SourceRows, "source rows", Pass.source_rows),  # left out with one panel
    Stage(PPRMultiply, "multiply", Pass.multiplies),  # left out if no score needs it
    HUBS := Stage(PPRHubs, "hub vectors", Pass.hub_vectors),  # left out with one panel
    JOIN := Stage(PPRJoin, "multiply", Pass.joins),  # in place of those multiplies, with several panels
    Stage(TopK, "neighbour pairs and top K", Pass.write_lists),
]

# What the other commands and options run, beside those two or in place of the second.
STORE = [READ, Stage(StoreGraph, "store the graph", Preparing.store)]
SPECTRUM = [Stage(SpectralMultiply, "spectral multiply", Factoring.multiplies)]
EXCLUDE = [Stage(ExcludedPairs, "number the excluded pairs", Pass.read_pairs)]
PREDICTIONS = [Stage(GivenScores, "number the predictions", Pass.read_pairs)]
STATISTICS = [START, Stage(ScoreStatistics, "score statistics", Pass.score_blocks)]
TOP_N = [START, OWN_LINKS, HUBS, JOIN, Stage(TopN, "neighbour pairs and top N", Pass.score_blocks)]
LEAST_PLAUSIBLE = [START, Stage(TopN, "least plausible links", Pass.score_blocks)]
SCORE_PAIRS = [Stage(ScorePairs, "score pairs", Pass.score_pairs)]
LIST_LINKS = [START, Stage(ListLinks, "list links", Pass.list_links)]
JUDGE_LISTS = [
    *PREDICT[:-1],
    Stage(NeighbourPairs, "neighbour pairs", Pass.merge_panels),  # left out with one panel
    Stage(ListMetrics, "neighbour pairs and metrics", Pass.score_blocks),
]
JUDGE_ALL_PAIRS = [START, Stage(PairCurves, "curves over all pairs", Pass.score_blocks)]
JUDGE_DRAWN_PAIRS = [START, Stage(SampledCurves, "curves over sampled pairs", Pass.score_blocks)]
JUDGE_OWN_NEGATIVES = [Stage(OwnNegatives, "rank among own negatives", Pass.compare_pairs)]
JUDGE_NEGATIVES = [START, Stage(RankNegatives, "rank among negatives", Pass.score_blocks)]
TEACH = [START, Stage(TrainingRows, "training rows", Pass.score_blocks)]


def lay_out(stages: list[Stage], context: Preparing | Factoring | Pass, **settings: Any) -> Job[Any]:
    """The last stage's job, which gets the further settings. Its finish() runs the stages; steps() lists them."""
    job = None
    for stage in stages:
        further = settings if stage is stages[-1] else {}
        job = stage.make_job(context, stage, job, **further) or job
    assert job
    return job
