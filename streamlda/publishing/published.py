"""The lists that readers now hold, and for how long one beats the popular list."""

import math

import numpy as np

from streamlda.dormant import vertices
from streamlda.features.store import FeatureStore
from streamlda.kernels.jit.compiler import inline, routine
from streamlda.kernels.structs import Array, Struct, zeros
from streamlda.policy.rules import RESTRICTED, Policy
from streamlda.settings import Settings

FOR_EVER = -1
_AGES = 40  # buckets, two for each doubling, which reach 30 million events
_FIRST_AGE = 32  # events; less than a step
_KEPT = 1 - 2e-4  # of past comparisons, at each new one: a memory of 5,000 links
_SHORTEST_TRUSTED = 10_000  # events
_TRUST = 0.1  # a list of any age is held to be better until shown to be worse


class PublishedLists(Struct):
    def __init__(self, settings: Settings, features: FeatureStore, policy: Policy) -> None:
        users, width = features.users.slab, (1 + len(settings.kinds)) * settings.list_size
        self.features = features
        self.policy = policy
        self.list_size = settings.list_size
        self.lists = users.column(self, "lists", np.int32, width)  # kind by kind
        self.at = users.column(self, "at", np.int64)  # seq
        self.expiries = users.column(self, "expiries", np.int64)  # as sent; 0 for never
        self.popular = zeros(width, np.int32)
        # By a list's age, the reciprocal rank that it has gained over the popular list.
        self.advantages = zeros(_AGES, np.float32)
        self.life = FOR_EVER
        self.has_rules = bool(settings.match) or settings.max_exposure < 1


@inline
def age(published: PublishedLists, user: int) -> int:
    return int(published.features.clock.seq - published.at[user])


@inline
def is_held(published: PublishedLists, user: int) -> bool:
    """Whether a reader would use the user's own list."""
    has_expired = 0 < published.expiries[user] < published.features.clock.seq
    return bool(published.at[user] != 0 and not has_expired)


@inline
def expiry(published: PublishedLists, user: int) -> int:
    """A restricted user keeps their own list, as the popular one may name whom they refused."""
    if published.life == FOR_EVER or published.policy.marks[user] & RESTRICTED:
        return FOR_EVER
    return published.features.clock.seq + published.life


@routine
def is_outdated_by(published: PublishedLists, tie: int) -> bool:
    """Whether the source holds a list that names the target, though they are now tied."""
    row, found = published.features.ties.rows[tie], False
    for target in published.lists[row.source]:
        found |= _present(published, target) == row.target
    return found and is_held(published, row.source)


@routine
def judge(published: PublishedLists, source: int, target: int) -> float:
    """Learn from a new link. Return its reciprocal rank in the list that a reader would use."""
    own = _reciprocal_rank(published, published.lists[source, : published.list_size], target)
    popular = _reciprocal_rank(published, published.popular[: published.list_size], target)
    if published.at[source]:
        for bucket in range(_AGES):
            published.advantages[bucket] *= _KEPT
        bucket = int(2 * math.log2(1 + age(published, source) / _FIRST_AGE))
        published.advantages[min(bucket, _AGES - 1)] += own - popular
    return own if is_held(published, source) else popular


@routine
def set_life(published: PublishedLists) -> None:
    """Give lists up at the age that would have gained the most."""
    summed, most, cut = 0.0, -math.inf, 0
    for bucket in range(_AGES):
        summed += published.advantages[bucket] + _TRUST
        if summed >= most:
            most, cut = summed, bucket + 1
    # Nothing is yet known of lists that are older than the stream.
    longest = max(published.features.clock.seq, _SHORTEST_TRUSTED)
    life = min(int(_FIRST_AGE * (2 ** (cut / 2) - 1)), longest)
    published.life = FOR_EVER if published.has_rules else life  # the popular list obeys none


@inline
def _present(published: PublishedLists, user: int) -> int:
    """The number of someone who may have woken since a list named them."""
    return user if user >= 0 else vertices.number(published.features.users.dormant, -user)


@inline
def _reciprocal_rank(published: PublishedLists, targets: Array, target: int) -> float:
    for place in range(len(targets)):
        if _present(published, targets[place]) == target:
            return 1 / (place + 1)
    return 0.0
