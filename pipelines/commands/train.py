"""mrlink train."""

from typing import Any

from mrlink.mr_jobs.scores.learned.model import model_text
from mrlink.pipelines.chain import Chain
from mrlink.pipelines.dataset import Dataset
from mrlink.pipelines.graphs import prepare_graph, summarize
from mrlink.pipelines.learning import Learning, describe, public
from mrlink.pipelines.writing import check_ending, whole_file, writable_path


def run(chain: Chain, edges: Any) -> dict[str, Any]:
    learning = Learning(chain)
    dataset = Dataset(chain, edges, learning.wanted)
    check_ending(chain.options.output, ["json"])
    output = writable_path(chain.options.output, dataset.paths)
    graph = prepare_graph(dataset)
    summarize(dataset, graph.summary)
    model = learning.train(dataset, graph, [])
    chain.progress.note("learned", describe(model))
    with whole_file(output) as file:
        file.write(model_text(model))
    return public(model)
