"""A first pass over a source that has an end, for what must be known before testing begins."""

import math
from array import array
from collections.abc import Collection, Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamlda.events import Event, Link, Post
from streamlda.runtime.ports import Source

READ_SECONDS = 1.0


class Census(NamedTuple):
    users: int
    times: NDArray[np.float64]  # of the links that are neither past nor skipped; NaN for none
    ordered: bool  # links differ in time
    only_past: bool  # there are links, but all were made before the stream
    foretold: set[int]  # the `tie_key` of each past link that the stream makes again


def census(source: Source, skip: int, mutual: Collection[str]) -> Census:
    """Reads the source through, and closes it."""
    users, past, foretold = set[int](), set[int](), set[int]()
    times, moments, has_arrivals = array("d"), set[object](), False
    for position, event in enumerate(_events(source)):
        if isinstance(event, Post):
            users.add(hash(event.author))
        elif isinstance(event, Link):
            users.update((hash(event.source), hash(event.target)))
            if event.past:
                past.add(tie_key(event, mutual))
                continue
            has_arrivals = True
            if past and (key := tie_key(event, mutual)) in past:
                foretold.add(key)
            if position >= skip:
                times.append(math.nan if event.time is None else float(event.time))
            if len(moments) < 2 and event.time is not None:
                moments.add(event.time)
    only_past = bool(past) and not has_arrivals
    return Census(len(users), np.array(times), len(moments) > 1, only_past, foretold)


def tie_key(link: Link, mutual: Collection[str]) -> int:
    """The same for links that say the same thing. It holds only within this process."""
    ends = str(link.source), str(link.target_post if link.target is None else link.target)
    return hash((link.kind, frozenset(ends) if link.kind in mutual else ends))


def _events(source: Source) -> Iterator[Event]:
    with closing(source):
        source.start(None)
        while (batch := source.read(READ_SECONDS)) is not None:
            yield from batch.events
