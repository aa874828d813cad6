"""Moves ties and users from the active tier to the dormant one, and erases them from that.

Compiled code cannot allocate. Whatever returns False has found no room, and is to be called again.
"""

from streamlda.dormant import adjacency, vertices
from streamlda.dormant.adjacency import MOST_IDS
from streamlda.features.activity import acted_at
from streamlda.graph import ties
from streamlda.graph.ties import IN, OUT
from streamlda.ingest import removal
from streamlda.kernels import linked_lists, packed_lists
from streamlda.kernels.jit.compiler import inline, routine
from streamlda.publishing import queues
from streamlda.state import State
from streamlda.store import id_index, links


@routine
def sleep_tie(state: State, tie: int) -> bool:
    dormant, row, by_tie = state.ties.dormant, state.ties.rows[tie], state.links.by_tie
    if not vertices.have_room(state.users.dormant, 2):
        return False
    source, target = _vertex(state, row.source), _vertex(state, row.target)
    _keep_only_ids(state, tie)
    ids, expired_kinds = linked_lists.length(by_tie, tie), state.links.expired_kinds[tie]
    summary = adjacency.summarise(dormant, row.kinds, expired_kinds, row.links, ids)
    if not summary or not adjacency.make_room(dormant, source, target, ids):
        return False
    adjacency.add_outgoing(dormant, source, target, summary)
    adjacency.add_incoming(dormant, source, target)
    for _ in range(ids):
        link = linked_lists.newest(by_tie, tie)  # so that they wake in their order
        claim, kind = state.links.ids.rows[link], state.links.rows[link].kind
        adjacency.add_link(dormant, source, target, claim, kind)
        links.empty(state.links, link)
        id_index.drop(state.links.ids, link)
    removal.set_kinds(state, tie, 0)
    return True


@routine
def _keep_only_ids(state: State, tie: int) -> None:
    """Expire the links that have no id, and then the oldest of too many, follows last."""
    by_tie = state.links.by_tie
    for turn in range(3):
        following = linked_lists.oldest(by_tie, tie)
        while following and (not turn or linked_lists.length(by_tie, tie) > MOST_IDS):
            link, following = following, linked_lists.newer(by_tie, following)
            has_id = state.links.ids.rows[link].key != 0
            if turn >= int(has_id) + int(is_follow_with_id(state, link)):
                links.expire(state.links, link)


@inline
def is_follow_with_id(state: State, link: int) -> bool:
    """Some platforms tell of an unfollow by nothing but that id."""
    is_follow = state.policy.follows >> state.links.rows[link].kind & 1
    return bool(is_follow and state.links.ids.rows[link].key)


@routine
def sleep_user(state: State, user: int) -> bool:
    """Their ties go dormant too. Their posts go, but not the links that those carried."""
    for direction in OUT, IN:
        chain = ties.side(state.ties, direction)
        while linked_lists.oldest(chain, user):
            if not sleep_tie(state, linked_lists.oldest(chain, user)):
                return False
    if not vertices.have_room(state.users.dormant, 1):
        return False
    vertices.sleep(state.users.dormant, _vertex(state, user))
    post = linked_lists.oldest(state.posts.by_author, user)
    while post:
        links.release_post(state.links, post)
        post = linked_lists.newer(state.posts.by_author, post)
    removal.erase_user(state, user)
    return True


@routine
def keep_summary(state: State, user: int) -> None:
    """Of someone who has left the active tier, just before their row is wiped."""
    vertex = state.users.dormant.of_row[user]
    if vertex:
        kept, features = state.users.dormant.rows[vertex], state.features
        history, account = features.activity.histories[user], features.standing.accounts[user]
        kept.joined_at, kept.received_at = history.joined_at, history.received_at
        kept.acted_at = acted_at(features.activity, user)
        kept.earned, kept.spent = account.earned, account.spent
        kept.sort = state.policy.sorts.of_user[user]
        for column, value in enumerate(state.policy.attributes.values[user]):
            kept.attributes[column] = value


@routine
def erase(state: State, vertex: int) -> None:
    """All that is dormant of a user. The ids of their links are remembered, as room allows."""
    dormant = state.ties.dormant
    while packed_lists.length(dormant.links, vertex):
        _erase_link(state, vertex, packed_lists.of(dormant.links, vertex)[-1].vertex)
    while packed_lists.length(dormant.outgoing, vertex):
        adjacency.remove(dormant, vertex, packed_lists.of(dormant.outgoing, vertex)[-1].vertex)
    while packed_lists.length(dormant.incoming, vertex):
        source = packed_lists.of(dormant.incoming, vertex)[-1].vertex
        for _ in range(adjacency.summary(dormant, source, vertex).ids):
            _erase_link(state, source, vertex)
        adjacency.remove(dormant, source, vertex)
    queues.invalidate_vertex(state.publisher.queues, vertex)
    vertices.release(state.users.dormant, vertex)


@routine
def _erase_link(state: State, source: int, target: int) -> None:
    key, identity, _ = adjacency.take_link(state.ties.dormant, source, target)
    if state.spare_ids:
        state.spare_ids -= 1
        link = id_index.claim(state.links.ids, key)
        state.links.ids.rows[link].identity = identity
        id_index.retire(state.links.ids, link)


@inline
def _vertex(state: State, user: int) -> int:
    known = state.users.dormant
    return int(known.of_row[user]) or vertices.add(
        known, state.users.keys[user], user, state.clock.seq
    )
