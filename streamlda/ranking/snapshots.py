"""Delayed labels: ranked shortlists are kept for a while, to learn from the links that follow.

The period is a share of the stream so far, so that it suits any rate of events.
"""

import numpy as np

from streamlda.features.layout import SOURCE_WIDTH, WIDTH
from streamlda.kernels.jit.compiler import inline, routine
from streamlda.kernels.jit.vectors import LANES, load, store
from streamlda.kernels.slabs import Slab
from streamlda.kernels.structs import Record, Struct, lengthened, record, zeros
from streamlda.ranking.calibration import FIRST
from streamlda.ranking.context import SHORTLIST, Context
from streamlda.ranking.network import asker_of
from streamlda.ranking.periods import Periods
from streamlda.ranking.replay import FIXED_POINT

STRANGERS = 64  # snapshots of nobody in particular
_OUTCOMES = FIRST + SHORTLIST
CAPACITY = 1024  # which are taken in the course of one period; 6,000 gained nothing
_MOST_WITH_TEXT, _MOST_WITHOUT = 0.04, 0.2  # for each event; each costs as much as a list
_PER_COARSE_EVENT = 0.2  # these train the only heads that are then asked
_PERIOD, _LONGEST_PERIOD = 1 / 6, 3_000_000  # of the stream; events

_SNAPSHOT = record(
    rows=(np.int16, _OUTCOMES * WIDTH),
    source=(np.float32, SOURCE_WIDTH),
    logits=(np.float32, _OUTCOMES),  # less their log total
    users=(np.int32, _OUTCOMES),
    seq=np.int64,
    count=np.int32,
    head=np.int32,
    user=np.int32,
)


class Snapshots(Struct):
    """A ring, in which each user has one at most."""

    def __init__(self, users: Slab, periods: Periods) -> None:
        self.clock = periods.clock
        self.periods = periods
        self.kept = zeros(1, _SNAPSHOT)  # place 0 is none
        self.place_of = users.column(self, "place_of", np.int16)
        self.taken = 0
        self.of_strangers = zeros(STRANGERS, np.int32)  # the places of the latest
        self.strangers = 0
        self.owed = 0.0

    def earn(self, events: int, has_text: bool) -> int:
        """Make room for, and return, how many may be taken after so many events."""
        if self.periods.are_coarse:
            return 0
        period = min(self.clock.seq * _PERIOD, _LONGEST_PERIOD)
        most = _MOST_WITH_TEXT if has_text else _MOST_WITHOUT
        self.owed += events * min(CAPACITY / max(period, 1), most)
        count = int(self.owed)
        self.owed -= count
        return self._reserved(count)

    def earn_period(self, events: int) -> int:
        """As `earn`, at the end of a coarse period of so many events."""
        return self._reserved(min(int(events * _PER_COARSE_EVENT), CAPACITY))

    def _reserved(self, count: int) -> int:
        if len(self.kept) <= (needed := min(self.taken + count, CAPACITY)):
            self.kept = lengthened(self.kept, needed + 1, CAPACITY + 1)
        return count


@inline
def period(snapshots: Snapshots) -> int:
    """How old a snapshot may be."""
    if snapshots.periods.are_coarse:
        return snapshots.clock.seq - snapshots.periods.began_at
    return min(int(snapshots.clock.seq * _PERIOD), _LONGEST_PERIOD)


@inline
def find(snapshots: Snapshots, user: int) -> int:
    return if_live(snapshots, snapshots.place_of[user], user)


@inline
def if_live(snapshots: Snapshots, place: int, user: int) -> int:
    """The place, if it still holds this user's snapshot and its period is not over; or else 0."""
    snapshot = snapshots.kept[place]
    is_live = snapshot.user == user and snapshots.clock.seq - snapshot.seq <= period(snapshots)
    return place if is_live else 0


@routine
def take(snapshots: Snapshots, context: Context) -> None:
    """Of a longer shortlist than the usual, the rest is left out."""
    place, user = 1 + snapshots.taken % CAPACITY, context.pair.source
    snapshots.taken += 1
    if user:
        snapshots.place_of[user] = place
    else:
        snapshots.of_strangers[snapshots.strangers % STRANGERS] = place
        snapshots.strangers += 1
    snapshot = snapshots.kept[place]
    snapshot.user, snapshot.seq, snapshot.head = user, snapshots.clock.seq, context.head
    snapshot.count = min(context.count, _OUTCOMES)
    for start in range(0, SOURCE_WIDTH, LANES):
        store(snapshot.source, start, load(context.about_source, start))
    for outcome in range(snapshot.count):
        snapshot.users[outcome] = context.users[outcome]
        snapshot.logits[outcome] = context.logits[outcome] - context.log_total
        for start in range(0, WIDTH, LANES):
            values = load(context.rows[context.places[outcome]], start)
            store(snapshot.rows, outcome * WIDTH + start, values * FIXED_POINT)
    for outcome in range(FIRST):  # the biases will have moved by the time that a label comes
        snapshot.logits[outcome] -= context.network.biases[asker_of(context.head, user), outcome]


@routine
def restore(snapshot: Record, context: Context) -> None:
    """Make the context as it was, as far as an example needs."""
    context.head, context.count, context.log_total = snapshot.head, snapshot.count, 0.0
    for start in range(0, SOURCE_WIDTH, LANES):
        store(context.about_source, start, load(snapshot.source, start))
    for outcome in range(snapshot.count):
        context.users[outcome], context.places[outcome] = snapshot.users[outcome], outcome
        context.logits[outcome] = snapshot.logits[outcome]
    for start in range(0, snapshot.count * WIDTH, LANES):
        store(context.rows, start, load(snapshot.rows, start) * (1 / FIXED_POINT))
