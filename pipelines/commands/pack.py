"""mrlink pack."""

from mrlink.pipelines.chain import Chain
from mrlink.pipelines.runners.shipping import pack_libraries


def run(chain: Chain, _: None) -> None:
    chain.progress.begin("pack the libraries")
    for line in pack_libraries(chain.options.output):
        chain.progress.note("output", line)
