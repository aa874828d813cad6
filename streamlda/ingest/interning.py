"""Turns a dump's cells into vertices. Python sees each distinct cell only once."""

import math
from collections.abc import Callable
from itertools import repeat

import numpy as np

from streamlda.dormant import vertices
from streamlda.dump import Cells
from streamlda.kernels import table
from streamlda.kernels.jit.compiler import kernel
from streamlda.kernels.random import scramble
from streamlda.kernels.structs import Array
from streamlda.kernels.table import Table
from streamlda.policy import rules
from streamlda.state import State
from streamlda.store.batch import key_of

NO_ID, ERASED = -2, -1  # in place of a vertex
_AHEAD = 16  # cells whose entries are on their way from memory
_WORD = 7  # bytes that are mixed in at once, beside a mark that tells their number


class Interner:
    """Good only for as long as nothing else changes the state."""

    def __init__(self, state: State, as_id: Callable[[str], str | None]) -> None:
        self._state, self._as_id = state, as_id
        self._seen = Table()  # vertices, by a hash of the cell

    def vertices(self, cells: Cells) -> Array:
        hashes = np.empty(len(cells.ends) - 1, np.int64)
        found = np.empty(len(hashes), np.int32)
        _hash(cells.ends, cells.text, hashes)
        _look_up(self._seen, hashes, found)
        missing = np.flatnonzero(found == 0)
        new, first, back = np.unique(hashes[missing], return_index=True, return_inverse=True)
        text, places = cells.text.tobytes(), missing[first]
        spans = zip(cells.ends[places].tolist(), cells.ends[places + 1].tolist(), strict=True)
        ids = [self._as_id(text[start:stop].decode()) or "" for start, stop in spans]
        found[missing] = self._admitted(new, ids)[back]
        return found

    def _admitted(self, hashes: Array, ids: list[str]) -> Array:
        known = self._state.users.dormant
        keys = np.array([key_of(each) if each else 0 for each in ids], np.int64)
        found, unnamed = np.zeros((2, len(ids)), np.int32)
        known.reserve(len(ids))
        self._seen.reserve(len(ids))
        _admit(self._state, self._seen, hashes, keys, found, unnamed)
        known.write(unnamed, zip(ids, repeat(None)))
        return np.asarray(found)


@kernel
def _hash(ends: Array, text: Array, hashes: Array) -> None:
    for cell in range(len(hashes)):
        mixed = 1
        for start in range(ends[cell], ends[cell + 1], _WORD):
            word = 1
            for place in range(start, min(start + _WORD, ends[cell + 1])):
                word = word << 8 | text[np.uint64(place)]
            mixed = scramble(mixed + word)
        hashes[cell] = mixed


@kernel
def _look_up(seen: Table, hashes: Array, found: Array) -> None:
    for cell, own in enumerate(hashes):
        table.fetch(seen, hashes[min(cell + _AHEAD, len(hashes) - 1)])
        found[cell] = table.find(seen, own)


@kernel
def _admit(
    state: State, seen: Table, hashes: Array, keys: Array, found: Array, unnamed: Array
) -> None:
    """Write each key's vertex, made if need be; and again in `unnamed`, if it is new."""
    known = state.users.dormant
    for place, key in enumerate(keys):
        vertex = vertices.find(known, key) if key else NO_ID
        if not vertex and rules.is_erased(state.policy, key, math.nan, False):
            vertex = ERASED
        elif not vertex:
            user = table.find(state.users.table, key)
            unnamed[place] = vertex = vertices.add(known, key, user, state.clock.seq)
        table.put(seen, hashes[place], vertex)
        found[place] = vertex
