"""Trains the long horizon's heads, from snapshots and the links that follow them."""

from streamlda.features.activity import TIMELINE, Activity, acted_at
from streamlda.kernels import random, selection
from streamlda.kernels.jit.compiler import kernel, routine
from streamlda.kernels.random import Random
from streamlda.kernels.structs import Array, Record
from streamlda.ranking import calibration, replay, snapshots
from streamlda.ranking.calibration import ANYONE, FIRST, NEWCOMER
from streamlda.ranking.context import Context, begin, end, rank
from streamlda.ranking.labels import is_example
from streamlda.ranking.network import HEADS_EACH, LONG_ALL, LONG_NEW, asker_of
from streamlda.ranking.replay import ReplayBuffer
from streamlda.ranking.snapshots import STRANGERS, Snapshots
from streamlda.store import users

_OF_ALL_LINKS = 0.15  # of the snapshots; a list that is held is mostly for new links
_COARSE_OF_ALL_LINKS = 0.5  # as the long heads then answer every question
# A stranger's snapshot is labelled by anyone's link. So who stays popular is learned even where
# few users link twice.
_OF_STRANGERS = 0.05
_DRAWS = 4  # of an event, in search of one that is its user's latest
_BIAS_RATE = 0.01  # in bits: it settles within a thousand links, and then wanders by 6%


@kernel
def take_snapshots(
    context: Context, kept: Snapshots, buffer: ReplayBuffer, count: int, within: int
) -> None:
    """Of users who acted `within` so many events, at no telling moment, as a held list is read.

    By default, that is the period.
    """
    features, lists = context.features, len(context.network.predicted) // HEADS_EACH
    of_all_links = _COARSE_OF_ALL_LINKS if kept.periods.are_coarse else _OF_ALL_LINKS
    for _ in range(count):
        user = _recent_user(features.activity, buffer.random, within or snapshots.period(kept))
        user *= random.uniform(buffer.random) > _OF_STRANGERS
        if not user or (features.users.keys[user] and not snapshots.find(kept, user)):
            head = LONG_ALL if random.uniform(buffer.random) < of_all_links else LONG_NEW
            begin(context, user, features.users.keys[user], True)
            rank(context, head + HEADS_EACH * random.integer(buffer.random, lists))
            snapshots.take(kept, context)
            end(context)


@routine
def _recent_user(activity: Activity, generator: Random, within: int) -> int:
    """Busy users bring more labels. If they were drawn more often too, they would count twice."""
    for _ in range(_DRAWS):
        seq = activity.clock.seq - random.integer(generator, min(within, TIMELINE))
        user = activity.timeline[seq % TIMELINE]
        if acted_at(activity, user) == seq:
            break
    return int(user)


@kernel
def learn(context: Context, kept: Snapshots, buffer: ReplayBuffer, labels: Array) -> None:
    for number, label in enumerate(labels):
        if label.counts:
            stranger = kept.of_strangers[
                random.integer(buffer.random, min(kept.strangers, STRANGERS))
            ]
            for place in snapshots.find(kept, label.source), snapshots.if_live(kept, stranger, 0):
                if place:
                    _learn(context, kept.kept[place], buffer, labels, number)


@routine
def _learn(
    context: Context, snapshot: Record, buffer: ReplayBuffer, labels: Array, number: int
) -> None:
    model, head = context.network, snapshot.head
    if is_example(labels, number, model.predicted[head], model.excluded[head]):
        outcome = _outcome(context, snapshot, labels[number].target)
        _calibrate(context, snapshot, outcome)
        if outcome >= FIRST:
            snapshots.restore(snapshot, context)
            replay.add_among_shortlisted(buffer, context, outcome)


@routine
def _outcome(context: Context, snapshot: Record, target: int) -> int:
    if (
        not target
        or context.features.activity.histories[users.row_of(target)].joined_at > snapshot.seq
    ):
        return NEWCOMER
    for outcome in range(FIRST, snapshot.count):
        if snapshot.users[outcome] == target:
            return outcome
    return ANYONE


@routine
def _calibrate(context: Context, snapshot: Record, outcome: int) -> None:
    """Most later links miss the shortlist. As examples they would flatten its order, so they
    teach only how likely a miss is.
    """
    asker, logits, chances = asker_of(snapshot.head, snapshot.user), context.logits, context.chances
    biases = context.network.biases[asker]
    for each in range(snapshot.count):
        logits[each] = snapshot.logits[each] + (biases[each] if each < FIRST else 0)
    selection.softmax(logits, snapshot.count, chances)
    for each in ANYONE, NEWCOMER:
        biases[each] += _BIAS_RATE * ((outcome == each) - chances[each])
    floor = chances[ANYONE] / max(users.count(context.features.users), 1)
    calibration.learn(context.network.tallies[asker], chances[: snapshot.count], floor, outcome)
