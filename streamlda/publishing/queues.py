"""Users whose list is out of date, in order of waiting."""

import numpy as np

from streamlda.kernels import linked_lists
from streamlda.kernels.jit.compiler import inline, kernel, routine
from streamlda.kernels.linked_lists import LENGTH, LinkedLists
from streamlda.kernels.slabs import Slab
from streamlda.kernels.structs import Array, Struct
from streamlda.policy.sorts import is_item
from streamlda.publishing.published import PublishedLists

WAITING, URGENT = 1, 2
_SEARCHED = 2  # `invalidated` holds queues to search for next; shifted by this, those under way
# In one step, by the queues that the search is for: about a millisecond if it is urgent.
_ROWS_SEARCHED = (0, 2_048, 16_384, 16_384)


class Queues(Struct):
    def __init__(self, published: PublishedLists) -> None:
        users, numbers = published.features.users.slab, Slab()
        self.published = published
        self.members = LinkedLists(users, numbers)
        numbers.reserve(URGENT)
        self.queue_of = users.column(self, "queue_of", np.uint8)
        self.invalidated = users.column(self, "invalidated", np.uint8)
        self.to_search = 0  # all that is in `invalidated`, together
        self.searching = 0
        self.unsearched = 0  # rows below this

    @property
    def waiting(self) -> bool:
        return bool(self.members.ends[:, LENGTH].any() or self.to_search or self.unsearched)


@kernel
def enqueue(queues: Queues, user: int, queue: int) -> None:
    """An item gets no list, only the tombstone of one that was sent before it was known for one."""
    lists = queues.published
    if queues.queue_of[user] < queue and (
        lists.lists[user, 0] or not is_item(lists.policy.sorts, user)
    ):
        remove(queues, user)
        linked_lists.attach(queues.members, queue, user)
        queues.queue_of[user] = queue


@routine
def remove(queues: Queues, user: int) -> None:
    if queues.queue_of[user]:
        linked_lists.detach(queues.members, queues.queue_of[user], user)
        queues.queue_of[user] = 0


@routine
def invalidate(queues: Queues, user: int, wanted: int) -> None:
    """Put every list that names this user, in due course, in the `wanted` queue."""
    queues.invalidated[user] |= wanted
    queues.to_search |= wanted & (WAITING | URGENT)


@routine
def invalidate_vertex(queues: Queues, vertex: int) -> None:
    """Urgently: the lists that name it, and those that may still name the row that it last had."""
    features = queues.published.features
    features.users.dormant.rows[vertex].since = features.clock.seq
    row = features.users.dormant.rows[vertex].last_row
    invalidate(queues, row, URGENT)
    queues.invalidated[0] = 0  # which ends every short list


@routine
def _invalidated_vertex(queues: Queues, reader: int, vertex: int) -> int:
    """As `invalidated`, for one whom the reader's list named while they were dormant."""
    known = queues.published.features.users.dormant
    kept = known.rows[vertex]
    if not kept.key or kept.since > queues.published.at[reader]:
        return URGENT << _SEARCHED
    return int(queues.invalidated[known.row_of[vertex]])


@routine
def search_invalidated(queues: Queues) -> None:
    """Go on through the published lists, a bounded slice at a time."""
    invalidated, lists = queues.invalidated, queues.published.lists
    if queues.to_search and not queues.unsearched:
        for user in range(len(invalidated)):
            invalidated[user] = (invalidated[user] & (WAITING | URGENT)) << _SEARCHED
        queues.searching, queues.to_search = queues.to_search, 0
        queues.unsearched = len(lists)
    stop = max(queues.unsearched - _ROWS_SEARCHED[queues.searching | queues.to_search], 0)
    for user in range(stop, queues.unsearched):
        named = 0
        for target in lists[user]:
            if target >= 0:
                named |= invalidated[np.uint32(target)]
            else:
                named |= _invalidated_vertex(queues, user, -target)
        if named >> _SEARCHED:
            enqueue(queues, user, min(named >> _SEARCHED, URGENT))
    queues.unsearched = stop


@routine
def take_from(queues: Queues, queue: int, picked: Array) -> int:
    count = min(len(picked), linked_lists.length(queues.members, queue))
    for place in range(count):
        picked[place] = linked_lists.oldest(queues.members, queue)
        take(queues, picked[place])
    return count


@inline
def take(queues: Queues, user: int) -> None:
    """The user's list is about to be sent."""
    remove(queues, user)
    queues.published.at[user] = queues.published.features.clock.seq
