"""What readers produce, and how it is cut into the runner's batches."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress
from typing import Any, ClassVar, cast

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from streamlda.events import Event
from streamlda.runtime.ports import Batch, Reject

BATCH_SIZE = 100
MAX_BATCH_SIZE = 200
ITEMS_AT_ONCE = 500  # few enough for the processor's cache, and not to wake the garbage collector
KEPT_BYTES = 64 * 2**10  # of a refused record
RECORD = 2**20  # places for the items of one record
CUT = RECORD - 1  # the last of them is for the end of an archive that is cut off


class Refused(Struct, tag_field="type", tag="refused", gc=False):
    """A bad record. It travels among the events, so that it is reported in its place."""

    text: str
    reason: str
    time: ClassVar[None] = None

    @classmethod
    def of(cls, raw: bytes, reason: object) -> "Refused":
        return cls(raw[:KEPT_BYTES].rstrip(b"\r\n").decode(errors="backslashreplace"), str(reason))


Item = Event | Refused
Located = tuple[list[Item], list[str]]  # with the origin of each


class Chunk(Struct):
    """Some items of one file. A place is its record's number times `RECORD`, plus the item's own.

    So a record keeps its place, whatever the others are read as.
    """

    items: list[Item]
    name: str
    places: NDArray[np.int64]

    @classmethod
    def of(cls, records: Sequence[Sequence[Item]], name: str, numbers: Iterable[int]) -> "Chunk":
        """From what each record gave, and its number."""
        counts = np.fromiter(map(len, records), np.int64)
        starts = RECORD * np.fromiter(numbers, np.int64) + counts - counts.cumsum()
        items = list(chain.from_iterable(records))
        return cls(items, name, starts.repeat(counts) + np.arange(len(items)))

    @property
    def origins(self) -> list[str]:
        return origins_at([self.name] * len(self.items), self.places)

    def only(self, which: NDArray[np.bool_]) -> "Chunk":
        return Chunk(list(compress(self.items, which)), self.name, self.places[which])

    def batch(self) -> Batch:
        return batch_of(self.items, self.origins)


def origins_at(names: Sequence[str], places: NDArray[np.int64]) -> list[str]:
    records, indices = (each.tolist() for each in divmod(places, RECORD))
    return [
        f"{name}:{record}" if not i else f"{name}:{record}#{i + 1}" if i < CUT else f"{name}:end"
        for name, record, i in zip(names, records, indices, strict=True)
    ]


def located(items: Sequence[Item], origin: str) -> Located:
    """The items of one message of a live stream."""
    return list(items), [f"{origin}#{i + 1}" if i else origin for i in range(len(items))]


def batch_of(items: list[Item], origins: list[str], position: Any = None) -> Batch:
    if Refused not in map(type, items):
        return Batch(cast(list[Event], items), origins, [], position)
    batch = Batch(position=position)
    for item, origin in zip(items, origins, strict=True):
        if isinstance(item, Refused):
            batch.rejects.append(Reject(item.text, origin, item.reason))
        else:
            batch.events.append(item)
            batch.origins.append(origin)
    return batch


def batches(parts: Iterable[Located]) -> Iterator[Batch]:
    """Cuts depend on the items alone, not on the parts that they came in, so replays agree."""
    items: list[Item] = []
    origins: list[str] = []

    def cut(leaving: int) -> Iterator[Batch]:
        while len(items) > leaving:
            end = _batch_end(items)
            yield batch_of(items[:end], origins[:end])
            del items[:end], origins[:end]

    for part in parts:
        items += part[0]
        origins += part[1]
        yield from cut(leaving=MAX_BATCH_SIZE)
    yield from cut(leaving=0)


def _batch_end(items: Sequence[Item]) -> int:
    """Where the time next changes, so that a post and its links stay together."""
    for end in range(BATCH_SIZE, min(len(items), MAX_BATCH_SIZE + 1)):
        time = items[end].time
        if time is None or time != items[end - 1].time:
            return end
    return len(items) if len(items) <= MAX_BATCH_SIZE else BATCH_SIZE
