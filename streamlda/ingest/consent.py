"""Applies the events by which someone says no, and those that take it back."""

import math

from streamlda.dormant import vertices
from streamlda.graph import ties
from streamlda.ingest import waking
from streamlda.ingest.id_conflicts import identity
from streamlda.kernels import linked_lists, table
from streamlda.kernels.jit.compiler import inline, routine
from streamlda.kernels.structs import Record
from streamlda.policy import blocks, rules, wishes
from streamlda.policy.rules import HIDDEN, RESTRICTED, pair_key
from streamlda.publishing import queues
from streamlda.state import State
from streamlda.store import clock, id_index, users
from streamlda.store.batch import OF_USER, ON_LIST


@routine
def admit(state: State, key: int) -> int:
    """The user's row, made if need be. If they were dormant or forgotten, they are back."""
    is_new, erasures = not table.find(state.users.table, key), state.policy.erasures
    user = users.admit(state.users, key)
    if is_new:
        erasure = id_index.find(erasures.ids, key)
        if erasure:
            id_index.set_aside(erasures.ids, erasure)
            if erasures.times[erasure] == math.inf:
                erasures.times[erasure] = state.clock.time
        rules.mark(state.policy, user)
        vertex = vertices.find(state.users.dormant, key)
        if vertex:
            waking.wake_user(state, vertex, user)
    return user


@routine
def admit_unless_erased(state: State, key: int, time: float) -> int:
    return 0 if rules.is_erased(state.policy, key, time, False) else admit(state, key)


@routine
def give_own_list(state: State, key: int, time: float) -> int:
    """For someone with a wish that the popular list may not meet. Returns their row."""
    user = admit_unless_erased(state, key, time)
    if user:
        users.touch(state.users, user, users.WISHED)
    return user


@routine
def note_erasure(state: State, key: int, time: float) -> None:
    """An undated one, before any time is known, is later than every date."""
    is_timeless = math.isnan(time) and not state.clock.is_set
    wishes.update(state.policy.erasures, key, 0, True, math.inf if is_timeless else time)


@routine
def set_hidden(state: State, key: int, reason: int, hidden: bool, time: float) -> None:
    """Reason 0 is the plain one."""
    policy, wish = state.policy, pair_key(key, reason)
    was = wishes.stands(policy.consents, wish) if reason else table.find(policy.flags, key) & HIDDEN
    if wishes.update(policy.consents, wish, 0, hidden, time) and hidden != was:
        table.add(policy.reasons if reason else policy.flags, key, 1 if hidden else -1)
        user = table.find(state.users.table, key)
        if user:
            rules.mark(policy, user)
        if hidden:
            withdraw(state, key)


@routine
def withdraw(state: State, key: int) -> None:
    """Every published list that names this user is to be made again."""
    user = table.find(state.users.table, key)
    if user:
        queues.invalidate(state.publisher.queues, user, queues.URGENT)
    vertex = vertices.find(state.users.dormant, key)
    if vertex:
        queues.invalidate_vertex(state.publisher.queues, vertex)


@routine
def set_dismissed(state: State, source: int, target: int, dismissed: bool, time: float) -> None:
    dismissals, wish = state.policy.dismissals, pair_key(source, target)
    was = wishes.stands(dismissals, wish)
    if (dismissed or was) and wishes.update(dismissals, wish, source, dismissed, time):
        _restrict(state, source, dismissed - was)


@routine
def unfollowed(state: State, source_key: int, target_key: int, kind: int, time: float) -> None:
    """A link was deleted. If it was the source's only follow of the target, that says no."""
    source, target = users.number(state.users, source_key), users.number(state.users, target_key)
    kinds = ties.kinds_between(state.ties, source, target)
    if target_key and (state.policy.follows & ~kinds) >> kind & 1:
        set_dismissed(state, source_key, target_key, True, time)


@routine
def drop_dismissal(state: State, row: int) -> None:
    dismissals = state.policy.dismissals
    if wishes.stands(dismissals, dismissals.ids.rows[row].key):
        _restrict(state, dismissals.owners[row], -1)
    id_index.drop(dismissals.ids, row)


@routine
def add_entry(state: State, event: Record) -> None:
    """A block, or a member of a list. One with no id stands once, however often it comes."""
    held, sort = state.policy.blocks, event.kind
    if event.time < wishes.time_of(state.policy.consents, _unblock_key(event)):
        return
    key = event.id or pair_key(pair_key(event.actor, event.other), sort)
    entry, time = id_index.find(held.ids, key), -math.inf
    if entry:
        time = held.entries[entry].time
    else:
        entry = blocks.add(held, key, identity(event), sort, event.actor, event.other)
        _restrict(state, event.actor, 1)
        if sort == OF_USER:
            _restrict(state, event.other, 1)
        elif blocks.is_blocked_list(held, event.other):
            withdraw(state, event.actor)
    is_undated = math.isnan(event.time)
    held.entries[entry].time = max(time, clock.latest(state.clock) if is_undated else event.time)


@routine
def remove_entry(state: State, entry: int) -> None:
    held = state.policy.blocks
    _restrict(state, held.ends[entry, 0], -1)
    if held.entries[entry].sort == OF_USER:
        _restrict(state, held.ends[entry, 1], -1)
    blocks.remove(held, entry)


@routine
def unblock(state: State, event: Record) -> None:
    """Lift the source's earlier blocks of the target, and those still on their way."""
    held = state.policy.blocks
    wishes.update(state.policy.consents, _unblock_key(event), 0, False, event.time)
    following = linked_lists.newest(held.of_users, id_index.find(held.blockers, event.actor))
    while following:
        entry, following = following, linked_lists.older(held.of_users, following)
        if held.ends[entry, 1] == event.other and not event.time <= held.entries[entry].time:
            remove_entry(state, entry)


@inline
def _unblock_key(event: Record) -> int:
    return pair_key(pair_key(event.other, event.actor), ON_LIST + 1 + event.kind)


@routine
def _restrict(state: State, key: int, change: int) -> None:
    """Count a restriction in or out. The user's own list is then made again at once."""
    table.add(state.policy.flags, key, change * RESTRICTED)
    user = table.find(state.users.table, key)
    if user and change:
        rules.mark(state.policy, user)
        users.touch(state.users, user, users.WISHED)
