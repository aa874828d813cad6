"""Features of a post that has not been sent, and of how well a candidate matches it."""

import math
from typing import NamedTuple

import numpy as np

from streamlda.features import user as of_user
from streamlda.features.keywords import KEYWORDS
from streamlda.features.registry import Feature, feature
from streamlda.features.store import FeatureStore
from streamlda.kernels.jit import vectors
from streamlda.kernels.jit.vectors import LANES, as_lanes
from streamlda.kernels.slabs import Lookup
from streamlda.kernels.structs import Array, Scratch, zeros
from streamlda.topics.profiles import ONE, WORDS, sparse_dot, word_product

DRAFT_WORDS = 48  # the most telling, which are looked up in the indexes


class Matched(NamedTuple):
    """Summed over the draft's words by `retrieval/drafts.py`. A use is worth half at age `fade`."""

    name: str
    path: str
    start: float
    fade: float = math.inf


_MATCHED = sorted(
    [
        Matched("words", "wrote", -0.15),
        Matched("words over 10000 events", "wrote", 0.2, 10_000),
        Matched("words over 1000 events", "wrote", 0.1, 1_000),
        Matched("words over 100 events", "wrote", -0.1, 100),
        Matched("words over 10 events", "wrote", 0.3, 10),
        Matched("rare words", "wrote rare", 0.5),
        Matched("rare words lately", "wrote rare", 0.55, 1_000),
        Matched("best post", "best post", -0.2),
        Matched("best post lately", "best post", 0.45, 2_000),
        Matched("led to", "led to", 0.0),
        Matched("led to lately", "led to", 0.1, 3_000),
        Matched("just led to", "led to", 0.35, 200),
        Matched("led to few others", "led to few", 0.45),
        Matched("rare words led to", "led to rare", 0.2),
    ]
)
MATCHED = [Feature("matched", each.name, "text", 2.0, each.start) for each in _MATCHED]
assert len(MATCHED) <= LANES, "they are summed as one vector"


FADE_RATES = as_lanes([1 / each.fade for each in _MATCHED])


def matching(*paths: str) -> Array:
    """A row for each path, with a one in the lane of each feature that takes it."""
    return np.array([as_lanes([each.path == path for each in _MATCHED]) for path in paths])


class Draft(Scratch):
    def __init__(self, features: FeatureStore) -> None:
        self.count = 0  # of `words`; with none there is no draft
        self.words = zeros(DRAFT_WORDS + 1, np.int32)
        self.weights = Lookup(features.profiles.tokens.vocabulary.slab, np.float32)  # of length 1
        self.length = 0  # in known words
        self.topics = zeros(features.profiles.topics.shape[1], np.float32)  # roots of shares


@feature("draft", "usual words", "text", gain=32, start=0.5)
def usual_words(features: FeatureStore, draft: Draft, user: int) -> float:
    return word_product(features.profiles, user, draft.weights.values, WORDS)


@feature("draft", "latest words", "text", gain=0.16, start=0.5)
def latest_words(features: FeatureStore, draft: Draft, user: int) -> np.float32:
    keywords = features.keywords
    return sparse_dot(keywords.words[user], keywords.weights[user], draft.weights.values, KEYWORDS)


@feature("draft", "usual topics", "text", gain=4, start=0.15, logarithm=False)
@feature("sharpness", "usual topics", gain=1, logarithm=False)
def usual_topics(features: FeatureStore, draft: Draft, user: int) -> float:
    return vectors.dot(draft.topics, features.profiles.topics[user]) / ONE


@feature("draft", "usual topics by length", "text", gain=1, start=0.3, logarithm=False)
def usual_topics_by_length(features: FeatureStore, draft: Draft, user: int) -> float:
    return usual_topics(features, draft, user) * math.log2(1 + draft.length)


@feature("draft", "latest topics", "text", gain=4, start=0.25, logarithm=False)
def latest_topics(features: FeatureStore, draft: Draft, user: int) -> float:
    return vectors.dot(draft.topics, features.profiles.latest[user]) / ONE


# Who writes much matches any draft, and these let the model allow for that.


@feature("draft", "posts", "text", gain=0.25)
def posts(features: FeatureStore, draft: Draft, user: int) -> np.float32:
    return of_user.posts(features, user)


@feature("draft", "last length", "text", gain=0.25, start=-0.15)
def last_length(features: FeatureStore, draft: Draft, user: int) -> np.float32:
    return of_user.last_length(features, user)


@feature("draft", "links received", "text", gain=0.25)
def links_received(features: FeatureStore, draft: Draft, user: int) -> np.float32:
    return of_user.links_received(features, user)


@feature("draft", "posted lately", "text", gain=1e3)
def posted_lately(features: FeatureStore, draft: Draft, user: int) -> np.float32:
    return of_user.posted_lately(features, user)


@feature("draft", "anyone else", gain=4, logarithm=False)
@feature("draft", "newcomer", gain=4, logarithm=False)
def is_catch_all(features: FeatureStore, draft: Draft, user: int) -> float:
    return 0


# The network's logit is multiplied by a weighted sum of these. Their user is the source.


@feature("sharpness", "always", gain=1, start=0.95, logarithm=False)
def always(features: FeatureStore, draft: Draft, user: int) -> float:
    return 1


@feature("sharpness", "length", gain=0.25, start=-0.2, logarithm=False)
def length(features: FeatureStore, draft: Draft, user: int) -> float:
    return math.log2(1 + draft.length)


@feature("sharpness", "stranger", gain=1, logarithm=False)
def stranger(features: FeatureStore, draft: Draft, user: int) -> float:
    return user == 0
