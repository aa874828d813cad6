"""A list for each row of a slab, side by side in one array: compressed rows that can still grow.

Unused entries are zero. A list grows into those that follow it, or else moves to the top.
"""

import numpy as np
from numpy.typing import DTypeLike

from streamlda.kernels.jit import vectors
from streamlda.kernels.jit.compiler import inline, kernel, routine
from streamlda.kernels.slabs import Slab, room_for
from streamlda.kernels.structs import Array, Struct, lengthened, zeros

MOST_SPREAD = 1.25  # the array's length over the entries in use, beyond which it is compacted
_SLACK_IF_MOVED, _SLACK_IF_COMPACTED = 4, 16  # a list is given one free entry for so many
_AHEAD = 64  # and so is the array, when it grows
_LEAST_GROWTH = 256

_SPAN = np.dtype([("start", np.int64), ("length", np.int32)])


class PackedLists(Struct):
    """To be appended to, entries must be records with a `vertex` that is never 0."""

    def __init__(self, owners: Slab, dtype: DTypeLike) -> None:
        self._most_bytes = 0
        self.spans = owners.column(self, "spans", _SPAN)
        self.entries = zeros(1, dtype)  # entry 0 stays zero
        self.top = 1  # from here on, all are free
        self.count = 0
        self.wanted = 0  # entries at the top that compiled code has found lacking

    def expect(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes

    def reserve(self, count: int = 0) -> None:
        """Make room at the top for `count` entries, and for those that were wanted."""
        count, self.wanted = count + self.wanted, 0
        if self.top + count > len(self.entries):
            if self.top > MOST_SPREAD * self.count + _LEAST_GROWTH:
                self.compact(zeros(len(self.spans), np.int32))
            self._lengthen(self.top + count)

    def compact(self, extra: Array) -> None:
        """Close the gaps, but leave room to extend each list by its `extra`, one after another."""
        lengths = self.spans["length"]
        order = np.flatnonzero(lengths).astype(np.int32)
        order = order[np.argsort(self.spans["start"][order])]
        top = 1 + self.count + int((lengths // _SLACK_IF_COMPACTED + extra)[order].sum())
        self._lengthen(top + int(extra[lengths == 0].sum()))
        _compact(self, order, extra, top)

    def resize(self, length: int) -> None:
        room = room_for(length, self._most_bytes // self.entries.itemsize)
        self.entries = lengthened(self.entries, length, room, self._most_bytes)

    def _lengthen(self, needed: int) -> None:
        if needed > len(self.entries):
            self.resize(needed + needed // _AHEAD + _LEAST_GROWTH)


@inline
def length(lists: PackedLists, owner: int) -> int:
    return int(lists.spans[owner].length)


@inline
def of(lists: PackedLists, owner: int) -> Array:
    span = lists.spans[owner]
    return lists.entries[span.start : span.start + span.length]


@inline
def fetch(lists: PackedLists, owner: int, is_second: bool) -> None:
    if is_second:
        end = lists.spans[owner].start + lists.spans[owner].length
        for before in 1, 8, 16:
            vectors.prefetch(lists.entries, max(end - before, 0))
    else:
        vectors.prefetch(lists.spans, owner)


@routine
def make_room(lists: PackedLists, owner: int, count: int) -> bool:
    """For `count` appends to this list, before any to another. If False, call `reserve`."""
    span = lists.spans[owner]
    end = span.start + span.length
    fits = span.length > 0 and end + count <= len(lists.entries)
    for place in range(end, end + count * fits):
        fits = fits and not lists.entries[place].vertex
    if fits:
        return True
    taken = span.length + span.length // _SLACK_IF_MOVED
    if lists.top + taken + count > len(lists.entries):
        lists.wanted = taken + count
        return False
    _move(lists, owner, lists.top)
    lists.top += taken
    return True


@inline
def extend(lists: PackedLists, owner: int, count: int) -> Array:
    """The list, with blank entries added. Room must have been made."""
    span = lists.spans[owner]
    span.start = span.start if span.length else lists.top
    span.length += count
    lists.top, lists.count = max(lists.top, span.start + span.length), lists.count + count
    return of(lists, owner)


@routine
def remove(lists: PackedLists, owner: int, place: int, count: int) -> None:
    """Take out `count` entries, from the list's `place` on, and keep the order of the rest."""
    entries = of(lists, owner)
    for later in range(place + count, len(entries)):
        entries[later - count] = entries[later]
    for freed in range(len(entries) - count, len(entries)):
        entries[freed] = lists.entries[0]
    lists.spans[owner].length -= count
    lists.count -= count


@inline
def clear(lists: PackedLists, owner: int) -> None:
    remove(lists, owner, 0, length(lists, owner))


@routine
def _move(lists: PackedLists, owner: int, start: int) -> None:
    entries, span = lists.entries, lists.spans[owner]
    for step in range(span.length if start != span.start else 0):
        place = step if start < span.start else span.length - 1 - step  # they may overlap
        entries[start + place] = entries[span.start + place]
        entries[span.start + place] = entries[0]
    span.start = start


@kernel
def _compact(lists: PackedLists, order: Array, extra: Array, top: int) -> None:
    """Lists that go down move first, from the lowest; then those that go up, from the highest."""
    start = 1
    for owner in order:
        if start < lists.spans[owner].start:
            _move(lists, owner, start)
        start += _allotted(lists, owner, extra)
    for owner in order[::-1]:
        start -= _allotted(lists, owner, extra)
        _move(lists, owner, start)
    lists.top = top


@inline
def _allotted(lists: PackedLists, owner: int, extra: Array) -> int:
    return int(length(lists, owner) + length(lists, owner) // _SLACK_IF_COMPACTED + extra[owner])
