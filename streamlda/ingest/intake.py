"""The Python side of folding: cutting steps, segmenting text, and keeping names beside rows."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np

from streamlda.events import Account, Event, Post
from streamlda.ingest import folding
from streamlda.kernels.structs import Array
from streamlda.policy.filters import value_key
from streamlda.state import State
from streamlda.store.batch import ACCOUNT, ACTOR, FOLDED, NEW_TIE, OTHER
from streamlda.store.users import WOKE
from streamlda.text.segmentation import segmented

STEP = 100  # events; fewer cost more in Python, and more leave the ranker staler
_LONGEST_STEP = 200  # so that coarse times cannot make one step of a whole day
_ACTOR_FIELDS: dict[type, str] = {Post: "author", Account: "user"}


def steps(times: Array) -> Iterator[slice]:
    """About STEP events at a time. Events with one timestamp stay together where they can."""
    start = 0
    while start < len(times):
        stop = start + STEP
        while stop < min(len(times), start + _LONGEST_STEP) and times[stop] == times[stop - 1]:
            stop += 1
        if stop == start + _LONGEST_STEP < len(times):
            stop = start + STEP
        yield slice(start, stop)
        start = stop


def segmented_text(events: Sequence[Event]) -> tuple[Array, Array]:
    """The posts' text end to end, ready to be scanned, and where each event's part ends."""
    texts = [segmented(event.text) if isinstance(event, Post) else b"" for event in events]
    ends = np.fromiter(accumulate(map(len, texts), initial=0), np.int64, len(texts) + 1)
    return np.frombuffer(b"".join(texts), np.uint8), ends


class Folded:
    """Folds in one step's events, and tells what that did."""

    def __init__(
        self,
        state: State,
        events: Sequence[Event],
        rows: Array,
        segmented_text: tuple[Array, Array],
    ) -> None:
        directory, (text, ends) = state.directory, segmented_text
        state.reserve(len(events), len(text))
        notes, seq = np.zeros((3, len(events)), np.int32), state.clock.seq
        self.tokens = folding.fold(state, rows, text, ends, notes)
        while state.ties.dormant.is_short:
            state.ties.dormant.reserve()
            folding.fold(state, rows[:0], text, ends, notes)
        self.events = state.clock.seq - seq
        self.changed = bool(self.events or state.users.touched.count)
        self.new_ties = notes[NEW_TIE]
        self.time = state.clock.time
        _name(state, events, rows, notes)
        # The targets of links that gave only a post, named now in case they have already left.
        replies = np.flatnonzero(rows["target_post"]).tolist()
        self.authors = {index: directory.names[notes[OTHER, index]] for index in replies}


def _name(state: State, events: Sequence[Event], rows: Array, notes: Array) -> None:
    names = state.directory.names
    name_woken(state)
    for end, users in enumerate(notes[:NEW_TIE].tolist()):
        for event, user in zip(events, users, strict=True):
            if user and not names[user]:
                field = "target" if end == OTHER else _ACTOR_FIELDS.get(type(event), "source")
                names[user] = str(getattr(event, field))
    for index in np.flatnonzero(rows["type"] == ACCOUNT).tolist():
        event = events[index]
        if isinstance(event, Account) and rows[index]["status"] == FOLDED:
            # Someone forgotten keeps these only if the same step brings them back.
            _describe(
                state,
                int(notes[ACTOR, index]) or state.users.find(event.user),
                event,
                float(rows[index]["time"]),
            )


def name_woken(state: State) -> None:
    """Give every row a place for its name, and those who have just woken their names again."""
    directory, touched, dormant = state.directory, state.users.touched, state.users.dormant
    directory.names += [""] * (len(state.users.keys) - len(directory.names))
    if not dormant.table.size:
        return
    rows = touched.users[: touched.count]
    rows = rows[touched.changes[rows] & WOKE != 0]
    for row, (name, handle) in zip(rows.tolist(), dormant.read(dormant.of_row[rows]), strict=True):
        directory.names[row] = name
        if handle is not None:
            directory.handles[row] = handle


def _describe(state: State, user: int, account: Account, time: float) -> None:
    if not user:
        return
    if account.handle is not None:
        state.directory.handles[user] = account.handle
    for name, value in (account.attributes or {}).items():
        if value is not None or name in state.directory.attributes:
            column = state.directory.column_of(name)
            state.policy.consents.ids.reserve(1)
            folding.set_attribute(state, user, column, value_key(column, value), time)


def release_departed(state: State) -> None:
    """Those who have left get a tombstone, and the dormant take their names with them."""
    directory, departed = state.directory, np.empty((2, state.users.touched.count), np.int32)
    rows, vertices = departed[:, : folding.release_departed(state, departed)]
    labels = []
    for user in rows.tolist():
        labels.append((directory.names[user], directory.handles.pop(user, None)))
        directory.names[user] = ""
    if labels:
        directory.tombstones += [name for name, _ in labels if name]
        state.users.dormant.write(vertices, labels)
