"""What text, the link factor, the clique prior and the graph features each add to predictions.

The figure is MRR@20 on the first-time links of a stream's last 30% whose two ends are known,
each asked about before its step of about 100 events is learned.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from streamlda import Engine
from streamlda.cli import main
from streamlda.kernels.structs import Array
from streamlda.simulations.benchmarks.next_links import TOP, questions, reciprocals
from streamlda.simulations.benchmarks.streams import (
    Keywords,
    Stream,
    benchmark,
    print_header,
    print_row,
    rank_in,
)


def _without_link_factor(settings: Keywords) -> Engine:
    engine = Engine(**settings)
    engine._state.model.sampler.most_pairs = 0  # the regression is still fitted, and still used
    return engine


VARIANTS: dict[str, Callable[[Keywords], Engine]] = {
    "text": lambda settings: Engine(**settings | {"without": ["text"]}),
    "link factor": _without_link_factor,
    "clique prior": lambda settings: Engine(**settings | {"clique_alpha": 1e6}),
    "graph": lambda settings: Engine(**settings | {"without": ["graph"]}),
}


class Gain(NamedTuple):
    """Of the whole engine over one without a part, with half of a 95% interval over the links."""

    share: float
    margin: float


class Figure(NamedTuple):
    links: int
    mrr: float
    gains: dict[str, Gain]


def measure(stream: Stream, settings: Keywords) -> Figure:
    whole, gains = reciprocal_ranks(Engine(**settings), stream), {}
    for part, make in VARIANTS.items():
        without = reciprocal_ranks(make(settings), stream)
        change = (whole - without) / without.mean()
        gains[part] = Gain(change.mean(), 1.96 * change.std() / len(change) ** 0.5)
    return Figure(len(whole), whole.mean(), gains)


def reciprocal_ranks(engine: Engine, stream: Stream) -> Array:
    asked, ranks = set(questions(stream)[0]), []
    for step in stream.steps():
        for (source, target), at in stream.pairs_in(step).items():
            if at in asked:
                ranks.append(rank_in(engine.suggest(source, TOP), target))
        engine.learn_many(stream.events[step])
    return reciprocals(ranks)


@benchmark(__doc__)
def command(streams: Iterable[Stream], settings: Keywords) -> None:
    print_header("Stream", "Links", "MRR", *VARIANTS)
    for stream in streams:
        links, mrr, gains = measure(stream, settings)
        cells = [f"{gain.share:+.1%} ± {gain.margin:.1%}" for gain in gains.values()]
        print_row(stream.name, f"{links:,}", f"{mrr:.3f}", *cells)


if __name__ == "__main__":
    main(command)
