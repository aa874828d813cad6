"""A random order for events that have none in time, which owes nothing to that of their rows."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from operator import itemgetter

from msgspec.structs import replace
from xxhash import xxh3_64_intdigest

from streamlda.events import Account, Event, Link, Post, Unlink
from streamlda.settings import Settings

Placed = tuple[Event, str]  # with its origin

# A link may name a post, and a retraction may name either.
_TEXT, _PAST_LINKS, _LINKS, _RETRACTIONS = range(4)


def shuffled(held: Sequence[Placed], seed: int) -> Iterator[list[Placed]]:
    """In groups that must not be parted: all the links between two users, either way, are one.

    Events about one thing, such as a post and its edit, keep their order.
    """
    authors = {str(event.id): event.author for event, _ in held if isinstance(event, Post)}
    drawn = partial(_drawn, seed)

    def place(event: Event) -> tuple[tuple[int, int], int]:
        if isinstance(event, Post):
            return (_TEXT, drawn(event.author, event.text if event.id is None else event.id)), 0
        if isinstance(event, Account):
            return (_TEXT, drawn(event.user)), 0
        if not isinstance(event, Link | Unlink):
            return (_RETRACTIONS, 0), 0
        target = event.target
        if isinstance(event, Link) and target is None:
            target = authors.get(str(event.target_post), event.target_post)
        stage = _PAST_LINKS if isinstance(event, Link) and event.past else _LINKS
        pair = drawn(*sorted([str(event.source), str(target)]))
        return (stage, pair), drawn(pair, event.source, event.kind)

    placed = sorted(((*place(each[0]), each) for each in held), key=itemgetter(0, 1))
    for _, group in groupby(placed, itemgetter(0)):
        yield [each for _, _, each in group]


def turned(event: Event, settings: Settings) -> Event:
    """A mutual link gets a random direction: lists of friends often have the lower id first."""
    if not isinstance(event, Link) or event.kind not in settings.mutual or event.target is None:
        return event
    source, target = event.source, event.target
    if _drawn(settings.seed, source, target) < _drawn(settings.seed, target, source):
        return event
    return replace(event, source=target, target=source)


def _drawn(*parts: object) -> int:
    return xxh3_64_intdigest(repr(list(map(str, parts))).encode())
