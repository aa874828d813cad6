"""The ranker as a whole: its network, and all that trains it."""

from collections.abc import Sequence

from streamlda.features.store import FeatureStore, has_text
from streamlda.kernels.jit.compiler import kernel
from streamlda.kernels.random import Random
from streamlda.kernels.structs import Array, Struct
from streamlda.ranking import actors, calibration, drafts, horizon, periods, training
from streamlda.ranking.actors import Actors
from streamlda.ranking.context import Context
from streamlda.ranking.drift import Drift
from streamlda.ranking.examples import score_and_keep
from streamlda.ranking.network import LONG_NEW, NEW_LINKS, Network, preranker_at
from streamlda.ranking.periods import Periods
from streamlda.ranking.replay import ReplayBuffer
from streamlda.ranking.snapshots import Snapshots
from streamlda.ranking.training import Trainer
from streamlda.retrieval import popular
from streamlda.retrieval.indexes import seen_with, used_topics
from streamlda.settings import Settings
from streamlda.store.users import LINKED, WROTE, clear_touched
from streamlda.topics.inference import Inference


class Ranker(Struct):
    def __init__(self, settings: Settings, kinds: Sequence[int], features: FeatureStore) -> None:
        generator = Random(settings.seed, 2)
        self.network = Network(settings, kinds, generator)
        self.replay = ReplayBuffer(generator)
        self.trainer = Trainer(self.network, self.replay)
        self.periods = Periods(features.clock)
        self.snapshots = Snapshots(features.users.slab, self.periods)
        self.next_actor = actors.new_model()
        self._actors = Actors(features, self.network.gains, self.next_actor, actors.LEARNING)
        self.drift = Drift()
        self.learns = True

    def score(self, context: Context, labels: Array, all_wanted: bool) -> tuple[float, int]:
        """Score the arriving links, and keep them as examples. Return a sample's loss and size."""
        if not len(labels):
            return 0.0, 0
        if (ended := periods.turn(self.periods, labels)) and self.learns:
            count = self.snapshots.earn_period(ended)
            horizon.take_snapshots(context, self.snapshots, self.replay, count, ended)
        self.replay.reserve(len(self.network.predicted) * len(labels))
        in_turn = bool(self.learns and self.periods.in_order)
        loss = score_and_keep(context, self.replay, labels, all_wanted, in_turn)
        if self.learns:
            horizon.learn(context, self.snapshots, self.replay, labels)
        if in_turn:
            actors.learn(self._actors, self.replay.random, labels)
        return loss

    def learn_drafts(
        self, context: Context, inference: Inference, labels: Array, text: tuple[Array, Array]
    ) -> None:
        if self.learns and len(labels) and len(text[0]):
            drafts.learn(context, inference, self.replay.random, labels, *text)

    def take_snapshots(self, context: Context, events: int) -> None:
        if self.learns and (count := self.snapshots.earn(events, has_text(context.features))):
            horizon.take_snapshots(context, self.snapshots, self.replay, count, 0)

    def train(self, growth: float) -> None:
        """`growth` is the step's share of the stream so far."""
        if self.learns:
            training.train(self.trainer)
            for tallies in self.network.tallies, self.network.draft_tallies:
                calibration.fit(tallies, growth)


@kernel
def refresh_popular(context: Context) -> None:
    """Renew the popular pool of each horizon."""
    pools = context.candidates.indexes.popular
    for head, pool in (NEW_LINKS, pools[0]), (LONG_NEW, pools[1]):
        popular.refresh(context.preranker, context.network.weights[preranker_at(head) :], pool)


@kernel
def index_touched(context: Context) -> None:
    """Index the users whom the step touched, who then count as untouched."""
    indexes, touched = context.candidates.indexes, context.features.users.touched
    for user in touched.users[: touched.count]:
        if touched.changes[user] & WROTE:
            used_topics(indexes, user)
        if touched.changes[user] & (WROTE | LINKED):
            seen_with(indexes, user, context.filter.attributes.values[user])
    clear_touched(context.features.users)
