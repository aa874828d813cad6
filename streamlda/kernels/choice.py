"""A softmax over rows of features, linear in them, that learns from one choice at a time."""

from collections.abc import Sequence

import numpy as np

from streamlda.kernels import random
from streamlda.kernels.jit import vectors
from streamlda.kernels.jit.compiler import routine
from streamlda.kernels.jit.vectors import LANES, load, store
from streamlda.kernels.optimiser import Adaptive, adapt
from streamlda.kernels.random import Random
from streamlda.kernels.structs import Array, Struct

_STEPS = Adaptive(memory=20_000, prior=10.0)
_LEAST_TAKEN = 0.005  # of the chances to learn


class ChoiceModel(Struct):
    """Logits are in bits. Past its `first_lessons`, it takes ever fewer chances to learn."""

    def __init__(self, starts: Sequence[float], first_lessons: int, rate: float) -> None:
        self.rate = rate
        self.first_lessons = first_lessons
        self.weights = np.array(starts, np.float32)
        self.second_moment = np.zeros_like(self.weights)
        self.lessons = 0


@routine
def wants_lesson(model: ChoiceModel, generator: Random) -> bool:
    if random.uniform(generator) > max(model.first_lessons / (model.lessons + 1), _LEAST_TAKEN):
        return False
    model.lessons += 1
    return True


@routine
def learn(model: ChoiceModel, rows: Array, chances: Array, chosen: Array, weights: Array) -> None:
    """Add one gradient step to `weights`: the model's own, or changes that are kept for later.

    `chances` are the model's for `rows`, and `chosen` is a row like those.
    """
    for start in range(0, len(model.weights), LANES):
        slope = load(chosen, start)
        for place in range(len(chances)):
            slope -= load(rows[place], start) * vectors.load_one(chances, place)
        squares, factor = adapt(_STEPS, load(model.second_moment, start), slope * slope)
        store(model.second_moment, start, squares)
        store(weights, start, load(weights, start) + model.rate * factor * slope)
