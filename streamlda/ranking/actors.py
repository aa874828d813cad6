"""Who will make the stream's next link? A softmax over everyone, on their features as a source.

Its total is estimated: from all who have just acted, from ever fewer of those who acted longer
ago, and from an even sample of the rest. User 0 stands for any newcomer.
"""

import math

import numpy as np

from streamlda.features import activity, rows
from streamlda.features.activity import TIMELINE
from streamlda.features.layout import SOURCE, SOURCE_WIDTH
from streamlda.features.store import FeatureStore
from streamlda.kernels import choice, selection
from streamlda.kernels.choice import ChoiceModel
from streamlda.kernels.jit import vectors
from streamlda.kernels.jit.compiler import inline, kernel, routine
from streamlda.kernels.jit.vectors import LANES, load, store
from streamlda.kernels.random import Random
from streamlda.kernels.structs import Array, Scratch, zeros

LEARNING, ASKING = 32, 1024  # users who are taken in full, before the sample thins out
# A step's first few sources teach, each less than the one before, as the state grows stale.
_FADE, _FADED = 0.6, 0.01
_LESSONS, _RATE = 400, 0.1  # steps, after which ever fewer teach
_STARTS = {"source: sent lately": 0.5, "source: sent over 4000 events": 0.5, "source: known": -3.0}


def new_model() -> ChoiceModel:
    return ChoiceModel([_STARTS.get(feature.label, 0) for feature in SOURCE], _LESSONS, _RATE)


class Actors(Scratch):
    RUNS_BESIDE_SWEEP = True

    def __init__(
        self, features: FeatureStore, gains: Array, model: ChoiceModel, detail: int
    ) -> None:
        self.features = features
        self.gains = gains
        self.model = model
        self.detail = detail
        room = int(detail * (4 + 2 * math.log(TIMELINE / detail)))
        self.count = 0
        self.rows = zeros((room, SOURCE_WIDTH), np.float32)
        self.chances = zeros(room + LANES, np.float32)
        self.log_total = 0.0
        self.chosen = zeros(SOURCE_WIDTH, np.float32)
        self.row = zeros(SOURCE_WIDTH, np.float32)


@kernel
def estimate_total(actors: Actors) -> None:
    """It holds until the state changes."""
    features, now, age = actors.features, actors.features.clock.seq, 0
    actors.count = 0
    _take(actors, 0, 1)
    while age < min(now, TIMELINE):
        user, stride = features.activity.timeline[(now - age) % TIMELINE], 1 + age // actors.detail
        if user and activity.acted_at(features.activity, user) == now - age:
            _take(actors, user, stride)
        age += stride
    stride = 1 + len(features.users.keys) // actors.detail
    for user in range(now % stride, len(features.users.keys), stride):
        acted_at = activity.acted_at(features.activity, user)
        if features.users.keys[user] and (not acted_at or now - acted_at >= TIMELINE):
            _take(actors, user, stride)
    actors.log_total = selection.softmax(actors.chances, actors.count, actors.chances)


@inline
def _take(actors: Actors, user: int, stands_for: int) -> None:
    logit = _logit(actors, user, actors.rows[actors.count])
    actors.chances[actors.count] = logit + math.log2(stands_for)
    actors.count += 1


@routine
def _logit(actors: Actors, user: int, row: Array) -> float:
    rows.of_source(actors.features, actors.gains, user, row)
    return vectors.dot(row, actors.model.weights)


@routine
def chance(actors: Actors, user: int) -> float:
    return float(2.0 ** min(max(_logit(actors, user, actors.row) - actors.log_total, -60), 0))


@kernel
def learn(actors: Actors, generator: Random, labels: Array) -> None:
    """One step, towards the mean of the sources who came next."""
    if choice.wants_lesson(actors.model, generator):
        total, weight, before = 0.0, 1.0, 0
        for label in labels:
            # The rest of a message to several, cut by the step, is not someone acting next.
            if label.counts and label.time != actors.features.clock.time and weight > _FADED:
                weight *= _FADE if total and label.source_key != before else 1.0
                total, before = total + weight, label.source_key
                rows.of_source(actors.features, actors.gains, label.source, actors.row)
                for start in range(0, SOURCE_WIDTH, LANES):
                    mean = load(actors.chosen, start) * (1 - weight / total)
                    store(actors.chosen, start, mean + load(actors.row, start) * (weight / total))
        if total:
            estimate_total(actors)
            chances = actors.chances[: actors.count]
            choice.learn(actors.model, actors.rows, chances, actors.chosen, actors.model.weights)
