"""Brings a dormant user or tie back into the active tier, so that an event applies as to any."""

from streamlda.dormant import adjacency, vertices
from streamlda.graph import ties
from streamlda.ingest import removal
from streamlda.kernels import recents
from streamlda.kernels.jit.compiler import inline, routine
from streamlda.state import State
from streamlda.store import id_index, links, users


@routine
def wake_user(state: State, vertex: int, user: int) -> None:
    """Into a new row. Their ties stay dormant until each is used."""
    kept, features = state.users.dormant.rows[vertex], state.features
    vertices.wake(state.users.dormant, vertex, user)
    history, account = features.activity.histories[user], features.standing.accounts[user]
    history.joined_at, history.received_at = kept.joined_at, _unwrapped(state, kept.received_at)
    history.sent_at = _unwrapped(state, kept.acted_at)
    history.sent = ties.degree(state.ties, user, ties.OUT)
    history.received = ties.degree(state.ties, user, ties.IN)
    account.earned, account.spent = kept.earned, kept.spent
    state.policy.sorts.of_user[user] = kept.sort
    for column, value in enumerate(kept.attributes):
        state.policy.attributes.values[user, column] = value
    users.touch(state.users, user, users.WOKE)


@inline
def _unwrapped(state: State, seq: int) -> int:
    return state.clock.seq - recents.age(seq, state.clock.seq) if seq else 0


@routine
def wake_tie(state: State, source: int, target: int) -> None:
    """Between these rows, if it is dormant. It is then like a tie from before the stream."""
    dormant, of_row = state.ties.dormant, state.users.dormant.of_row
    summary = ties.dormant_summary(state.ties, source, target)
    if not summary.kinds:
        return
    # Its time is not known. With the latest possible, an old unlink sent again cannot undo it.
    tie = ties.strengthen(state.ties, source, target, 0, state.clock.time)
    state.ties.rows[tie].links = summary.links
    state.links.expired_kinds[tie] = summary.expired_kinds
    for _ in range(summary.ids):
        key, identity, kind = adjacency.take_link(dormant, of_row[source], of_row[target])
        link = id_index.claim(state.links.ids, key)
        id_index.hold(state.links.ids, link, identity)
        links.fill(state.links, link, source, tie, 0, kind)
    adjacency.remove(dormant, of_row[source], of_row[target])
    removal.set_kinds(state, tie, summary.kinds)
