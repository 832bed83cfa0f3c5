"""mrlink train."""

from typing import Any

from mr_jobs.scoring.model import model_text
from pipelines.chain import Chain
from pipelines.learning import Learning, describe, public
from pipelines.outputs import check_writable, whole_file
from pipelines.prepare import Dataset


def run(chain: Chain, edges: Any) -> dict[str, Any]:
    learning = Learning(chain)
    dataset = Dataset(chain, edges, learning.wanted)
    check_writable(chain.options.output, dataset.paths)
    graph = dataset.prepare()
    dataset.summarize(graph)
    model = learning.train(dataset, graph, [])
    chain.progress.note("learned", describe(model))
    with whole_file(chain.options.output) as file:
        file.write(model_text(model))
    return public(model)
