"""Applies one step's events, in order, to the store, the graph and the cliques."""

import math

from streamlda.dormant import vertices
from streamlda.ingest import consent, expiry, linking, observe, removal, sleeping
from streamlda.ingest.id_conflicts import identity
from streamlda.kernels import linked_lists, table
from streamlda.kernels.jit.compiler import kernel, routine
from streamlda.kernels.slabs import ASIDE
from streamlda.kernels.structs import Array, Record
from streamlda.policy import rules, sorts, wishes
from streamlda.publishing import publisher
from streamlda.retrieval import indexes
from streamlda.state import State
from streamlda.store import batch, clock, id_index, posts, users
from streamlda.store.batch import (
    ACTOR,
    FOLDED,
    FORGOTTEN,
    OF_USER,
    ON_LIST,
    OTHER,
    REDELIVERED,
    SELF_LINK,
)
from streamlda.text import vocabulary

_DELETED_BLOCK = 0x5BD1E995  # ids of deleted blocks and members are kept among the links'


@kernel
def fold(state: State, events: Array, text: Array, text_ends: Array, notes: Array) -> int:
    """Set each event's status, and in `notes` its users' rows. Return the tokens added."""
    tokens = 0
    for index, event in enumerate(events):
        if event.status == FOLDED:
            note = notes[:, index]
            if event.type == batch.POST:
                tokens += _post(state, event, text, text_ends[index], text_ends[index + 1], note)
            elif event.type == batch.LINK:
                linking.link(state, event, note)
            elif event.type == batch.BLOCK:
                _block(state, event, note)
            elif event.type == batch.ACCOUNT:
                _account(state, event, note)
            elif event.type == batch.UNLINK:
                linking.unlink(state, event)
            elif event.type == batch.DELETE:
                _delete(state, event)
            elif event.type == batch.DISMISS:
                _dismiss(state, event, note)
            elif event.type == batch.UNBLOCK:
                clock.tick(state.clock, event.time, event.actor)
                consent.unblock(state, event)
            else:
                _forget(state, event)
            if note[ACTOR] and event.type <= batch.LINK:
                sorts.acted(state.policy.sorts, note[ACTOR])
        state.statuses[event.status] += 1
    sorts.judge(state.policy.sorts)
    expiry.expire_wishes(state)
    state.ties.dormant.is_short = not expiry.expire(state)
    expiry.erase_oldest(state)
    return tokens


@routine
def _post(state: State, event: Record, text: Array, start: int, stop: int, note: Array) -> int:
    if rules.is_erased(state.policy, event.actor, event.time, not event.past):
        event.status = FORGOTTEN
        return 0
    post = id_index.claim(state.posts.ids, event.id)
    if posts.is_repeat(state.posts, post, event, state.clock.time):
        event.status = REDELIVERED
        return 0
    clock.tick(state.clock, event.time, event.actor)
    note[ACTOR] = author = consent.admit(state, event.actor)
    users.establish(state.users, author)
    is_edit = state.posts.rows[post].author != 0
    if is_edit:
        posts.supersede(state.posts, post)
        removal.withdraw_text(state, post)
    known_words = vocabulary.size(state.vocabulary)
    count = vocabulary.read(state.vocabulary, text[start:stop], author)
    coined = vocabulary.size(state.vocabulary) - known_words
    posts.fill(state.posts, post, author, event, count, coined)
    id_index.hold(state.posts.ids, post, identity(event))

    words = state.vocabulary.reading.words[:count]
    observe.post(state, author, text[start:stop], words, event.kind != 0, is_edit or event.past)
    return count


@routine
def _block(state: State, event: Record, note: Array) -> None:
    deleted = event.id != 0 and id_index.find(state.links.ids, event.id ^ _DELETED_BLOCK) != 0
    if deleted or id_index.find(state.policy.blocks.ids, event.id):
        event.status = REDELIVERED
    elif event.actor == event.other and event.kind == OF_USER:
        event.status = SELF_LINK
    else:
        clock.tick(state.clock, event.time, event.actor)
        consent.add_entry(state, event)
        if event.kind != ON_LIST:
            note[ACTOR] = consent.give_own_list(state, event.actor, event.time)
        if event.kind == OF_USER:
            note[OTHER] = consent.give_own_list(state, event.other, event.time)


@routine
def _dismiss(state: State, event: Record, note: Array) -> None:
    clock.tick(state.clock, event.time, event.actor)
    consent.set_dismissed(state, event.actor, event.other, True, event.time)
    note[ACTOR] = consent.give_own_list(state, event.actor, event.time)


@routine
def _account(state: State, event: Record, note: Array) -> None:
    """Consent holds even for someone forgotten, in case they return."""
    clock.tick(state.clock, event.time, event.actor)
    if event.kind >= 0:
        consent.set_hidden(state, event.actor, event.other, event.kind == 0, event.time)
    if rules.is_erased(state.policy, event.actor, event.time, True):
        event.status = FORGOTTEN
    elif event.version:
        note[ACTOR] = consent.admit_unless_erased(state, event.actor, event.time)


@routine
def _delete(state: State, event: Record) -> None:
    """An unknown id is remembered too, as its event may yet come."""
    if event.kind == batch.LINK:
        linking.wake_link(state, event.id)
    held = state.posts.ids if event.kind == batch.POST else state.links.ids
    row = id_index.claim(held, event.id ^ _DELETED_BLOCK * (event.kind == batch.BLOCK))
    if held.rows[row].deleted:
        event.status = REDELIVERED
        return
    clock.tick(state.clock, event.time, event.id)
    if event.kind == batch.POST:
        removal.delete_post(state, row)
        return
    linking.delete(state, row, event)
    entry = id_index.find(state.policy.blocks.ids, event.id) if event.kind == batch.BLOCK else 0
    if entry:
        consent.remove_entry(state, entry)


@routine
def _forget(state: State, event: Record) -> None:
    if event.time <= wishes.time_of(state.policy.erasures, event.actor) < math.inf:
        event.status = REDELIVERED  # and must not erase what the user has done since
        return
    clock.tick(state.clock, event.time, event.actor)
    consent.note_erasure(state, event.actor, event.time)
    consent.withdraw(state, event.actor)
    user = table.find(state.users.table, event.actor)
    if user:
        removal.erase_user(state, user)
    vertex = vertices.find(state.users.dormant, event.actor)
    if vertex:
        sleeping.erase(state, vertex)


@kernel
def set_attribute(state: State, user: int, column: int, value: int, time: float) -> None:
    """Unless a later event has set it. Room for one consent must have been reserved."""
    values = state.policy.attributes.values[user]
    key = rules.pair_key(state.users.keys[user], ~column)
    if wishes.update(state.policy.consents, key, 0, False, time) and values[column] != value:
        publisher.attribute_changes(state.publisher, user, column)
        values[column] = value
        indexes.seen_with(state.indexes, user, values[column : column + 1])


@kernel
def release_departed(state: State, departed: Array) -> int:
    """Free the rows of those who have left. List each row and its vertex; return how many."""
    count = linked_lists.length(state.users.slab, ASIDE)
    for place in range(count):
        user = linked_lists.oldest(state.users.slab, ASIDE)
        departed[0, place], departed[1, place] = user, state.users.dormant.of_row[user]
        sleeping.keep_summary(state, user)
        publisher.release_row(state.publisher, user)
    return count
