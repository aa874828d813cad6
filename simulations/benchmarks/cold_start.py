"""Placing a user who has text and no links: the mean rank of their targets, by `affinity`.

Users are dealt into five folds. Each fold's links are hidden in turn, the model is fitted to the
other links and all the text, and each hidden link's target is ranked among everyone.

`affinity` also reads the target's neighbours and their number. "Own text" is the same fit without
them, though links still shaped its topics and weights. "No links" is a fit that saw no link at all.
"""

from collections.abc import Iterable

import numpy as np

from streamlda import Engine
from streamlda.cli import main
from streamlda.events import Event, Post
from streamlda.simulations.benchmarks.streams import (
    Keywords,
    Stream,
    benchmark,
    print_header,
    print_row,
)
from streamlda.simulations.papers.command import count_option
from streamlda.simulations.papers.links import Placings, Scorer, folds

VARIANTS = "Affinity", "Own text", "No links"


def measure(stream: Stream, settings: Keywords, sweeps: int) -> tuple[int, dict[str, float]]:
    """The number of users, and each variant's mean rank."""
    posts = {at: event for at, event in enumerate(stream.events) if isinstance(event, Post)}
    pairs = {at: pair for at, pair in stream.pairs.items() if pair[0] != pair[1]}
    if not posts or not pairs:
        raise stream.refusal("it needs both posts and links")
    users = sorted({str(post.author) for post in posts.values()}.union(*pairs.values()))
    row_of = {user: row for row, user in enumerate(users)}
    links = np.array([[row_of[user] for user in pair] for pair in pairs.values()])

    def fitted(events: Iterable[Event]) -> Engine:
        engine = Engine(**settings)
        engine.learn_many(events)
        engine.converge(sweeps)
        return engine

    def scorer(engine: Engine) -> Scorer:
        return lambda sources: np.array([engine.affinity(users[row], users) for row in sources])

    placings, unlinked = {name: Placings() for name in VARIANTS}, fitted(posts.values())
    for fold in folds(links, len(users), len(users), np.random.default_rng(0)):
        shown = {(users[source], users[target]) for source, target in fold.training}
        engine = fitted(
            e for at, e in enumerate(stream.events) if at in posts or pairs.get(at) in shown
        )
        placings["Affinity"].add(scorer(engine), fold.test)
        engine._state.ties.modelled_kinds = 0  # the blend then finds no neighbour
        placings["Own text"].add(scorer(engine), fold.test)
        placings["No links"].add(scorer(unlinked), fold.test)
    return len(users), {name: each.rank for name, each in placings.items()}


@benchmark(__doc__)
@count_option("--fit-sweeps", 200, "Full sweeps of each fit.")
def command(streams: Iterable[Stream], settings: Keywords, fit_sweeps: int) -> None:
    print_header("Network", "Users", *VARIANTS, "Chance")
    for stream in streams:
        users, ranks = measure(stream, settings, fit_sweeps)
        cells = (f"{rank:,.0f}" for rank in (users, *ranks.values(), users / 2))
        print_row(stream.name, *cells)


if __name__ == "__main__":
    main(command)
