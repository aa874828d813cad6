"""A graph too large to be events: two columns of ids, in Apache Arrow's layout for text."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple


class Cells(NamedTuple):
    """Cell `i` is the UTF-8 in `text[ends[i] : ends[i + 1]]`."""

    ends: Any  # an array of int64
    text: Any  # and one of uint8


class Dump(NamedTuple):
    """Links of one kind, from before the stream."""

    name: str
    digest: str  # by which a state knows that it has learned them
    kind: str
    rows: int
    batches: Callable[[], Iterable[tuple[Cells, Cells]]]  # of sources and targets
    as_id: Callable[[str], str | None]  # asked once for each distinct cell; None if it is no id
