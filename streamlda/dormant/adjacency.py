"""Dormant ties, as each vertex's list of neighbours in each direction, and their links' ids.

Both lists end with their latest few, in order, which are those that a walk reads. The rest of an
outgoing list is sorted, so that a tie can be found by bisection.
"""

import numpy as np

from streamlda.dormant.vertices import Vertices
from streamlda.kernels import packed_lists, table
from streamlda.kernels.jit.compiler import inline, routine
from streamlda.kernels.packed_lists import PackedLists
from streamlda.kernels.random import scramble
from streamlda.kernels.structs import Array, Record, Struct, lengthened, record, zeros
from streamlda.kernels.table import Table

LATEST = 24
MOST_IDS = 8  # of one tie's links; waking it must take a bounded number of rows
_GROWTH = 64  # of what compiled code has found lacking

_TARGET = record(vertex=np.int32, summary=np.int32)
_SOURCE = record(vertex=np.int32)
_LINK = np.dtype([("vertex", "i4"), ("key", "i8"), ("identity", "i4"), ("kind", "i1")])
# Most ties are alike, so each distinct summary is kept once.
_SUMMARY = record(kinds=np.int64, expired_kinds=np.int64, links=np.int32, ids=np.int32)


class Adjacency(Struct):
    def __init__(self, vertices: Vertices) -> None:
        self.vertices = vertices
        self.outgoing = PackedLists(vertices.slab, _TARGET)
        self.incoming = PackedLists(vertices.slab, _SOURCE)
        self.summaries = zeros(1, _SUMMARY)  # row 0 is that of no tie
        self.summary_of = Table()
        self.links = PackedLists(vertices.slab, _LINK)  # by source
        self.source_of = Table()  # by a link's id
        self.is_short = False  # of room, so that something is still over its budget

    def expect(self, most_bytes: int) -> None:
        self.vertices.slab.expect(most_bytes // self.vertices.slab.row_bytes)
        for lists in self.outgoing, self.incoming, self.links, self.vertices.names:
            lists.expect(most_bytes)

    def reserve(self) -> None:
        """Make room for what compiled code found lacking, or else a little of everything."""
        self.vertices.reserve(_GROWTH)
        for lists in self.outgoing, self.incoming, self.links:
            lists.reserve()
        self.source_of.reserve(_GROWTH)
        self.summary_of.reserve(_GROWTH)
        if len(self.summaries) < (needed := self.summary_of.size + _GROWTH + 1):
            self.summaries = lengthened(self.summaries, needed, 0)
        self.is_short = False

    def warm_up(self) -> None:
        """Compile what the first to fall dormant would wait for. The tier must be empty."""
        nobody = np.zeros(1, np.int32)
        self.vertices.write(nobody, self.vertices.read(nobody))
        for lists in self.outgoing, self.incoming, self.links, self.vertices.names:
            lists.compact(nobody)

    def ties(self) -> tuple[Array, Array, Array]:
        """A copy of every tie's source, target and row of `summaries`."""
        spans = self.outgoing.spans
        starts, lengths = spans["start"], spans["length"]
        places = np.repeat(starts - (lengths.cumsum() - lengths), lengths)
        found = self.outgoing.entries[places + np.arange(len(places))]
        sources = np.repeat(np.arange(len(spans), dtype=np.int32), lengths)
        return sources, found["vertex"], found["summary"]


@routine
def place_of(ties: Adjacency, source: int, target: int) -> int:
    """In the source's outgoing list, or -1."""
    targets = packed_lists.of(ties.outgoing, source)
    low, high = 0, max(len(targets) - LATEST, 0)
    for place in range(high, len(targets)):
        if targets[place].vertex == target:
            return place
    while low < high:
        middle = (low + high) // 2
        if targets[middle].vertex == target:
            return middle
        if targets[middle].vertex < target:
            low = middle + 1
        else:
            high = middle
    return -1


@inline
def summary(ties: Adjacency, source: int, target: int) -> Record:
    """All zero if there is no such tie."""
    place = place_of(ties, source, target) if source and target else -1
    return ties.summaries[
        packed_lists.of(ties.outgoing, source)[place].summary if place >= 0 else 0
    ]


@routine
def summarise(ties: Adjacency, kinds: int, expired_kinds: int, links: int, ids: int) -> int:
    """The row of such a summary, made if need be; 0 if there is no room for it."""
    key = scramble(scramble(scramble(kinds) ^ expired_kinds) ^ links << 32 ^ ids)
    found = table.find(ties.summary_of, key)
    if not found and ties.summary_of.size + 1 < len(ties.summaries):
        found = ties.summary_of.size + 1
        table.put(ties.summary_of, key, found)
        row = ties.summaries[found]
        row.kinds, row.expired_kinds, row.links, row.ids = kinds, expired_kinds, links, ids
    return found


@routine
def make_room(ties: Adjacency, source: int, target: int, ids: int) -> bool:
    """For one tie, with so many ids."""
    return (
        packed_lists.make_room(ties.outgoing, source, 1)
        and packed_lists.make_room(ties.incoming, target, 1)
        and (not ids or packed_lists.make_room(ties.links, source, ids))
        and table.has_room(ties.source_of, ids)
    )


@routine
def add_outgoing(ties: Adjacency, source: int, target: int, summarised: int) -> None:
    targets = packed_lists.extend(ties.outgoing, source, 1)
    targets[-1].vertex, targets[-1].summary = target, summarised
    place = len(targets) - 1 - LATEST  # of the one that is no longer among the latest
    if place > 0:
        vertex, its_summary = targets[place].vertex, targets[place].summary
        while place and targets[place - 1].vertex > vertex:
            targets[place] = targets[place - 1]
            place -= 1
        targets[place].vertex, targets[place].summary = vertex, its_summary


@inline
def add_incoming(ties: Adjacency, source: int, target: int) -> None:
    packed_lists.extend(ties.incoming, target, 1)[-1].vertex = source


@routine
def add_kind(ties: Adjacency, source: int, target: int, kind: int) -> bool:
    """A link with no id, unless the tie has one of that kind. Return False if there is no room."""
    entry = packed_lists.of(ties.outgoing, source)[place_of(ties, source, target)]
    was, bit = ties.summaries[entry.summary], 1 << kind
    links = was.links + (not was.expired_kinds & bit)
    summarised = summarise(ties, was.kinds | bit, was.expired_kinds | bit, links, was.ids)
    entry.summary = summarised or entry.summary
    return summarised != 0


@routine
def remove(ties: Adjacency, source: int, target: int) -> None:
    """Call once its links have been taken."""
    packed_lists.remove(ties.outgoing, source, place_of(ties, source, target), 1)
    sources = packed_lists.of(ties.incoming, target)
    place = len(sources) - 1
    while sources[place].vertex != source:
        place -= 1
    older = max(place, len(sources) - 1 - LATEST)  # only the latest need keep their order
    sources[place] = sources[older]
    packed_lists.remove(ties.incoming, target, older, 1)


@routine
def add_link(ties: Adjacency, source: int, target: int, claim: Record, kind: int) -> None:
    link = packed_lists.extend(ties.links, source, 1)[-1]
    link.vertex, link.key, link.identity, link.kind = target, claim.key, claim.identity, kind
    table.put(ties.source_of, claim.key, source)


@inline
def source_of(ties: Adjacency, key: int) -> int:
    """Of the dormant link with this id, or 0."""
    return table.find(ties.source_of, key) if key and ties.source_of.size else 0


@routine
def target_of(ties: Adjacency, source: int, key: int) -> int:
    for link in packed_lists.of(ties.links, source):
        if link.key == key:
            return int(link.vertex)
    return 0


@routine
def take_link(ties: Adjacency, source: int, target: int) -> tuple[int, int, int]:
    """Remove one of the tie's links, and return its key, identity and kind."""
    links = packed_lists.of(ties.links, source)
    place = len(links) - 1
    while links[place].vertex != target:
        place -= 1
    found = links[place].key, links[place].identity, links[place].kind
    packed_lists.remove(ties.links, source, place, 1)
    table.discard(ties.source_of, found[0])
    return found
