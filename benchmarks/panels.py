"""What four panels cost against one, on the large graph."""

import tempfile
from pathlib import Path

from benchmarks import inputs
from benchmarks.measure import OURS, THEIRS, check_same_scores, heading, predict, row, timed


def main():
    heading("Panels", "run", "one panel, s", "four, s", "ratio", "target")
    few, tenth = (inputs.sources_for(inputs.large(), count) for count in (10, inputs.LARGE[0] // 10))
    with tempfile.TemporaryDirectory(dir=inputs.FOLDER) as home:
        prepared = {panels: Path(home, str(panels)) for panels in (1, 4)}
        for panels, graph in prepared.items():
            timed("prepare", inputs.large(), "--panels", panels, "-o", graph)
            predict(graph, "--sources", few)  # compiles
        _compare("cn,aa,ra", 2, lambda panels: predict(inputs.large(), "--score", "cn,aa,ra", "--panels", panels))
        _compare("ppr, a tenth", 4, lambda panels: predict(prepared[panels], "--score", "ppr", "--sources", tenth))


def _compare(title, target, run_with):
    one = run_with(1)
    OURS.replace(THEIRS)
    four = run_with(4)
    check_same_scores()
    row(title, one.seconds, four.seconds, four.seconds / one.seconds, target)
