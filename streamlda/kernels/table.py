"""A hash table from 64-bit keys to 32-bit numbers, with linear probing. Zero means none."""

import numpy as np

from streamlda.kernels.jit import vectors
from streamlda.kernels.jit.compiler import inline, kernel, routine
from streamlda.kernels.random import scramble
from streamlda.kernels.structs import Array, Struct, zeros

_ENTRY = np.dtype([("key", np.int64), ("value", np.int32)])
_MOST_LOAD = 0.65  # beyond it, linear probing slows sharply
MOST_BYTES_EACH = 3 * _ENTRY.itemsize / _MOST_LOAD  # for a key, while a table is being doubled


class Table(Struct):
    def __init__(self, room: int = 8) -> None:
        self.entries = zeros(2 << room.bit_length(), _ENTRY)
        self.size = 0

    def reserve(self, count: int) -> None:
        """Make room for `count` more keys."""
        needed = int((self.size + count) / _MOST_LOAD)
        if needed >= len(self.entries):
            old = self.entries
            self.entries, self.size = zeros(1 << needed.bit_length(), _ENTRY), 0
            _put_all(self, old)


@inline
def has_room(table: Table, count: int) -> bool:
    return int((table.size + count) / _MOST_LOAD) < len(table.entries)


@inline
def _place(table: Table, key: int) -> int:
    """Where the key is, or would go."""
    entries = table.entries
    mask = len(entries) - 1
    place = scramble(key) & mask
    while entries[place].key != key and entries[place].key:
        place = (place + 1) & mask
    return place


@inline
def fetch(table: Table, key: int) -> None:
    """Start loading what `find` will read."""
    vectors.prefetch(table.entries, scramble(key) & len(table.entries) - 1)


@kernel
def find(table: Table, key: int) -> int:
    return int(table.entries[_place(table, key)].value)


@kernel
def put(table: Table, key: int, value: int) -> None:
    entry = table.entries[_place(table, key)]
    table.size += entry.key == 0
    entry.key, entry.value = key, value


@routine
def add(table: Table, key: int, change: int) -> None:
    """Use the table to count. A key whose count is 0 goes."""
    count = find(table, key) + change
    if count:
        put(table, key, count)
    else:
        discard(table, key)


@routine
def discard(table: Table, key: int) -> None:
    entries = table.entries
    mask = len(entries) - 1
    hole = _place(table, key)
    if not entries[hole].key:
        return
    table.size -= 1
    # Pull later entries back over the hole, so that no marker is left to slow lookups down.
    place = (hole + 1) & mask
    while entries[place].key:
        if (place - scramble(entries[place].key)) & mask >= (place - hole) & mask:
            entries[hole] = entries[place]
            hole = place
        place = (place + 1) & mask
    entries[hole].key = entries[hole].value = 0


@kernel
def _put_all(table: Table, entries: Array) -> None:
    for place in range(len(entries)):
        if entries[place].key:
            put(table, entries[place].key, entries[place].value)
