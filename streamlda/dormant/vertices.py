"""What is kept of a dormant user: who they are, and a little of what they did."""

from collections.abc import Iterable

import numpy as np

from streamlda.events import MAX_ATTRIBUTES
from streamlda.kernels import linked_lists, packed_lists, slabs, table
from streamlda.kernels.jit.compiler import inline, kernel, routine
from streamlda.kernels.linked_lists import LENGTH
from streamlda.kernels.packed_lists import PackedLists
from streamlda.kernels.slabs import ASIDE, FREE, USED, Slab
from streamlda.kernels.structs import Array, Struct, record
from streamlda.kernels.table import Table

ASLEEP, AWAKE = USED, ASIDE  # the slab's lists, each in order of joining it
# UTF-8 has neither byte, so they can part an id from a handle, and one user from the next.
_HANDLE, _NEXT = "\udcfe", "\udcff"
_NEXT_BYTE = 0xFF

Label = tuple[str, str | None]  # an id and a handle

_VERTEX = record(
    key=np.int64,
    since=np.int64,  # seq; a list made before it must not name this vertex
    joined_at=np.int64,
    acted_at=np.uint32,  # these wrap round, as an interaction's seq does
    received_at=np.uint32,
    last_row=np.int32,  # which may now be another's
    earned=np.float32,  # their standing
    spent=np.float32,
    sort=np.int8,
    attributes=(np.int32, MAX_ATTRIBUTES),
)


class Vertices(Struct):
    def __init__(self, users: Slab) -> None:
        self.slab = Slab()
        self.table = Table()
        self.rows = self.slab.column(self, "rows", _VERTEX)
        self.row_of = self.slab.column(self, "row_of", np.int32)  # 0 while dormant
        self.names = PackedLists(self.slab, np.uint8)  # as of when they last fell dormant
        self.of_row = users.column(self, "of_row", np.int32)

    def reserve(self, count: int) -> None:
        self.slab.reserve(count)
        self.table.reserve(int(self.slab.ends[FREE, LENGTH]))

    def asleep(self) -> Array:
        return np.flatnonzero((self.rows["key"] != 0) & (self.row_of == 0)).astype(np.int32)

    def write(self, vertices: Array, labels: Iterable[Label]) -> None:
        """Vertex 0 is passed over."""
        joined = (name if handle is None else name + _HANDLE + handle for name, handle in labels)
        text = np.frombuffer((_NEXT.join(joined) + _NEXT).encode(errors="surrogateescape"), "u1")
        if vertices.any():
            self.names.reserve(len(text))
        _write(self.names, vertices, text, np.flatnonzero(text == _NEXT_BYTE))

    def read(self, vertices: Array) -> list[Label]:
        text = np.empty(self.names.spans["length"][vertices].sum() + len(vertices), np.uint8)
        _read(self.names, vertices, text)
        joined = text.tobytes().decode(errors="surrogateescape").split(_NEXT)[:-1]
        parts = (each.partition(_HANDLE) for each in joined)
        return [(name, handle if has_one else None) for name, has_one, handle in parts]


@inline
def exist(vertices: Vertices) -> bool:
    """Until they do, nothing is dormant, and the hot paths look no further."""
    return vertices.table.size != 0


@inline
def find(vertices: Vertices, key: int) -> int:
    return table.find(vertices.table, key) if exist(vertices) else 0


@inline
def of_number(vertices: Vertices, user: int) -> int:
    return -user if user < 0 else int(vertices.of_row[user])


@inline
def number(vertices: Vertices, vertex: int) -> int:
    return int(vertices.row_of[vertex]) or -vertex


@inline
def have_room(vertices: Vertices, count: int) -> bool:
    return linked_lists.length(vertices.slab, FREE) >= count


@routine
def add(vertices: Vertices, key: int, user: int, seq: int) -> int:
    """A vertex for someone who has none. With row 0, they are dormant from the start."""
    vertex = slabs.take(vertices.slab)
    table.put(vertices.table, key, vertex)
    vertices.rows[vertex].key, vertices.rows[vertex].since = key, seq
    if user:
        wake(vertices, vertex, user)
    return vertex


@routine
def wake(vertices: Vertices, vertex: int, user: int) -> None:
    slabs.shift(vertices.slab, vertex, ASLEEP, AWAKE)
    vertices.row_of[vertex] = vertices.rows[vertex].last_row = user
    vertices.of_row[user] = vertex


@routine
def sleep(vertices: Vertices, vertex: int) -> None:
    slabs.shift(vertices.slab, vertex, AWAKE, ASLEEP)
    vertices.row_of[vertex] = 0


@routine
def release(vertices: Vertices, vertex: int) -> None:
    """Call once it has no ties left."""
    row = vertices.rows[vertex]
    if vertices.of_row[row.last_row] == vertex:
        vertices.of_row[row.last_row] = 0
    table.discard(vertices.table, row.key)
    packed_lists.clear(vertices.names, vertex)
    slabs.release_from(vertices.slab, AWAKE if vertices.row_of[vertex] else ASLEEP, vertex)


@kernel
def _write(names: PackedLists, vertices: Array, text: Array, ends: Array) -> None:
    start = 0
    for place, vertex in enumerate(vertices):
        if vertex:
            packed_lists.clear(names, vertex)
            name = packed_lists.extend(names, vertex, ends[place] - start)
            for offset in range(len(name)):
                name[offset] = text[start + offset]
        start = ends[place] + 1


@kernel
def _read(names: PackedLists, vertices: Array, text: Array) -> None:
    place = 0
    for vertex in vertices:
        for byte in packed_lists.of(names, vertex):
            text[place] = byte
            place += 1
        text[place] = _NEXT_BYTE
        place += 1
