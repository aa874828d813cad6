"""Learns whose list most needs refreshing.

When a new link arrives, a fresh list might have ranked it better than the reader's did. That loss
is modelled, for the users most likely to act, as log-linear in their activity and their news.
"""

import math

import numpy as np

from streamlda.features import activity, counters
from streamlda.kernels import selection
from streamlda.kernels.jit import vectors
from streamlda.kernels.jit.compiler import inline, routine
from streamlda.kernels.jit.vectors import LANES, load, store
from streamlda.kernels.optimiser import Adaptive, adapt
from streamlda.kernels.structs import Array, Scratch, Struct, zeros
from streamlda.publishing import published
from streamlda.publishing.published import FOR_EVER, PublishedLists

_WATCHED = 2048  # every step passes over these, so they are few
_SLACK = 256  # more than that, before the least active are dropped
_ROOM = _WATCHED + 1024
_MEMORY = 20_000  # events over which losses are averaged
_HORIZON = 10_000  # events for which a refresh is expected to help, at most
_PRICE = 0.09  # of one list, as a share of the usual reciprocal rank
_USUAL_RATE, _FIRST_USUAL, _LEAST_USUAL = 0.001, 0.2, 0.01  # that is a mean over 1,000 links
_AGE_POWER = 0.5  # who has waited longer will likely keep the new list longer, too
_YOUNG, _OLD = 50, 100_000  # events; a list's age tells little below the one and above the other
_RATE, _STEPS = 0.1, Adaptive(memory=1_000, prior=1.0)  # few weights, so they can learn fast
_FLAG = 2  # bits, which makes a yes about as large as a counter

# What `_describe` puts after the counters, and the weights with which each starts.
_NEWS = {
    "age of list": 0.5,
    "never sent": 0.0,
    "expired": 0.0,
    "posted since": 0.5,
    "sent since": 0.2,
    "received since": 0.2,
    "received new since": 1.0,
    "received since acting": 0.5,
}
_ACTIVE_START = 0.2  # for the counters of posts and of new links
_WIDTH = counters.WIDTH + LANES
LABELS = [*counters.LABELS, *_NEWS] + [""] * (LANES - len(_NEWS))


class _Assessment(Scratch):
    def __init__(self) -> None:
        self.rows = zeros((_ROOM, _WIDTH), np.float32)
        self.rates = zeros(_ROOM + LANES, np.float32)  # from the counters alone
        self.priorities = zeros(_ROOM + LANES, np.float32)
        self.worth = zeros(_ROOM + LANES, np.float32)  # of a new list, over its life
        self.chosen = zeros(_ROOM + 1, np.int32)


class RefreshPriority(Struct):
    def __init__(self, lists: PublishedLists) -> None:
        self.published = lists
        self.watched = zeros(_ROOM, np.int32)
        self.count = 0
        self.is_watched = lists.features.users.slab.column(self, "is_watched", np.bool_)
        self.weights = np.array([_NEWS.get(label, 0) for label in LABELS], np.float32)
        active = counters.counting("sent new", "posted", "acted")
        self.weights[: counters.WIDTH] = _ACTIVE_START * active
        self.means = np.zeros_like(self.weights)  # of the rows, weighted by priority
        self.second_moment = np.zeros_like(self.weights)
        self.log_total = 0.0  # of all priorities, after the last refresh
        self.lost = 0.0
        self.usual_rank = _FIRST_USUAL
        self.work = _Assessment()


@routine
def watch(priority: RefreshPriority, user: int) -> None:
    if priority.count < _ROOM and not priority.is_watched[user]:
        priority.watched[priority.count], priority.is_watched[user] = user, True
        priority.count += 1


@routine
def unwatch(priority: RefreshPriority, user: int) -> None:
    for place in range(priority.count if priority.is_watched[user] else 0):
        if priority.watched[place] == user:
            priority.count -= 1
            priority.watched[place] = priority.watched[priority.count]
            break


@routine
def learn(priority: RefreshPriority, user: int, fresh: float, held: float) -> None:
    """One gradient step of a softmax over the watched, weighted by the loss."""
    lost = fresh - held
    priority.usual_rank += (fresh - priority.usual_rank) * _USUAL_RATE
    if lost > 0 and priority.is_watched[user]:
        priority.lost += lost
        row = priority.work.rows[0]
        _describe(priority, user, row)
        for start in range(0, _WIDTH, LANES):
            slope = (load(row, start) - load(priority.means, start)) * lost
            squares, factor = adapt(_STEPS, load(priority.second_moment, start), slope * slope)
            store(priority.second_moment, start, squares)
            store(priority.weights, start, load(priority.weights, start) + _RATE * factor * slope)


@routine
def highest(priority: RefreshPriority, events: int, picked: Array) -> int:
    """Write those whose priority repays a new list, as far as there is room; return how many."""
    work, lists, watched = priority.work, priority.published, priority.watched
    now, weights = lists.features.clock.seq, priority.weights
    for place in range(priority.count):
        _describe(priority, watched[place], work.rows[place])
    for place in range(priority.count):
        row = work.rows[place]
        work.rates[place] = vectors.dot(row[: counters.WIDTH], weights)
        news = vectors.dot(row[counters.WIDTH :], weights[counters.WIDTH :])
        just_sent = lists.at[watched[place]] == now
        work.priorities[place] = selection.NEVER if just_sent else work.rates[place] + news

    priority.lost *= 0.5 ** (events / _MEMORY)
    lasts = _HORIZON if lists.life == FOR_EVER else min(lists.life, _HORIZON)
    at_stake = (priority.lost + 1) / min(now, _MEMORY) * lasts
    least, count = (
        priority.log_total + math.log2(_PRICE * max(priority.usual_rank, _LEAST_USUAL) / at_stake),
        0,
    )
    for place in range(priority.count):
        work.worth[place] = min(published.age(lists, watched[place]), lasts) / lasts + _YOUNG / _OLD
    for start in range(0, priority.count, LANES):
        waited = _AGE_POWER * vectors.rough_log2(load(work.worth, start))
        store(work.worth, start, load(work.priorities, start) + waited)
    chosen = selection.choose(work.worth, priority.count, len(picked), work.chosen)
    for place in work.chosen[:chosen]:
        if work.worth[place] > least:
            picked[count], work.priorities[place] = watched[place], selection.NEVER
            count += 1
    _average(priority)
    if priority.count > _WATCHED + _SLACK:
        _trim(priority)
    return count


@inline
def _describe(priority: RefreshPriority, user: int, row: Array) -> None:
    lists = priority.published
    history, at = lists.features.activity.histories[user], lists.at[user]
    for start in range(0, counters.WIDTH, LANES):
        counts = activity.decayed(lists.features.activity, user, start)
        store(row, start, vectors.rough_log2(1 + counters.GAIN * counts))
    age = vectors.equal(vectors.lane_numbers(0), 0) * min(published.age(lists, user), _OLD)
    store(row, counters.WIDTH, vectors.rough_log2(1 + age / _YOUNG))
    news = row[counters.WIDTH :]
    news[1] = _FLAG * (at == 0)
    news[2] = _FLAG * (not published.is_held(lists, user))
    news[3] = _FLAG * (history.posted_at > at)
    news[4] = _FLAG * (history.sent_at > at)
    news[5] = _FLAG * (history.received_at > at)
    news[6] = _FLAG * (history.received_new_at > at)
    news[7] = _FLAG * (history.received_at > at) * (history.received_since_acting > 0)


@routine
def _average(priority: RefreshPriority) -> None:
    """Turn `work.priorities` from logarithms into shares, and average the rows by them."""
    shares, count = priority.work.priorities, priority.count
    priority.log_total = selection.softmax(shares, count, shares)
    for start in range(0, _WIDTH, LANES):
        mean = vectors.splat(0)
        for place in range(count):
            mean += load(priority.work.rows[place], start) * vectors.load_one(shares, place)
        store(priority.means, start, mean)


@routine
def _trim(priority: RefreshPriority) -> None:
    work, watched = priority.work, priority.watched
    kept = selection.choose(work.rates, priority.count, _WATCHED, work.chosen)
    for place in range(kept):
        work.chosen[place] = watched[work.chosen[place]]
    for user in watched[: priority.count]:
        priority.is_watched[user] = False
    priority.count = 0
    for user in work.chosen[:kept]:
        watch(priority, user)
