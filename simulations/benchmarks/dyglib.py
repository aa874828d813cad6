"""DyGLib's transductive protocol (Yu et al., 2023): average precision on a stream's last 15%.

Each link is set against one negative. A random one has the same source and any target; a historical
one is a pair that has linked before, but does not in this batch. The figure is the mean over
batches of 200, in percent.
"""

import random
from collections.abc import Iterable
from itertools import product

import numpy as np
from sklearn.metrics import average_precision_score

from streamlda.cli import main
from streamlda.errors import StreamldaError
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
    batches,
    method_named,
    protocol_options,
    replay,
)

# DyGLib's own seeds and generators, so that its node ids give its draws.
TEST_SEED, WITHHOLDING_SEED = 2, 2020
WITHHELD_SHARE = 0.1


def random_targets(links: Links) -> Array:
    """One for each test link."""
    generator, drawn = np.random.RandomState(TEST_SEED), []
    everyone = np.unique(links.sources), np.unique(links.targets)
    for rows in batches(links.test, len(links.pairs)):
        # DyGLib draws whole pairs, and keeps their targets.
        drawn.append([generator.choice(ends, rows.stop - rows.start) for ends in everyone][1])
    return np.concatenate(drawn)


def historical_pairs(links: Links) -> Array:
    """One for each test link. Where a batch has too few to draw from, random pairs fill it."""
    generator, drawn = np.random.RandomState(TEST_SEED), []
    for rows in batches(links.test, len(links.pairs)):
        times, size = links.times[rows], rows.stop - rows.start
        until_start, until_end = links.times.searchsorted(times[[0, -1]], "right")
        current = set(links.pairs[links.times.searchsorted(times[0]) : until_end])
        # DyGLib numbers them as a set of pairs does.
        earlier = np.array(list(set(links.pairs[:until_start]) - current), int).reshape(-1, 2)
        if len(earlier) >= size:
            drawn.append(earlier[generator.choice(len(earlier), size, replace=False)])
        else:
            drawn += [_other_pairs(links, rows, size - len(earlier), generator), earlier]
    return np.concatenate(drawn)


def _other_pairs(links: Links, rows: slice, count: int, generator: np.random.RandomState) -> Array:
    everyone = product(np.unique(links.sources).tolist(), np.unique(links.targets).tolist())
    others = sorted(set(everyone) - set(links.pairs[rows]))
    if not others:
        raise StreamldaError("every possible pair links in one batch, so there are no negatives")
    return np.array(others)[generator.choice(len(others), count, replace=len(others) < count)]


def withheld(links: Links) -> Array:
    """The training links that DyGLib keeps for its inductive test: a tenth of the users'."""
    later = [set(ends[links.validation :].tolist()) for ends in (links.sources, links.targets)]
    pool = list(later[0].union(later[1]))
    count = min(int(WITHHELD_SHARE * len(links.names)), len(pool))
    users = random.Random(WITHHOLDING_SEED).sample(pool, count)
    in_training = np.arange(len(links.pairs)) < links.validation
    return np.asarray(np.isin(links.pairs, users).any(axis=1) & in_training)


def precisions(
    links: Links, method: Method, sees: str, targets: Array, pairs: Array
) -> tuple[float, float]:
    """Against the random `targets`, and against the historical `pairs`."""
    by_target, by_pair = [], []  # for each test link, its score and its negative's
    for turn in replay(links, method, sees):
        own = slice(turn.start - links.test, turn.stop - links.test)
        for (source, target), rival in zip(links.pairs[turn], targets[own], strict=True):
            by_target.append(method.score(source, np.array([target, rival])))
        both = np.concatenate([links.pairs[turn], pairs[own]])
        by_pair += method.score_pairs(*both.T).reshape(2, -1).T.tolist()
    return _mean_precision(np.array(by_target)), _mean_precision(np.array(by_pair))


def _mean_precision(scores: Array) -> float:
    parts = (scores[rows] for rows in batches(0, len(scores)))
    return float(np.mean([average_precision_score([1, 0] * len(p), p.ravel()) for p in parts]))


def contestant(name: str, links: Links, settings: Keywords) -> Method:
    def window(times: Array) -> float:
        return float(np.quantile(times, 1 - HELD_SHARE))

    return method_named(name, links, settings, window, withheld(links))


@benchmark(__doc__)
@protocol_options
def command(
    streams: Iterable[Stream], settings: Keywords, methods: tuple[str, ...], sees: str
) -> None:
    print_header("Stream", "Method", "Random negatives", "Historical negatives")
    for stream in streams:
        links = Links(stream)
        negatives = random_targets(links), historical_pairs(links)
        for name in methods:
            figures = precisions(links, contestant(name, links, settings), sees, *negatives)
            print_row(stream.name, name, *(f"{100 * figure:.2f}" for figure in figures))


if __name__ == "__main__":
    main(command)
