"""Applies links, and the events that retract them. A mutual kind is two links, one each way."""

from streamlda.dormant import adjacency
from streamlda.graph import ties
from streamlda.ingest import consent, expiry, observe, removal, waking
from streamlda.ingest.id_conflicts import identity
from streamlda.kernels import linked_lists, table
from streamlda.kernels.jit.compiler import inline, routine
from streamlda.kernels.random import scramble
from streamlda.kernels.structs import Array, Record
from streamlda.policy import rules, sorts
from streamlda.publishing import published
from streamlda.state import State
from streamlda.store import batch, clock, id_index, links, users
from streamlda.store.batch import (
    ACTOR,
    FOLDED,
    FORGOTTEN,
    NEW_TIE,
    OTHER,
    REDELIVERED,
    SELF_LINK,
    UNKNOWN_TARGET_POST,
)


@routine
def link(state: State, event: Record, note: Array) -> None:
    post_ids = state.posts.ids
    author = state.posts.rows[id_index.find(post_ids, event.target_post)].author
    target_key = event.other or state.users.keys[author]
    carrier_gone = post_ids.rows[id_index.find(post_ids, event.post)].deleted
    held = id_index.find(state.links.ids, event.id)
    if held and not state.links.ids.rows[held].identity:  # its delete came first
        state.links.ids.rows[held].identity = identity(event)
        consent.unfollowed(state, event.actor, target_key, event.kind, event.time)
    if held or carrier_gone or adjacency.source_of(state.ties.dormant, event.id):
        event.status = REDELIVERED
    elif not target_key:
        event.status = UNKNOWN_TARGET_POST
    elif target_key == event.actor:
        event.status = SELF_LINK
    elif rules.ignores_link(state.policy, event, target_key):
        event.status = FORGOTTEN
        if event.id:  # so that it stays ignored if the user returns
            ignored = id_index.claim(state.links.ids, event.id)
            state.links.ids.rows[ignored].identity = identity(event)
            id_index.retire(state.links.ids, ignored)
    if event.status != FOLDED:
        return
    clock.tick(state.clock, event.time, event.actor)
    note[ACTOR] = source = consent.admit(state, event.actor)
    note[OTHER] = target = consent.admit(state, target_key)
    sorts.linked(state.policy.sorts, event.kind, target, _is_blank(state, target))
    if not event.past:
        clock.note_link(state.clock)
    note[NEW_TIE] = _tie(state, event, event.id, source, target, event.past)
    if state.ties.mutual_kinds >> event.kind & 1:
        sorts.acted(state.policy.sorts, target)
        _tie(state, event, _way_back(event.id), target, source, True)


@routine
def _tie(state: State, event: Record, key: int, source: int, target: int, is_quiet: bool) -> int:
    """Add one link, which is no activity if quiet. Return its tie, if that is new to the model."""
    waking.wake_tie(state, source, target)
    if event.past:
        tie = ties.strengthen_in_the_past(state.ties, source, target)
    else:
        tie = ties.strengthen(state.ties, source, target, state.clock.seq, state.clock.time)
        if state.policy.marks[source] & rules.RESTRICTED:
            keys = state.users.keys
            consent.set_dismissed(state, keys[source], keys[target], False, event.time)
    kinds, link = state.ties.rows[tie].kinds, id_index.claim(state.links.ids, key)
    id_index.hold(state.links.ids, link, identity(event))
    carrier = id_index.claim(state.posts.ids, event.post) if event.post else 0
    links.fill(state.links, link, source, tie, carrier, event.kind)
    if linked_lists.length(state.links.by_tie, tie) > links.MOST_PER_TIE:
        expiry.expire_link(state, linked_lists.oldest(state.links.by_tie, tie))
    is_modelled = removal.set_kinds(state, tie, kinds | 1 << event.kind)

    observe.link(state, tie, event.kind, kinds == 0, is_quiet, event.past)
    if not kinds >> event.kind & 1 and published.is_outdated_by(state.publisher.published, tie):
        users.touch(state.users, source, users.WISHED)
    for user in source, target:
        users.touch(state.users, user, users.LINKED)
        if ties.total_degree(state.ties, user) > 1:
            users.establish(state.users, user)
    return tie * is_modelled


@inline
def _is_blank(state: State, user: int) -> bool:
    """Whether the user has no post and no tie, and has never had one."""
    held = ties.total_degree(state.ties, user) + linked_lists.length(state.posts.by_author, user)
    return not held and not state.features.activity.histories[user].joined_at


@inline
def _way_back(key: int) -> int:
    """The id of a mutual link's other half. No id stays none."""
    return scramble(key)


@routine
def unlink(state: State, event: Record) -> None:
    source, target = users.number(state.users, event.actor), users.number(state.users, event.other)
    kind = 0 if event.kind == batch.UNKNOWN_KIND else 1 << event.kind
    # An unlink has no id. Sent again, it must not undo a link that was made since.
    key = scramble(identity(event) << 32 ^ batch.time_key(event))
    if id_index.find(state.links.ids, key) and event.time < _linked_at(state, source, target):
        event.status = REDELIVERED
        return
    clock.tick(state.clock, event.time, event.actor)
    consent.set_dismissed(state, event.actor, event.other, True, event.time)
    if ties.kinds_between(state.ties, source, target) & kind:
        id_index.remember(state.links.ids, key)
        tie = _woken(state, event.actor, event.other)
        source, target = state.ties.rows[tie].source, state.ties.rows[tie].target
        removal.unlink(state, tie, kind)
        users.touch(state.users, source, users.RETRACTED)
    if state.ties.mutual_kinds & kind:
        consent.set_dismissed(state, event.other, event.actor, True, event.time)
        if ties.kinds_between(state.ties, target, source):
            removal.unlink(state, _woken(state, event.other, event.actor), kind)


@inline
def _linked_at(state: State, source: int, target: int) -> float:
    """The time of the pair's last link. For a dormant tie, the latest that it can be."""
    if ties.dormant_summary(state.ties, source, target).kinds:
        return state.clock.time
    tie = ties.find(state.ties, users.row_of(source), users.row_of(target))
    return float(state.ties.rows[tie].time)


@routine
def _woken(state: State, source_key: int, target_key: int) -> int:
    """The row of a tie that exists. If need be it wakes, and its two users with it."""
    source = table.find(state.users.table, source_key) or consent.admit(state, source_key)
    target = table.find(state.users.table, target_key) or consent.admit(state, target_key)
    waking.wake_tie(state, source, target)
    return ties.find(state.ties, source, target)


@routine
def wake_link(state: State, key: int) -> None:
    """If the link with this id is dormant, wake its tie, and that of its other half."""
    dormant, known = state.ties.dormant, state.users.dormant.rows
    for half in key, _way_back(key) * (state.ties.mutual_kinds != 0):
        source = adjacency.source_of(dormant, half)
        if source:
            _woken(state, known[source].key, known[adjacency.target_of(dormant, source, half)].key)


@routine
def delete(state: State, link: int, event: Record) -> None:
    _delete(state, link, event.time)
    back = id_index.find(state.links.ids, _way_back(event.id)) if state.ties.mutual_kinds else 0
    if back and event.kind == batch.LINK:
        _delete(state, back, event.time)


@routine
def _delete(state: State, link: int, time: float) -> None:
    kind, tie = state.links.rows[link].kind, state.ties.rows[state.links.rows[link].tie]
    source, target = state.users.keys[tie.source], state.users.keys[tie.target]
    removal.delete_link(state, link)
    consent.unfollowed(state, source, target, kind, time)
