"""What TGB's and DyGLib's protocols share: the split, the replay, and the methods under test."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Protocol

import click
import numpy as np
from msgspec.structs import replace

from streamlda import Engine
from streamlda.cli.options import Command
from streamlda.kernels.structs import Array
from streamlda.simulations.benchmarks.streams import Keywords, Stream

BATCH = 200
HELD_SHARE = 0.15  # for validation, and as much for the test
METHODS = "streamlda", "edgebank", "edgebank-window"


class Links:
    """A stream's links as arrays. Those from `validation` on are past training, and those from
    `test` on are scored."""

    def __init__(self, stream: Stream) -> None:
        rows = list(stream.pairs)
        self.times = stream.times()[rows]
        if np.isinf(self.times[0]):
            raise stream.refusal("every link needs a time")
        self.events = [stream.events[row] for row in rows]
        names = dict.fromkeys(name for pair in stream.pairs.values() for name in pair)
        # The official draws depend on the ids' values, so ids that are plain numbers are kept.
        is_numbered = all(n.isdecimal() and len(n) < 19 and str(int(n)) == n for n in names)
        self.names = {int(name) if is_numbered else at: name for at, name in enumerate(names)}
        numbers = {name: number for number, name in self.names.items()}
        self.pairs = [(numbers[one], numbers[other]) for one, other in stream.pairs.values()]
        self.sources, self.targets = np.array(self.pairs).T
        cuts = np.quantile(self.times, [1 - 2 * HELD_SHARE, 1 - HELD_SHARE])
        self.validation, self.test = map(int, self.times.searchsorted(cuts, "right"))
        if self.test == len(rows):
            raise stream.refusal(
                "its last 15% of links are all at one time, so none is left to test"
            )


class Method(Protocol):
    def learn(self, rows: slice) -> None: ...

    def score(self, source: int, targets: Array) -> Array:
        """For comparing one source's targets."""

    def score_pairs(self, sources: Array, targets: Array) -> Array:
        """For comparing pairs whose sources differ."""


class Streamlda:
    """One pass, with the ranker's weights frozen where training ends."""

    def __init__(self, links: Links, settings: Keywords) -> None:
        self._links, self._engine = links, Engine(**settings)

    def _name(self, source: int, target: int) -> str:
        """The engine ignores links to oneself, which these sets have. They go to a double."""
        return self._links.names[target] + " (self)" * (source == target)

    def learn(self, rows: slice) -> None:
        links = self._links
        if rows.stop > links.validation:
            self._engine.freeze()
        self._engine.learn_many(
            replace(event, target=self._name(*pair))
            for event, pair in zip(links.events[rows], links.pairs[rows], strict=True)
        )

    def score(self, source: int, targets: Array) -> Array:
        names = [self._name(source, target) for target in targets.tolist()]
        return self._engine.score(self._links.names[source], names, linked=True)

    def score_pairs(self, sources: Array, targets: Array) -> Array:
        names = list(map(self._name, sources.tolist(), targets.tolist()))
        return self._engine.score_pairs([self._links.names[s] for s in sources.tolist()], names)


class EdgeBank:
    """Scores 1 for a pair that it remembers (Poursafaei et al., 2022), and otherwise 0.

    It never sees the links that are `hidden`. From the times of those that it has seen,
    `window` gives the earliest that it still remembers.
    """

    def __init__(
        self, links: Links, window: Callable[[Array], float] | None, hidden: Array | None = None
    ) -> None:
        self._links, self._window = links, window
        self._seen = np.arange(len(links.pairs)) if hidden is None else np.flatnonzero(~hidden)
        self._seen_times = links.times[self._seen]
        self._latest: dict[int, dict[int, float]] = defaultdict(dict)  # by source, then target
        self._since = links.times[0]

    def learn(self, rows: slice) -> None:
        first, stop = self._seen.searchsorted([rows.start, rows.stop])
        for row in self._seen[first:stop].tolist():
            source, target = self._links.pairs[row]
            self._latest[source][target] = self._links.times[row]
        if self._window and stop and rows.stop >= self._links.test:
            self._since = self._window(self._seen_times[:stop])

    def score(self, source: int, targets: Array) -> Array:
        remembered = [user for user, time in self._latest[source].items() if time >= self._since]
        return np.isin(targets, remembered).astype(float)

    def score_pairs(self, sources: Array, targets: Array) -> Array:
        pairs = zip(sources.tolist(), targets.tolist(), strict=True)
        times = [self._latest[source].get(target, -np.inf) for source, target in pairs]
        return np.where(np.array(times) >= self._since, 1.0, 0.0)


def method_named(
    name: str,
    links: Links,
    settings: Keywords,
    window: Callable[[Array], float],
    hidden: Array | None = None,
) -> Method:
    if name == "streamlda":
        return Streamlda(links, settings)
    return EdgeBank(links, window if name == "edgebank-window" else None, hidden)


def batches(start: int, stop: int) -> list[slice]:
    return [slice(first, min(first + BATCH, stop)) for first in range(start, stop, BATCH)]


def replay(links: Links, method: Method, sees: str) -> Iterator[slice]:
    """Gives the test links to score next, once the method has learned all that it may see."""
    turns = batches(links.test, len(links.pairs))
    if sees == "instant":
        ends = links.times.searchsorted(np.unique(links.times[links.test :]), "right")
        turns = [slice(*bounds) for bounds in pairwise([links.test, *ends.tolist()])]
    learned = 0
    for turn in turns:
        for rows in batches(learned, turn.start):
            method.learn(rows)
        learned = turn.start
        yield turn


def protocol_options(command: Command) -> Command:
    """The command gets `methods` and `sees`."""
    methods = click.option(
        "--method",
        "methods",
        type=click.Choice(METHODS),
        multiple=True,
        default=METHODS,
        help="Only this method. Repeat for others.",
    )
    sees = click.option(
        "--sees",
        type=click.Choice(["instant", "batch"]),
        default="instant",
        show_default=True,
        help=f"Know all earlier instants, or all earlier batches of {BATCH}, when scoring a link.",
    )
    return methods(sees(command))
