"""The Temporal Graph Benchmark's protocol (Huang et al., 2023): MRR on a stream's last 15%.

A link's target is ranked among all the stream's targets, less the others that its source links to
at the same instant. Ties share their mean rank.
"""

from collections import defaultdict
from collections.abc import Iterable

import click
import numpy as np

from streamlda.cli import main
from streamlda.kernels.structs import Array
from streamlda.simulations.benchmarks.streams import (
    Keywords,
    Stream,
    benchmark,
    print_header,
    print_row,
)
from streamlda.simulations.benchmarks.temporal import (
    HELD_SHARE,
    Links,
    Method,
    method_named,
    protocol_options,
    replay,
)

SEED = 42


def mrr(links: Links, method: Method, sees: str, negatives: int | None = None) -> float:
    # As in TGB, any user whose number lies within those of the targets may be one.
    users = np.array(sorted(links.names))
    users = users[(links.targets.min() <= users) & (users <= links.targets.max())]
    columns, generator = users.searchsorted(links.targets), np.random.default_rng(SEED)
    in_training, at_once = defaultdict(list), defaultdict(list)
    for row, source in enumerate(links.sources.tolist()):
        if row < links.validation:
            in_training[source].append(columns[row])
        elif row >= links.test:
            at_once[source, links.times[row]].append(columns[row])

    ranks = []
    for turn in replay(links, method, sees):
        sources = links.sources[turn].tolist()
        scores = {source: method.score(source, users) for source in set(sources)}
        for source, column, time in zip(sources, columns[turn], links.times[turn], strict=True):
            rivals = np.delete(np.arange(len(users)), at_once[source, time])
            if negatives:
                rivals = _drawn(rivals, np.isin(rivals, in_training[source]), negatives, generator)
            own, theirs = scores[source][column], scores[source][rivals]
            ranks.append(1 + np.sum(theirs > own) + np.sum(theirs == own) / 2)
    return float(np.mean(1 / np.array(ranks)))


def _drawn(rivals: Array, is_old: Array, count: int, generator: np.random.Generator) -> Array:
    """Up to half are the source's targets in training."""
    old = generator.permutation(rivals[is_old])[: count // 2]
    return np.append(old, generator.permutation(rivals[~is_old])[: count - len(old)])


def contestant(name: str, links: Links, settings: Keywords) -> Method:
    span = HELD_SHARE * np.ptp(links.times[: links.validation])
    return method_named(name, links, settings, window=lambda times: times[-1] - span)


@benchmark(__doc__)
@protocol_options
@click.option("--negatives", type=click.IntRange(1), help="Rank among this many, and not all.")
def command(
    streams: Iterable[Stream],
    settings: Keywords,
    methods: tuple[str, ...],
    sees: str,
    negatives: int | None,
) -> None:
    print_header("Stream", "Method", "MRR")
    for stream in streams:
        links = Links(stream)
        for name in methods:
            figure = mrr(links, contestant(name, links, settings), sees, negatives)
            print_row(stream.name, name, f"{figure:.4f}")


if __name__ == "__main__":
    main(command)
