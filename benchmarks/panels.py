"""What four panels cost against one, on the large graph."""

from benchmarks import inputs
from benchmarks.measure import OURS, THEIRS, check_same_scores, heading, predict, row

TARGETS = {"cn,aa,ra": 2, "ppr": 4}


def main():
    heading("Panels", "score", "one panel, s", "four, s", "ratio", "target")
    for score, target in TARGETS.items():
        predict(inputs.generated(5_000, 40_000, inputs.SEED), "--score", score, "--panels", 4)  # compiles
        one = predict(inputs.large(), "--score", score, "--panels", 1)
        OURS.replace(THEIRS)
        four = predict(inputs.large(), "--score", score, "--panels", 4)
        check_same_scores()
        row(score, one.seconds, four.seconds, four.seconds / one.seconds, target)
