"""The feature store: all that a feature may read."""

from streamlda.features.activity import Activity
from streamlda.features.embedding import GraphEmbedding
from streamlda.features.keywords import Keywords
from streamlda.features.post_outcomes import PostOutcomes
from streamlda.features.standing import Standing
from streamlda.kernels.jit.compiler import inline
from streamlda.kernels.structs import Struct
from streamlda.store.clock import Clock
from streamlda.store.users import Users
from streamlda.topics.regression import Regression


class FeatureStore(Struct):
    """Arrays by user, word or tie have a row 0 of zeros, which stands for none."""

    def __init__(self, clock: Clock, users: Users, regression: Regression, seed: int) -> None:
        self.clock = clock
        self.users = users
        self.ties = ties = regression.ties
        self.regression = regression
        self.profiles = regression.profiles
        self.activity = Activity(users.slab, ties.slab, clock)
        self.standing = Standing(users, self.activity)
        self.keywords = Keywords(users.slab, regression.profiles.tokens)
        self.post_outcomes = PostOutcomes(users.slab, self.activity)
        self.embedding = GraphEmbedding(users.slab, ties, seed)


@inline
def has_text(features: FeatureStore) -> bool:
    """Whether there is at least a word for each user."""
    return features.profiles.tokens.total >= features.users.table.size
