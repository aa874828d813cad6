"""How much, and how lately, each user has posted, linked and been linked to."""

import numpy as np

from streamlda.features import counters
from streamlda.features.counters import COUNTERS, KIND_SIGNALS, KINDS, SIGNALS
from streamlda.kernels import recents
from streamlda.kernels.jit import vectors
from streamlda.kernels.jit.compiler import inline, routine
from streamlda.kernels.jit.vectors import LANES, Vector, load, store
from streamlda.kernels.slabs import Slab
from streamlda.kernels.structs import Struct, record, zeros
from streamlda.store.clock import Clock

TIMELINE = 1 << 16  # events whose actor is remembered
MOMENTS = 6  # of each user's activity
_MOMENT_GAP = 12  # events; closer ones are the same moment
_AWAY = 1_000  # events; after this long, acting is a return
SOON = 5  # seconds; shorter gaps are alike, as clocks and delivery blur them

_RECEIVED, _RECEIVED_NEW, _SENT, _SENT_NEW, _POSTED, _ASKED, _ACTED = (
    1 << bit for bit in range(len(SIGNALS))
)
_ADDS = np.array(  # for each set of those
    [
        counters.counting(*(each for bit, each in enumerate(SIGNALS) if signals >> bit & 1))
        for signals in range(1 << len(SIGNALS))
    ]
)
_KIND_ADDS = np.array([counters.counting(signal) for signal in KIND_SIGNALS])
_PER_EVENT = vectors.as_lanes([-1 / counter.events for counter in COUNTERS])
_PER_SECOND = vectors.as_lanes([-1 / counter.seconds for counter in COUNTERS])
_NEGLIGIBLE = 1e-9  # a smaller count becomes zero, to keep clear of denormals

# Fields ending in `_at` hold a seq, and 0 for never.
_HISTORY = record(
    received_at=np.int64,
    received_new_at=np.int64,
    sent_at=np.int64,
    sent_new_at=np.int64,
    posted_at=np.int64,
    joined_at=np.int64,
    returned_at=np.int64,
    received_time=np.float64,
    acted_time=np.float64,
    received=np.float32,
    sent=np.float32,
    posts=np.float32,
    last_length=np.float32,
    posts_unanswered=np.float32,
    posts_since_linking=np.float32,
    received_since_acting=np.float32,
    moments=(np.uint32, MOMENTS),
)

_STRENGTH = record(counted_at=np.uint32, short=np.float32, long=np.float32)  # a tie's links
_SHORT, _LONG = 500, 15_000  # events; a link's worth halves at these ages


class Activity(Struct):
    def __init__(self, users: Slab, ties: Slab, clock: Clock) -> None:
        self.clock = clock
        self.counts = users.column(self, "counts", np.float32, counters.WIDTH)
        self.counted_at = users.column(self, "counted_at", np.float64, 2)  # seq and time
        self.histories = users.column(self, "histories", _HISTORY)
        self.strengths = ties.column(self, "strengths", _STRENGTH)
        self.timeline = zeros(TIMELINE, np.int32)


@inline
def lately(clock: Clock, seq: int) -> np.float32:
    """One over the events since `seq`; 0 for never."""
    return np.float32(seq != 0) / np.float32(clock.seq - seq + 1)


@inline
def minutes_ago(clock: Clock, time: float, seq: int) -> np.float32:
    """One over the seconds since `time`; 0 if its `seq` is never."""
    return np.float32(seq != 0) / np.float32(max(clock.time - time, 0) + SOON)


@inline
def acted_at(activity: Activity, user: int) -> int:
    return int(max(activity.histories[user].posted_at, activity.histories[user].sent_at))


@inline
def decayed(activity: Activity, user: int, start: int) -> Vector:
    """One vector of the user's counters, as of now."""
    events = activity.clock.seq - activity.counted_at[user, 0]
    seconds = max(activity.clock.time - activity.counted_at[user, 1], 0)
    powers = load(_PER_EVENT, start) * events + load(_PER_SECOND, start) * seconds
    return load(activity.counts[user], start) * vectors.rough_exp2(powers)


@routine
def _count(activity: Activity, user: int, signals: int, weight: float) -> None:
    """Decay the user's counters, and add `weight` to those of the signals."""
    events = activity.clock.seq - activity.counted_at[user, 0]
    seconds = max(activity.clock.time - activity.counted_at[user, 1], 0)
    for start in range(0, counters.WIDTH, LANES):
        powers = load(_PER_EVENT, start) * events + load(_PER_SECOND, start) * seconds
        kept = load(activity.counts[user], start) * vectors.exp2(powers)
        added = load(_ADDS[signals], start) * weight
        store(activity.counts[user], start, kept * vectors.below(_NEGLIGIBLE, kept) + added)
    activity.counted_at[user, 0] = activity.clock.seq
    activity.counted_at[user, 1] = activity.clock.time
    if not activity.histories[user].joined_at:
        activity.histories[user].joined_at = activity.clock.seq


@routine
def _acted(activity: Activity, user: int) -> None:
    history, seq = activity.histories[user], activity.clock.seq
    before = acted_at(activity, user)
    if not before or seq - before > _AWAY:
        history.returned_at = seq
    if not before or seq - before > _MOMENT_GAP:
        for place in range(MOMENTS - 1, 0, -1):
            history.moments[place] = history.moments[place - 1]
    history.moments[0], history.acted_time = seq, activity.clock.time
    history.received_since_acting = 0
    activity.timeline[seq % TIMELINE] = user


@routine
def posted(activity: Activity, user: int, length: int, asks: bool) -> None:
    _count(activity, user, _POSTED | _ACTED | _ASKED * asks, 1.0)
    _acted(activity, user)
    history = activity.histories[user]
    history.posted_at, history.last_length = activity.clock.seq, length
    history.posts += 1
    history.posts_unanswered += 1
    history.posts_since_linking += 1


@routine
def linked(
    activity: Activity, source: int, target: int, kind: int, is_new: bool, weight: float
) -> None:
    seq = activity.clock.seq
    sender, receiver = activity.histories[source], activity.histories[target]
    is_alone = not sender.posted_at or sender.acted_time != activity.clock.time
    _count(activity, source, _SENT | _SENT_NEW * is_new | _ACTED * is_alone, 1.0)
    _count(activity, target, _RECEIVED | _RECEIVED_NEW * is_new, weight)
    for start in range(0, counters.WIDTH, LANES):
        added = load(_KIND_ADDS[kind % KINDS], start) * weight
        store(activity.counts[target], start, load(activity.counts[target], start) + added)
    _acted(activity, source)
    sender.sent_at, sender.posts_since_linking = seq, 0
    sender.sent += 1
    sender.sent_new_at = seq if is_new else sender.sent_new_at
    receiver.received += weight
    receiver.received_since_acting += weight
    if weight > 1 / 2:  # a time cannot count in part
        receiver.received_at, receiver.received_time = seq, activity.clock.time
        receiver.received_new_at = seq if is_new else receiver.received_new_at
        receiver.posts_unanswered = 0


@inline
def strength(activity: Activity, tie: int) -> tuple[float, float]:
    row = activity.strengths[tie]
    if not tie:
        return 0.0, 0.0
    age = recents.age(row.counted_at, activity.clock.seq)
    return row.short * 2.0 ** (-age / _SHORT), row.long * 2.0 ** (-age / _LONG)


@routine
def strengthened(activity: Activity, tie: int) -> None:
    row, (short, long) = activity.strengths[tie], strength(activity, tie)
    row.counted_at, row.short, row.long = activity.clock.seq, short + 1, long + 1


@routine
def keep_only_degrees(activity: Activity, user: int, sent: int, received: int) -> None:
    """For data with no order: keep the user's degrees, and nothing that depends on when."""
    activity.histories[user] = activity.histories[0]
    activity.counted_at[user, 0] = activity.clock.seq
    activity.counted_at[user, 1] = activity.clock.time
    for start in range(0, counters.WIDTH, LANES):
        counts = load(_ADDS[_SENT_NEW], start) * sent + load(_ADDS[_RECEIVED_NEW], start) * received
        store(activity.counts[user], start, counts)
