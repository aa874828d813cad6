"""The publisher as a whole: it picks whose lists to send in a step, and makes them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamlda.features.store import FeatureStore
from streamlda.kernels import slabs
from streamlda.kernels.jit.compiler import kernel, routine
from streamlda.kernels.slabs import ASIDE
from streamlda.kernels.structs import Array, Struct
from streamlda.policy import filters
from streamlda.policy.rules import Policy
from streamlda.policy.sorts import is_item
from streamlda.publishing import exposure, priority, published, queues
from streamlda.publishing.exposure import Exposure
from streamlda.publishing.priority import RefreshPriority
from streamlda.publishing.published import PublishedLists
from streamlda.publishing.queues import URGENT, WAITING, Queues
from streamlda.ranking import scoring
from streamlda.ranking.context import Context, begin, end, rank
from streamlda.ranking.network import HEADS_EACH, LONG_NEW
from streamlda.ranking.periods import Periods
from streamlda.settings import Settings
from streamlda.store.users import LEFT, LINKED, RETRACTED, WISHED, WROTE

_MOST_URGENT = 256  # lists in one step beyond its budget, so that a flood cannot stall it
_SMALL_STEP = 16  # events; such a step simply serves whoever has news
_FULL_STEP = 100  # events; a shorter step means time to spare, which goes to those waiting
_IN_TURN = 0.05  # lists per event for those who have waited longest, whatever their priority


class Lists(NamedTuple):
    """The lists made in one step. Row 0 is the popular list; then one row for each user."""

    users: Array
    expiries: Array
    targets: Array  # kind by kind; a short list ends in zeros
    scores: Array


class Publisher(Struct):
    RUNS_BESIDE_SWEEP = True

    def __init__(
        self,
        settings: Settings,
        features: FeatureStore,
        policy: Policy,
        periods: Periods,
        matched: Sequence[int],
    ) -> None:
        self._lists_per_event = 1 if settings.lists_per_event is None else settings.lists_per_event
        self.published = PublishedLists(settings, features, policy)
        self.priority = RefreshPriority(self.published)
        self.queues = Queues(self.published)
        self.exposure = Exposure(self.published, settings.max_exposure)
        self.is_long = settings.horizon == "long"
        self.periods = periods
        self.matched = np.array(matched, np.int64)  # attributes' columns

    def learn(self, labels: Array) -> None:
        """See how the published lists did on these links, which are not yet folded in."""
        if len(labels):
            _learn(self, labels)

    def choose(self, events: int) -> Lists:
        """Blank lists for those most in need after so many events; after none, those waiting."""
        in_turn, by_priority = self._budget(events)
        users = np.zeros(1 + _MOST_URGENT + in_turn + by_priority, np.int32)
        users = users[: 1 + _pick(self, events, in_turn, by_priority, users[1:])]
        shape = len(users), len(self.published.popular)
        blank = np.zeros(len(users), np.int64), np.zeros(shape, np.int32), np.zeros(shape)
        return Lists(users, *blank)

    def fill(self, lists: Lists, context: Context) -> None:
        _fill(self, context, *lists, 1, len(lists.users))

    def help_fill(self, lists: Lists, context: Context, share: float) -> None:
        """For a second thread: up to `share` of its half, from the other end."""
        if self.exposure.share == 1:  # otherwise each list depends on those before it
            _fill(self, context, *lists, -1, round(share * len(lists.users) / 2))

    def _budget(self, events: int) -> tuple[int, int]:
        if not events:
            return _MOST_URGENT, 0
        if events <= _SMALL_STEP:
            return 2 * events * (self._lists_per_event != 0), 0
        most = int(events * self._lists_per_event)
        in_turn = min(max(int(_IN_TURN * events), _FULL_STEP - events), most)
        return in_turn, most - in_turn


@routine
def user_left(publisher: Publisher, user: int) -> None:
    queues.remove(publisher.queues, user)
    priority.unwatch(publisher.priority, user)
    exposure.count(publisher.exposure, user, -1)


@routine
def release_row(publisher: Publisher, user: int) -> None:
    """Free the row of a user who has left, but keep what is known of the lists that name it."""
    invalidated = publisher.queues.invalidated[user]
    exposures = publisher.published.policy.attributes.exposures  # row 0 holds them meanwhile
    for number, count in enumerate(exposures[user]):
        exposures[0, number] = count
    slabs.release_from(publisher.published.features.users.slab, ASIDE, user)
    for number, count in enumerate(exposures[0]):
        exposures[user, number], exposures[0, number] = count, 0
    queues.invalidate(publisher.queues, user, invalidated | WAITING)


@routine
def attribute_changes(publisher: Publisher, user: int, column: int) -> None:
    """Call before it does."""
    for matched in publisher.matched:
        if matched == column:
            queues.enqueue(publisher.queues, user, URGENT)
            if publisher.published.policy.attributes.values[user, column]:
                queues.invalidate(publisher.queues, user, URGENT)


@kernel
def _learn(publisher: Publisher, labels: Array) -> None:
    for label in labels:
        if label.is_new and label.counts and label.source and label.target:
            fresh = 1 / label.rank if 0 < label.rank <= publisher.published.list_size else 0.0
            held = published.judge(publisher.published, label.source, label.target)
            priority.learn(publisher.priority, label.source, fresh, held)


@kernel
def _pick(publisher: Publisher, events: int, in_turn: int, by_priority: int, picked: Array) -> int:
    """Write the urgent, the longest waiting and those of highest priority; return how many."""
    touched = publisher.published.features.users.touched
    for user in touched.users[: touched.count]:
        change = 0 if touched.changes[user] & LEFT else touched.changes[user]
        if change & (WISHED | WROTE | LINKED | RETRACTED):
            queues.enqueue(publisher.queues, user, URGENT if change & WISHED else WAITING)
        if change & (WROTE | LINKED) and not is_item(publisher.published.policy.sorts, user):
            priority.watch(publisher.priority, user)
    if publisher.published.policy.sorts.changed:
        _note_new_sorts(publisher)
    exposure.enforce(publisher.exposure, publisher.queues)
    queues.search_invalidated(publisher.queues)
    published.set_life(publisher.published)
    count = queues.take_from(publisher.queues, URGENT, picked[:_MOST_URGENT])
    room = in_turn + by_priority  # the urgent use it up first
    count += queues.take_from(publisher.queues, WAITING, picked[count : count + in_turn])
    if by_priority:
        highest = picked[count:room]
        for user in highest[: priority.highest(publisher.priority, events, highest)]:
            queues.take(publisher.queues, user)
            count += 1
    return count


@routine
def _note_new_sorts(publisher: Publisher) -> None:
    """Every list may then be wrong. People are owed lists, and items tombstones."""
    sorts = publisher.published.policy.sorts
    for user, key in enumerate(publisher.published.features.users.keys):
        if is_item(sorts, user):
            priority.unwatch(publisher.priority, user)
        if key:
            queues.enqueue(publisher.queues, user, WAITING)
    sorts.changed = False


@kernel
def _fill(
    publisher: Publisher,
    context: Context,
    users: Array,
    expiries: Array,
    targets: Array,
    scores: Array,
    direction: int,
    most: int,
) -> None:
    """Make lists from one end, until meeting the other thread. Both may make the same one."""
    held = publisher.published
    for turn in range(most):
        row = turn if direction > 0 else len(users) - 1 - turn
        if expiries[row]:
            break
        user = users[row]
        expiries[row] = expiry = published.expiry(held, user)  # never 0, so it also claims the row
        exposure.count(publisher.exposure, user, -1)
        if not is_item(held.policy.sorts, user):
            _make(publisher, context, user, targets[row], scores[row])
        kept = held.lists[user] if user else held.popular
        for place in range(len(kept)):
            kept[place] = targets[row, place]
        held.expiries[user] = max(expiry, 0) if user else 0
        exposure.count(publisher.exposure, user, 1)


@routine
def _make(publisher: Publisher, context: Context, user: int, targets: Array, scores: Array) -> None:
    """The user's list of each kind. User 0 stands for the popular list, which has no rules."""
    size, rules = publisher.published.list_size, context.filter
    rules.is_on = user != 0 and publisher.published.has_rules
    rules.most_exposed = exposure.limit(publisher.exposure)
    filters.require_match(rules, user, publisher.matched)
    is_long = bool(publisher.is_long or publisher.periods.are_coarse)
    begin(context, user, context.features.users.keys[user], is_long)
    for number, start in enumerate(range(0, len(targets), size)):
        rules.list_number, stop = number, start + size
        rank(context, LONG_NEW * is_long + number * HEADS_EACH)
        start += scoring.best(context, targets[start:stop], scores[start:stop])
        if start < stop and rules.is_on:
            scoring.top_up(context, context.shortlist, targets[start:stop], scores[start:stop])
    end(context)
    rules.is_on = False
