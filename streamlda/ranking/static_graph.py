"""Trains the ranker on a network with no order, by hiding one tie at a time."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from streamlda.features import activity
from streamlda.features.store import FeatureStore
from streamlda.graph import ties
from streamlda.graph.ties import IN, OUT
from streamlda.kernels.jit.compiler import kernel, routine
from streamlda.kernels.structs import Array
from streamlda.ranking import replay, training
from streamlda.ranking.context import Context, begin, end, rank
from streamlda.ranking.network import ALL_LINKS, HEADS_EACH
from streamlda.ranking.replay import CAPACITY
from streamlda.ranking.training import Trainer
from streamlda.retrieval.indexes import POPULAR, Indexes, used_topics

_DRAWS_PER_TIE, _MOST_DRAWS = 4, 2 * CAPACITY  # each draw brings other sampled negatives
_PIECE = 1024  # ties; a fraction of a second


def training_on_held_out(context: Context, trainer: Trainer) -> Iterator[Callable[[], None]]:
    """The work in pieces, between which the state is whole."""
    held: list[int] = []
    yield lambda: held.extend(_begin(context.candidates.indexes, trainer))
    for start in range(0, len(held), _PIECE):
        yield partial(_hold_out, context, trainer, np.array(held[start : start + _PIECE]))


def _begin(indexes: Indexes, trainer: Trainer) -> Array:
    """Return the ties to hide, in turn."""
    features, generator = indexes.features, trainer.replay.random.generator()
    _forget_order(indexes)
    users = np.flatnonzero(features.users.keys)
    received = features.ties.in_degrees()[users]
    popular = users[np.argsort(-received, kind="stable")[:POPULAR]]
    indexes.popular[:] = np.pad(popular, (0, POPULAR - len(popular)))
    held = np.flatnonzero(features.ties.rows["source"])
    if not len(held):
        return held
    trainer.restart()
    trainer.replay.reserve(CAPACITY)
    return generator.choice(held, min(_DRAWS_PER_TIE * len(held), _MOST_DRAWS))


@kernel
def _forget_order(indexes: Indexes) -> None:
    features = indexes.features
    features.activity.timeline[:] = 0
    features.post_outcomes.odds[:] = 0
    features.embedding.directions[:] = 0  # they would give away a hidden tie
    for user in range(len(features.users.keys)):
        if features.users.keys[user]:
            features.standing.accounts[user].spent = 0
            _recount(features, user)
            used_topics(indexes, user)


@routine
def _recount(features: FeatureStore, user: int) -> None:
    """Make all that is known of the user's links follow from their present ties."""
    sent, received = ties.degree(features.ties, user, OUT), ties.degree(features.ties, user, IN)
    activity.keep_only_degrees(features.activity, user, sent, received)


@kernel
def _hold_out(context: Context, trainer: Trainer, held: Array) -> None:
    features = context.features
    for tie in held:
        row = features.ties.rows[tie]
        ties.hide(features.ties, tie)
        _recount(features, row.source)
        _recount(features, row.target)
        begin(context, row.source, features.users.keys[row.source], False)
        for head, predicted in enumerate(context.network.predicted):
            if row.kinds & predicted and head % HEADS_EACH <= ALL_LINKS:
                rank(context, head)
                replay.add_link(trainer.replay, context, row.target)
        end(context)
        ties.show(features.ties, tie)
        _recount(features, row.source)
        _recount(features, row.target)
        training.train(trainer)
