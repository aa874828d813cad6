"""What the benchmarks of quality share: reading a stream, stepping through it, and the table."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np

from streamlda.cli.options import Command, engine_settings, read_options
from streamlda.errors import StreamldaError
from streamlda.evaluation.trials import place_of
from streamlda.events import Event, Link, Post
from streamlda.kernels.structs import Array
from streamlda.results import Suggestion
from streamlda.runtime.ports import ReadOptions
from streamlda.simulations.papers.command import batches

STEP = 100
STRANGER = ""  # no user has this id, so its list is the popular one

Pair = tuple[str, str]
Keywords = dict[str, Any]  # of `Engine`


class Stream(NamedTuple):
    name: str
    events: list[Event]
    pairs: dict[int, Pair]  # each link's ends by its position, where the target can be told

    @classmethod
    def of(cls, name: str, events: Iterable[Event]) -> "Stream":
        stream, authors = cls(name, list(events), {}), {}
        for position, event in enumerate(stream.events):
            if isinstance(event, Post):
                authors[str(event.id)] = event.author
            elif isinstance(event, Link):
                target = (
                    authors.get(str(event.target_post)) if event.target is None else event.target
                )
                if target is not None:
                    stream.pairs[position] = str(event.source), str(target)
        return stream

    def refusal(self, cause: str) -> StreamldaError:
        return StreamldaError(f"{self.name} cannot be measured: {cause}")

    def times(self) -> Array:
        """Each event's, or that of the last one that had any. The links' must differ."""
        times = np.array([-np.inf if each.time is None else each.time for each in self.events])
        if len({self.events[at].time for at in self.pairs} - {None}) < 2:
            raise self.refusal("it needs links at different times")
        return np.maximum.accumulate(times)

    def steps(self) -> Iterator[slice]:
        """A step ends only where time moves on, or a link's own post could be known before it."""
        times, start = self.times(), 0
        while start < len(times):
            stop = int(times.searchsorted(times[start : start + STEP][-1], "right"))
            yield slice(start, stop)
            start = stop

    def pairs_in(self, part: slice) -> dict[Pair, int]:
        """The pairs of different users who link there, each with its first position."""
        found: dict[Pair, int] = {}
        for position in range(part.start, part.stop):
            if (pair := self.pairs.get(position)) and pair[0] != pair[1]:
                found.setdefault(pair, position)
        return found


def read(location: str, options: ReadOptions) -> Stream:
    events = (event for batch in batches([location], options) for event in batch.events)
    return Stream.of(Path(location).name.split(".")[0], events)


def rank_in(suggestions: Iterable[Suggestion], target: str) -> float:
    place = place_of(target, suggestions)
    return np.inf if place is None else place + 1


def benchmark(help: str | None) -> Callable[[Command], click.Command]:
    """The command gets `streams`, read one at a time, and the engine's `settings`."""

    def decorate(command: Command) -> click.Command:
        @click.command(help=help, context_settings={"help_option_names": ["-h", "--help"]})
        @click.argument("locations", metavar="STREAM...", nargs=-1, required=True)
        @read_options
        @engine_settings
        @functools.wraps(command)
        def run(locations: Sequence[str], options: ReadOptions, **arguments: Any) -> None:
            command((read(location, options) for location in locations), **arguments)

        return run

    return decorate


def print_header(*headings: str) -> None:
    print_row(*headings)
    print("|---" + "|--:" * (len(headings) - 1) + "|")


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)
