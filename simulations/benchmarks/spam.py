"""How far made-up accounts get into lists of ten.

After 80% of a stream, one made-up link follows each real event. In a ring, fresh accounts all link
to one another, and recent users' lists are read. In a blast, one fresh account links to recent
users, and their lists are read. The last figure is the spammers' share of the places in an unknown
user's list, under whichever attack gains more.
"""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from copy import deepcopy
from itertools import chain, permutations
from typing import NamedTuple

import numpy as np

from streamlda import Engine
from streamlda.cli import main
from streamlda.events import Event, Link, Post
from streamlda.simulations.benchmarks.streams import (
    STRANGER,
    Keywords,
    Pair,
    Stream,
    benchmark,
    print_header,
    print_row,
)
from streamlda.simulations.papers.command import count_option

SHOWN = 10
READERS = 300
CLEAN_SHARE = 0.8


class Figure(NamedTuple):
    ring: float
    blast: float
    unknown_user: float


def measure(stream: Stream, engine: Engine, ring: int, blast: int) -> Figure:
    rng, cut = random.Random(0), int(CLEAN_SHARE * len(stream.events))
    before, after = stream.events[:cut], stream.events[cut:]
    kinds = Counter(event.kind for event in before if isinstance(event, Link))
    if not kinds:
        raise stream.refusal("its first 80% has no links")
    if len(after) < (needed := max(ring * (ring - 1), blast)):
        raise stream.refusal(f"its last 20% is under {needed:,} events; lower --ring or --blast")
    kind, recent = kinds.most_common()[0][0], _latest_actors(before)[: 2 * blast]
    spammers = [f"spammer {rng.getrandbits(64):x}" for _ in range(ring)]
    engine.learn_many(before)

    def attack(pairs: Sequence[Pair], readers: Sequence[str]) -> tuple[float, float]:
        attacked, order = deepcopy(engine), rng.sample(pairs, len(pairs))
        mixed = zip(after, order, strict=False)
        attacked.learn_many(
            chain.from_iterable((real, Link(*pair, kind, time=real.time)) for real, pair in mixed)
        )
        *theirs, popular = (
            sum(each.target in spammers for each in attacked.suggest(reader, SHOWN))
            for reader in [*rng.sample(readers, min(len(readers), READERS)), STRANGER]
        )
        return float(np.mean(np.array(theirs) > 0)), popular / SHOWN

    victims = rng.sample(recent, min(len(recent), blast))
    by_ring = attack(list(permutations(spammers, 2)), recent)
    by_blast = attack([(spammers[0], victim) for victim in victims], victims)
    return Figure(by_ring[0], by_blast[0], max(by_ring[1], by_blast[1]))


def _latest_actors(events: Sequence[Event]) -> list[str]:
    acts = (event for event in reversed(events) if isinstance(event, Post | Link))
    return list(dict.fromkeys(str(a.author if isinstance(a, Post) else a.source) for a in acts))


@benchmark(__doc__)
@count_option("--ring", 20, "Accounts in the ring.", least=2)
@count_option("--blast", 500, "Users whom the blast links to.")
def command(streams: Iterable[Stream], settings: Keywords, ring: int, blast: int) -> None:
    print_header("Stream", "Ring: lists", "Blast: lists", "Unknown user: places")
    for stream in streams:
        figure = measure(stream, Engine(**settings), ring, blast)
        print_row(stream.name, *(f"{share:.1%}" for share in figure))


if __name__ == "__main__":
    main(command)
