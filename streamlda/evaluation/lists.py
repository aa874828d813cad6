"""How widely the lists spread: a method can rank well and still show everyone the same few."""

import random
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct

if TYPE_CHECKING:
    from streamlda.engine import Engine

MOST_LISTS = 2000


class Spread(Struct, frozen=True):
    """Of the `accounts` that could be shown, `coverage` is the share that some list names.

    `widest` is the share of the lists that name the most suggested one. `gini` is 0 if all are
    named equally often, and near 1 if a few take every place.
    """

    lists: int
    accounts: int
    coverage: float
    widest: float
    gini: float


def spread(lists: Sequence[Sequence[str]], accounts: int) -> Spread | None:
    """None if the lists name nobody."""
    counts = np.sort(list(Counter(name for names in lists for name in names).values()))
    if not len(counts):
        return None
    places = np.arange(accounts - len(counts), accounts)  # those never named come first
    gini = counts @ (2 * places + 1 - accounts) / (accounts * counts.sum())
    widest = counts[-1] / len(lists)
    return Spread(len(lists), accounts, len(counts) / accounts, float(widest), float(gini))


def spread_now(engine: "Engine", k: int) -> Spread | None:
    """Of the first `k` suggestions for each of a seeded sample of people."""
    people, settings = engine.users(items=False), engine.settings
    readers = random.Random(settings.seed).sample(people, min(len(people), MOST_LISTS))
    lists = [
        [each.target for each in engine.suggest(reader, k, horizon=settings.horizon)]
        for reader in readers
    ]
    return spread(lists, sum(map(engine.may_show, engine.users())))
