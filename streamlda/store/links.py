"""Single links, kept so that they can be retracted. Their sum, the tie, outlives them."""

import numpy as np

from streamlda.kernels import linked_lists
from streamlda.kernels.jit.compiler import routine
from streamlda.kernels.linked_lists import LinkedLists
from streamlda.kernels.slabs import Slab
from streamlda.kernels.structs import Struct, record
from streamlda.store import id_index
from streamlda.store.id_index import IdIndex

MOST_PER_TIE = 8192  # which bounds the walks along a tie's links

_LINK = record(source=np.int32, tie=np.int32, post=np.int32, kind=np.int32)


class Links(Struct):
    def __init__(self, users: Slab, ties: Slab, posts: Slab) -> None:
        self.ids = IdIndex()
        self.rows = self.ids.slab.column(self, "rows", _LINK)
        self.by_source = LinkedLists(self.ids.slab, users)
        self.by_tie = LinkedLists(self.ids.slab, ties)
        self.by_post = LinkedLists(self.ids.slab, posts)
        self.expired_kinds = ties.column(self, "expired_kinds", np.int64)  # a bit for each


@routine
def fill(links: Links, link: int, source: int, tie: int, post: int, kind: int) -> None:
    row = links.rows[link]
    row.source, row.tie, row.post, row.kind = source, tie, post, kind
    linked_lists.attach(links.by_source, source, link)
    linked_lists.attach(links.by_tie, tie, link)
    if post:
        linked_lists.attach(links.by_post, post, link)


@routine
def empty(links: Links, link: int) -> None:
    if links.rows[link].tie:
        leave_post(links, link)
        linked_lists.detach(links.by_source, links.rows[link].source, link)
        linked_lists.detach(links.by_tie, links.rows[link].tie, link)
        links.rows[link] = links.rows[0]


@routine
def expire(links: Links, link: int) -> None:
    """The link can no longer be deleted by its id, but its tie remembers it."""
    links.expired_kinds[links.rows[link].tie] |= 1 << links.rows[link].kind
    empty(links, link)
    id_index.drop(links.ids, link)


@routine
def leave_post(links: Links, link: int) -> None:
    if links.rows[link].post:
        linked_lists.detach(links.by_post, links.rows[link].post, link)
        links.rows[link].post = 0


@routine
def release_post(links: Links, post: int) -> None:
    """The links that it carried stand by themselves from now on."""
    while linked_lists.newest(links.by_post, post):
        leave_post(links, linked_lists.newest(links.by_post, post))


@routine
def has_kind(links: Links, tie: int, kind: int) -> bool:
    link = linked_lists.newest(links.by_tie, tie)
    while link and links.rows[link].kind != kind:
        link = linked_lists.older(links.by_tie, link)
    return bool(link != 0 or links.expired_kinds[tie] >> kind & 1 != 0)
