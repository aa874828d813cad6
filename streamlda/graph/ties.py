"""The directed graph. A tie sums up all the links from one user to another.

An active tie has a row, and both its ends have rows. `degree`, `kinds_between` and `latest` take
the numbers of users of either tier, and see dormant ties too.
"""

import numpy as np

from streamlda.dormant import adjacency, vertices
from streamlda.dormant.adjacency import Adjacency
from streamlda.kernels import linked_lists, packed_lists, recents, slabs, table
from streamlda.kernels.jit.compiler import inline, kernel, routine
from streamlda.kernels.linked_lists import LinkedLists
from streamlda.kernels.slabs import USED, Slab
from streamlda.kernels.structs import Array, Record, Struct, record, zeros
from streamlda.kernels.table import Table
from streamlda.store.users import Users, row_of

OUT, IN = 0, 1
CONTACTS = adjacency.LATEST  # in each direction: three cache lines
ANY_KIND = -1
_MOST_LINKS = 2**30

_TIE = record(
    source=np.int32,
    target=np.int32,
    kinds=np.int64,  # a bit for each
    seq=np.int64,
    time=np.float64,
    links=np.int32,
    pair=np.int32,  # the regression's training pair, if it has one
)


class Ties(Struct):
    def __init__(self, people: Users, modelled_kinds: int) -> None:
        users = people.slab
        self.vertices = people.dormant
        self.dormant = Adjacency(people.dormant)
        self.slab = Slab()  # like the chains, in order of last link
        self.table = Table()
        self.rows = self.slab.column(self, "rows", _TIE)
        self.outgoing = LinkedLists(self.slab, users)
        self.incoming = LinkedLists(self.slab, users)
        # The head of each chain again, side by side, because walking two hops must be fast.
        self.targets = users.column(self, "targets", recents.INTERACTION, CONTACTS)
        self.sources = users.column(self, "sources", recents.INTERACTION, CONTACTS)
        self.modelled_kinds = modelled_kinds
        self.mutual_kinds = 0  # a link of these ties both ways

    def degree(self, user: int, direction: int) -> int:
        active = linked_lists.length(side(self, direction), row_of(user))
        return active + dormant_degree(self, user, direction)

    def in_degrees(self) -> Array:
        """By row."""
        dormant = self.dormant.incoming.spans["length"][self.vertices.of_row]
        return np.asarray(self.incoming.ends[:, linked_lists.LENGTH] + dormant)

    def contacts(self, user: int, direction: int) -> list[int]:
        found = zeros(CONTACTS, recents.INTERACTION)
        merge_contacts(self, user, direction, found)
        return list(filter(None, found["user"].tolist()))

    def copy(self) -> Array:
        """The source, target, links and kinds of every tie in both tiers."""
        fields = ["source", "target", "links", "kinds"]
        active = self.rows[self.rows["source"] != 0]
        sources, targets, summaries = self.dormant.ties()
        rows, summed = self.vertices.row_of, self.dormant.summaries
        numbers = np.where(rows, rows, -np.arange(len(rows), dtype=np.int32))
        dormant = numbers[sources], numbers[targets], *(summed[f][summaries] for f in fields[2:])
        columns = [np.append(active[f], more) for f, more in zip(fields, dormant, strict=True)]
        return np.rec.fromarrays(columns)


@kernel
def find(ties: Ties, source: int, target: int) -> int:
    return table.find(ties.table, source << 32 | target)


@inline
def fetch(ties: Ties, source: int, target: int) -> None:
    table.fetch(ties.table, source << 32 | target)


@inline
def fetch_dormant(ties: Ties, user: int, is_second: bool) -> None:
    """Start loading where the user's dormant lists are; and at a second call, their ends."""
    vertex = vertices.of_number(ties.vertices, user)
    packed_lists.fetch(ties.dormant.outgoing, vertex, is_second)
    packed_lists.fetch(ties.dormant.incoming, vertex, is_second)


@inline
def side(ties: Ties, direction: int) -> LinkedLists:
    return ties.outgoing if direction == OUT else ties.incoming


@inline
def far_end(ties: Ties, tie: int, direction: int) -> int:
    return int(ties.rows[tie].target if direction == OUT else ties.rows[tie].source)


@inline
def active_degree(ties: Ties, user: int, direction: int) -> int:
    return linked_lists.length(side(ties, direction), user)


@kernel
def dormant_degree(ties: Ties, user: int, direction: int) -> int:
    vertex = vertices.of_number(ties.vertices, user)
    if direction == OUT:
        return packed_lists.length(ties.dormant.outgoing, vertex)
    return packed_lists.length(ties.dormant.incoming, vertex)


@inline
def degree(ties: Ties, user: int, direction: int) -> int:
    if not vertices.exist(ties.vertices):
        return active_degree(ties, user, direction)
    return active_degree(ties, row_of(user), direction) + dormant_degree(ties, user, direction)


@inline
def total_degree(ties: Ties, user: int) -> int:
    return degree(ties, user, OUT) + degree(ties, user, IN)


@kernel
def kinds_between(ties: Ties, source: int, target: int) -> int:
    kinds = ties.rows[find(ties, row_of(source), row_of(target))].kinds
    return int(kinds or dormant_summary(ties, source, target).kinds)


@inline
def dormant_summary(ties: Ties, source: int, target: int) -> Record:
    if not vertices.exist(ties.vertices):
        return ties.dormant.summaries[0]
    ends = vertices.of_number(ties.vertices, source), vertices.of_number(ties.vertices, target)
    return adjacency.summary(ties.dormant, *ends)


@inline
def latest(ties: Ties, user: int, direction: int, most: int, spare: Array) -> Array:
    """The user's latest contacts, as in `recents`. They may be written to `spare`."""
    contacts = ties.targets if direction == OUT else ties.sources
    if not vertices.exist(ties.vertices):
        return contacts[user, :most]
    merge_contacts(ties, user, direction, spare[:most])
    return spare[:most]


@kernel
def merge_contacts(ties: Ties, user: int, direction: int, found: Array) -> None:
    """Fill `found` with the active ones, then the dormant, which have no seq, then zeros."""
    contacts = (ties.targets if direction == OUT else ties.sources)[row_of(user)]
    vertex, count = vertices.of_number(ties.vertices, user), 0
    while count < len(found) and contacts[count].user:
        found[count] = contacts[count]
        count += 1
    targets = packed_lists.of(ties.dormant.outgoing, vertex)
    sources = packed_lists.of(ties.dormant.incoming, vertex)
    place = len(targets) if direction == OUT else len(sources)
    for contact in found[count:]:
        place -= 1
        contact.user = contact.seq = 0
        if place >= 0:
            other = targets[place].vertex if direction == OUT else sources[place].vertex
            contact.user = vertices.number(ties.vertices, other)


@inline
def is_modelled(ties: Ties, tie: int) -> bool:
    """Whether the topic model sees this tie."""
    return bool(ties.rows[tie].kinds & ties.modelled_kinds)


@routine
def strengthen(ties: Ties, source: int, target: int, seq: int, time: float) -> int:
    """Count one more link; return the tie, made if need be. The caller sets its kinds."""
    tie = find(ties, source, target)
    if tie:
        linked_lists.renew(ties.slab, USED, tie)
        linked_lists.detach(ties.outgoing, source, tie)
        linked_lists.detach(ties.incoming, target, tie)
    else:
        tie = slabs.take(ties.slab)
    row = ties.rows[tie]
    row.source, row.target, row.seq, row.time = source, target, seq, time
    row.links = min(row.links + 1, _MOST_LINKS)
    show(ties, tie)
    return tie


@routine
def strengthen_in_the_past(ties: Ties, source: int, target: int) -> int:
    """As `strengthen`, for a link from before the stream. It makes no tie any more recent."""
    tie = find(ties, source, target)
    if not tie:
        return strengthen(ties, source, target, 0, 0.0)
    ties.rows[tie].links = min(ties.rows[tie].links + 1, _MOST_LINKS)
    return tie


@routine
def show(ties: Ties, tie: int) -> None:
    row = ties.rows[tie]
    table.put(ties.table, int(row.source) << 32 | row.target, tie)
    linked_lists.attach(ties.outgoing, row.source, tie)
    linked_lists.attach(ties.incoming, row.target, tie)
    recents.note(ties.targets[row.source], row.target, row.seq)
    recents.note(ties.sources[row.target], row.source, row.seq)


@routine
def hide(ties: Ties, tie: int) -> None:
    """Take the tie out of the graph, but keep its row."""
    row = ties.rows[tie]
    table.discard(ties.table, int(row.source) << 32 | row.target)
    for direction in OUT, IN:
        user, chain = far_end(ties, tie, 1 - direction), side(ties, direction)
        contacts = ties.targets[user] if direction == OUT else ties.sources[user]
        linked_lists.detach(chain, user, tie)
        struck = recents.strike(contacts, far_end(ties, tie, direction))
        if struck and linked_lists.length(chain, user) >= CONTACTS:
            last = linked_lists.newest(chain, user)
            for _ in range(CONTACTS - 1):
                last = linked_lists.older(chain, last)
            contacts[-1].user, contacts[-1].seq = (
                far_end(ties, last, direction),
                ties.rows[last].seq,
            )
