"""Into how many panels a graph is cut: the fewest with which every task fits, unless the work needs it whole."""

import dataclasses
import math
from collections.abc import Callable

from mrlink.mr_jobs.core.errors import InputError
from mrlink.mr_jobs.graph.schema import GraphSummary
from mrlink.pipelines import sizing
from mrlink.pipelines.chain import Chain
from mrlink.pipelines.launch import Memory
from mrlink.pipelines.options import MAX_PANELS, Options, flag


def _needing_it_whole(options: Options) -> str | None:
    """The part of the work that panels cannot do, as the user wrote it."""
    if "panels" not in (field.name for field in Options.fields_of(options.command)):
        return f"mrlink {options.command}"
    if options.attributes is not None:  # before the scores, since it adds one to the defaults
        return flag("attributes")
    for method in dataclasses.replace(options, panels=2).methods:
        if not method.by_panels:
            return method.name if not method.parts else flag(method.name.partition(":")[0])
    if options.negatives is not None:
        return flag("negatives")
    beside = "--top-n" if options.top_n else "--bipartite" if options.bipartite else None
    return f"--explain with {beside}" if options.explain and beside else None


def _largest_task(chain: Chain, graph: GraphSummary, threads: int, is_built: bool) -> float:
    options = dataclasses.replace(chain.options, panels=graph.panels)
    tasks: list[Memory] = [] if is_built else [sizing.writing_memory(graph)]
    tasks.append(sizing.scoring_memory(graph, options.methods, options.scoring()))
    return max(chain.runner.task_bytes(memory, threads) for memory in tasks)


def suits(chain: Chain, stored: GraphSummary) -> bool:
    """Whether a prepared graph's panels will do for this run. One machine can page in what does not fit."""
    options, runner = chain.options, chain.runner
    if _needing_it_whole(options):
        return stored.panels == 1 and options.panels in (None, 1)
    if options.panels:
        return options.panels == stored.panels
    return runner.on_this_machine or _largest_task(chain, stored, 1, is_built=True) <= runner.largest_task


def choose(chain: Chain, expected: Callable[[int], GraphSummary]) -> int:
    """`expected` tells what the graph will be like in so many panels."""
    options, runner = chain.options, chain.runner

    def fits(panels: int, threads: int) -> bool:
        return _largest_task(chain, expected(panels), threads, is_built=False) <= runner.largest_task

    if whole := _needing_it_whole(options):
        if (options.panels or 1) > 1 or not (runner.on_this_machine or fits(1, 1)):
            raise _refusal(chain, whole, _largest_task(chain, expected(1), 1, is_built=False))
        return 1
    if options.panels or fits(1, 1):
        return options.panels or 1
    # Panels cost time, so they are used only if they must be. It is then worth a few more to keep every core busy.
    choices = ((panels, threads) for threads in (runner.task_cores, 1) for panels in range(2, MAX_PANELS + 1))
    return next((panels for panels, threads in choices if fits(panels, threads)), 1)


def _refusal(chain: Chain, work: str, size: float) -> InputError:
    if (chain.options.panels or 1) > 1:
        remedy = "leave out --panels, or that"
    else:
        limit = chain.runner.largest_task / 2**30
        remedy = f"the limit is {limit:.1f} GB, so raise mrlink.node.memory.mb in mrjob.conf if the nodes have more"
    return InputError(
        f"{work} needs the whole graph in one task, and so a node with {math.ceil(size / 2**30 * 10) / 10} GB; {remedy}"
    )
