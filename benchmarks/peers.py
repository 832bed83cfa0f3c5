"""Other ways to get the top 10 by resource allocation, on a graph small enough for all of them.

python -m benchmarks.peers NAME EDGES OUTPUT runs one of them.
"""

import heapq
import sys


def with_networkx(path):
    import networkx as nx

    graph = nx.read_edgelist(path, nodetype=int)
    for u in graph:
        candidates = {v for z in graph[u] for v in graph[z]} - {u, *graph[u]}
        yield u, [(score, v) for _, v, score in nx.resource_allocation_index(graph, [(u, v) for v in candidates])]


def with_networkit(path):
    import networkit as nk

    graph = nk.graphio.EdgeListReader("\t", 0).read(path)
    graph.removeMultiEdges()
    lists = {}
    pairs = nk.linkprediction.MissingLinksFinder(graph).findAtDistance(2)
    for (u, v), score in nk.linkprediction.ResourceAllocationIndex(graph).runOn(pairs):
        lists.setdefault(u, []).append((score, v))
        lists.setdefault(v, []).append((score, u))
    return lists.items()


def with_textbook_mrjob(path):
    from benchmarks.textbook_job import TextbookRA

    job = TextbookRA([path, "--no-conf"])
    with job.make_runner() as runner:
        runner.run()
        yield from job.parse_output(runner.cat_output())


PEERS = {"NetworKit": with_networkit, "networkx": with_networkx, "textbook mrjob": with_textbook_mrjob}


def main():
    from benchmarks import inputs
    from benchmarks.measure import THEIRS, check_same_scores, heading, predict, row, run

    graph = inputs.generated(5000, 40_000, inputs.SEED)
    ours = predict(graph, "--score", "ra", repeats=3)
    heading("ra on 5,000 nodes and 40,000 links", "tool", "s", "times mrlink's", "peak GB")
    row("mrlink", ours.seconds, 1.0, ours.resident)
    for name in PEERS:
        theirs = run("-m", "benchmarks.peers", name, graph, THEIRS)
        check_same_scores()
        row(name, theirs.seconds, theirs.seconds / ours.seconds, theirs.resident)


if __name__ == "__main__":
    peer, edges, output = sys.argv[1:]
    with open(output, "w") as file:
        file.write("source\ttarget\tmethod\trank\tscore\n")
        for source, scored in PEERS[peer](edges):
            file.writelines(
                f"{source}\t{v}\tra\t{rank}\t{score}\n" for rank, (score, v) in enumerate(heapq.nlargest(10, scored), 1)
            )
