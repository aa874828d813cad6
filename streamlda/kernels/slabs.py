"""Slabs hand out row numbers, and any struct may add a column to one. Row 0 means none."""

import sys

import numpy as np
from numpy.typing import DTypeLike

from streamlda.kernels.jit.compiler import inline, kernel, routine
from streamlda.kernels.jit.memory import wipe
from streamlda.kernels.linked_lists import LENGTH, attach, detach, newest
from streamlda.kernels.structs import Array, Scratch, Struct, lengthened, zeros

FREE, USED, ASIDE = 0, 1, 2  # a slab's lists; rows set aside are neither in use nor yet free


def _address_space_is_limited() -> bool:
    if sys.platform == "win32":
        return False
    import resource

    limits = resource.RLIMIT_AS, resource.RLIMIT_DATA
    return any(resource.getrlimit(limit)[0] != resource.RLIM_INFINITY for limit in limits)


def room_for(rows: int, expected: int) -> int:
    """Memory costs nothing until it is touched, so arrays are given far more than they need.

    Their last move is then at a small fraction of the expected size.
    """
    room, leap = expected, 2 if _address_space_is_limited() else 64
    while room // leap >= rows:
        room //= leap
    return room


class _Spans(Scratch):
    def __init__(self) -> None:
        self.rows = zeros((0, 2), np.int64)  # each column's address, and its bytes per row


class Slab(Struct):
    """Hands out row numbers, knows which is oldest, and grows and wipes its columns together."""

    def __init__(self) -> None:
        self._columns: list[tuple[Struct, str]] = []
        self._expected = 0
        self.spans = _Spans()
        self.steps = zeros((1, 2), np.int32)
        self.ends = zeros((3, 3), np.int32)

    def __len__(self) -> int:
        return int(self.ends[USED, LENGTH])

    @property
    def row_bytes(self) -> int:
        return sum(getattr(*column)[:1].nbytes for column in [(self, "steps"), *self._columns])

    def column(self, owner: Struct, name: str, dtype: DTypeLike, *width: int) -> Array:
        """An array with a row for each of the slab's, for `owner` to keep as attribute `name`."""
        self._columns.append((owner, name))
        return zeros((len(self.steps), *width), dtype)

    def expect(self, rows: int) -> None:
        """Say how large the slab may get, so that it can grow that far with little copying."""
        self._expected = rows + rows // 16 + 1024

    def reserve(self, count: int) -> None:
        """Make sure that `count` rows are free. This may move every column."""
        if self.ends[FREE, LENGTH] < count:
            before = len(self.steps)
            self.resize(before + count + before // 16)
            _free_from(self, before)

    def resize(self, rows: int) -> None:
        room = room_for(rows, self._expected)
        for owner, name in (self, "steps"), *self._columns:
            setattr(owner, name, lengthened(getattr(owner, name), rows, room))
        columns = [getattr(owner, name) for owner, name in self._columns]
        spans = [(column.ctypes.data, column.nbytes // rows) for column in columns]
        self.spans.rows = np.array(spans, np.int64).reshape(-1, 2)


class Lookup(Scratch):
    """A value for each row of a slab, all zero between uses.

    Unlike a column it is unknown to the slab, so a reader can make one. Call `fit` before use.
    The rows of a second slab, if there is one, are found by negative indexes.
    """

    def __init__(self, slab: Slab, dtype: DTypeLike, negative: Slab | None = None) -> None:
        self._slab, self._negative = slab, negative
        self.values = zeros(0, dtype)

    def fit(self) -> None:
        rows = len(self._slab.steps) + (0 if self._negative is None else len(self._negative.steps))
        if len(self.values) < rows:
            self.values = zeros(2 * rows, self.values.dtype)


@routine
def take(slab: Slab) -> int:
    """A row, zero in every column. Room must have been reserved."""
    row = newest(slab, FREE)
    if not row:
        raise MemoryError("no row was reserved")
    shift(slab, row, FREE, USED)
    return row


@routine
def shift(slab: Slab, row: int, before: int, after: int) -> None:
    """Make the row the newest of another of the slab's lists."""
    detach(slab, before, row)
    attach(slab, after, row)


@inline
def release(slab: Slab, row: int) -> None:
    release_from(slab, USED, row)


@routine
def release_from(slab: Slab, held_in: int, row: int) -> None:
    """Free a row, and zero it in every column, so that nothing of it reaches a checkpoint."""
    spans = slab.spans.rows
    for column in range(len(spans)):
        wipe(spans[column, 0] + row * spans[column, 1], spans[column, 1])
    shift(slab, row, held_in, FREE)


@kernel
def _free_from(slab: Slab, first: int) -> None:
    for row in range(len(slab.steps) - 1, first - 1, -1):
        attach(slab, FREE, row)
