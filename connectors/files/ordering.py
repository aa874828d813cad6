"""Putting items in time order, however many there are."""

import sqlite3
import weakref
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest as digest

from streamlda.connectors.chunks import ITEMS_AT_ONCE, Chunk, Item, Refused
from streamlda.errors import StreamldaError
from streamlda.events import MAX_SECONDS, Account, Link, Post

MEMORY_BYTES = 192 * 2**20
ITEM_BYTES = 350  # an item with its ids and its key, but not its text
EARLIEST = -MAX_SECONDS
PAST = -(2.0**53)  # where a dump's keys begin; whole numbers are exact from here on
LAST = MAX_SECONDS - 2**33  # and where its refusals' do

# An item's key is its time plus i times its place: numpy orders complex numbers as pairs.
Keys = NDArray[np.complex128]
Mask = NDArray[np.bool_]

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Item).decode


class Keyed(NamedTuple):
    keys: Keys
    items: list[Item]
    unread: Mask  # the others stay for now, as the roster needs them


class Clock:
    """Gives one file's items their keys.

    An event with no time has the latest time seen, as in the engine, so it still comes after
    everything that came before it. A refused record stays beside its predecessor.
    """

    def __init__(self, latest: float = EARLIEST) -> None:
        self.latest = self._previous = latest

    def keys(self, chunk: Chunk) -> Keys:
        times = np.array([self._previous] + [item.time for item in chunk.items], float)
        latest = np.fmax.accumulate(np.fmax(times, self.latest))
        for index in np.flatnonzero(np.isnan(times)).tolist():
            is_refused = type(chunk.items[index - 1]) is Refused
            times[index] = times[index - 1] if is_refused else latest[index]
        self.latest, self._previous = float(latest[-1]), times[-1]
        keys: Keys = times[1:] + 1j * chunk.places
        return keys


class DumpClock(Clock):
    """Orders a dump's items by their content, so that the order of its rows does not matter."""

    def __init__(self) -> None:
        super().__init__(LAST + 2**32)

    def keys(self, chunk: Chunk) -> Keys:
        keys: Keys = np.fromiter(map(_hashed_time, chunk.items), float) + 1j * chunk.places
        return keys


def clock_from(floor: float) -> Clock:
    return DumpClock() if floor == PAST else Clock(floor)


def _hashed_time(item: Item) -> float:
    """Mostly by whom it is about, so that reading the rest otherwise would hardly move it."""
    source, target = getattr(item, "source", None), getattr(item, "target", None)
    ends = source or getattr(item, "user", None), target or getattr(item, "target_post", None)
    about = digest(f"{ends[0]} {ends[1]}".encode()) >> 32
    # A link to a post must wait for it. A refusal has the last word, unless a later row lifts it.
    if target is None if type(item) is Link else is_refusal(item):
        return LAST + about
    content = digest(_encode(item))
    if type(item) is Refused:  # spread out, or together they would look like the whole input
        about = content >> 32
    return PAST + (about << 20 | content % 2**20)


def is_refusal(item: Item) -> bool:
    """Or what lifts one, or widens it."""
    if isinstance(item, Account):
        return item.discoverable is not None
    return not isinstance(item, Post | Link | Refused)


def in_order(parts: Iterable[Keyed]) -> Iterator[Keyed]:
    """Takes all the parts at once, and gives their items by key."""
    held: deque[Keyed] = deque()
    size = 0
    for part in (rest := iter(parts)):
        held.append(part)
        texts = [item.text for item in part.items if type(item) is Post or type(item) is Refused]
        size += ITEM_BYTES * len(part.items) + 2 * sum(map(len, texts))
        if size > MEMORY_BYTES:
            drained = (held.popleft() for _ in range(len(held)))
            return _spilled(chain(drained, rest))
    if not held:
        return rest
    keys = np.concatenate([part.keys for part in held])
    unread = np.concatenate([part.unread for part in held])
    items = np.fromiter(chain.from_iterable(part.items for part in held), object)
    turns = np.split(keys.argsort(kind="stable"), range(ITEMS_AT_ONCE, len(keys), ITEMS_AT_ONCE))
    return (Keyed(keys[turn], items[turn].tolist(), unread[turn]) for turn in turns)


def _spilled(parts: Iterable[Keyed]) -> Iterator[Keyed]:
    """SQLite sorts in files with no names, which vanish even if we are killed."""

    def fetched() -> Iterator[Keyed]:
        while some := rows.fetchmany(ITEMS_AT_ONCE):
            times, places, items, unread = zip(*some, strict=True)
            keys = np.array(times) + 1j * np.array(places)
            yield Keyed(keys, list(map(_decode, items)), np.array(unread, bool))

    store = sqlite3.connect("", check_same_thread=False)
    weakref.finalize(ordered := fetched(), store.close)
    try:
        store.executescript(
            f"PRAGMA cache_size = -{MEMORY_BYTES // 4 // 1024}; PRAGMA journal_mode = OFF;"
            " CREATE TABLE items (time REAL, place REAL, item BLOB, unread INTEGER)"
        )
        for keys, items, unread in parts:
            cells = keys.real.tolist(), keys.imag.tolist(), map(_encode, items), unread.tolist()
            store.executemany("INSERT INTO items VALUES (?, ?, ?, ?)", zip(*cells, strict=True))
        rows = store.execute("SELECT * FROM items ORDER BY time, place")
    except sqlite3.OperationalError as error:
        raise StreamldaError(
            f"cannot sort the input by time: {error}; set TMPDIR to a folder with more room"
        ) from None
    return ordered
