"""Trains the network online, by replaying recent examples in small batches."""

import math

import numpy as np

from streamlda.features.layout import CHEAP_WIDTH, LABELS, ROW, SOURCE_WIDTH, WIDTH
from streamlda.kernels import random
from streamlda.kernels.jit import vectors
from streamlda.kernels.jit.compiler import inline, kernel, routine
from streamlda.kernels.jit.vectors import LANES, Vector, load, store
from streamlda.kernels.optimiser import Adaptive, adapt, average
from streamlda.kernels.selection import NEVER
from streamlda.kernels.structs import Record, Scratch, Struct, zeros
from streamlda.ranking import network
from streamlda.ranking.calibration import FIRST
from streamlda.ranking.network import (
    BIAS_AT,
    HEAD_SIZE,
    HEADS_AT,
    HEADS_EACH,
    HIDDEN,
    INPUTS,
    LINEAR_AT,
    LONG_NEW,
    PRERANKER_AT,
    Network,
)
from streamlda.ranking.replay import (
    CAPACITY,
    FIXED_POINT,
    PASSED_OVER,
    UNTAUGHT,
    ReplayBuffer,
    scarcity,
)

_BATCH = 32  # examples, which repay the pass over all weights that each step takes
_FRESH = 12  # places in a batch for examples that have not yet been in one
# While examples are scarce, they are replayed more, and weights decay more.
_REPLAYS, _SCARCE_REPLAYS = 2, 10  # of each example; more cost time, and overfit
_DECAY, _SCARCE_DECAY = 0.15, 2.0  # times the rate
# A long head decays towards its base. Its pre-ranker sees only the shortlist, so is held closer.
_LONG_DECAY, _LONG_PRERANKER_DECAY = 0.03, 0.1
# The rate falls from the sum of these to the first, which keeps the ranker following the stream.
_RATE, _EARLY_RATE, _EARLY_STEPS = 0.0005, 0.003, 2000
_MOMENTUM, _STEPS = 10, Adaptive(memory=100, prior=1e-4)  # Adam's β₁ = 0.9 and β₂ = 0.99
_AVERAGING = 0.005  # how far the served weights move, at each step, towards the trained ones
_FIRST_AVERAGED = 7  # at the start they move further: the last seventh or so of the steps count
_LEAST_VARIANCE = 0.5  # so that standardising does not blow up a feature that seldom varies
_NEGLIGIBLE = 1e-6

# Where a long head starts from. It takes half of its base's hidden layer, which is mostly about
# the present moment, and leans to lasting popularity, which its few labels would teach slowly.
_OF_BASE, _LEANING = np.ones(HEAD_SIZE, np.float32), np.zeros(HEAD_SIZE, np.float32)
_OF_BASE[:LINEAR_AT] = 0.5
_LASTING_POPULARITY = LABELS.index("counter: received over 30000 events")
_LEANING[[LINEAR_AT + _LASTING_POPULARITY, PRERANKER_AT + _LASTING_POPULARITY]] = 0.5, 0.3
# Its pre-ranker is blind to what soon fades. It never sees whom it missed, so it would not learn
# that those who are quiet just now come back.
_SEEN = np.ones(HEAD_SIZE, np.float32)
_SEEN[PRERANKER_AT:] = [feature.lasts for feature in ROW[:CHEAP_WIDTH]]


class _Workspace(Scratch):
    def __init__(self, size: int) -> None:
        self.weights = zeros(size, np.float32)
        self.gradient = zeros(size, np.float32)
        self.rows = zeros((LANES, WIDTH), np.float32)
        self.source_input = zeros(HIDDEN, np.float32)
        self.hidden = zeros((LANES, HIDDEN), np.float32)
        self.logits = zeros(LANES, np.float32)
        self.errors = zeros(LANES, np.float32)


class Trainer(Struct):
    """`parameters` act on standardised features, and a long head's are added to its base's.

    The network serves their running average.
    """

    def __init__(self, model: Network, replay: ReplayBuffer) -> None:
        self.network = model
        self.replay = replay
        self.parameters = model.weights.copy()
        self.parameters[HEADS_AT:].reshape(-1, HEADS_EACH, HEAD_SIZE)[:, LONG_NEW:] = 0
        self.first_moment = np.zeros_like(model.weights)
        self.second_moment = np.zeros_like(model.weights)
        self.paid = 0  # examples up to here have earned their replays
        self.seen = 0  # and up to here, have each been in a batch
        self.owed = 0.0  # replays
        self.steps = 0
        self.work = _Workspace(len(model.weights))

    def restart(self) -> None:
        """Drop the examples, and learn as eagerly as at the start."""
        self.replay.count = self.paid = self.seen = self.steps = 0

    def replay_more(self) -> None:
        """Go over some examples once more, without waiting for new ones to earn it."""
        self.owed += min(self.replay.count, CAPACITY // 4)


@kernel
def train(trainer: Trainer) -> None:
    """Run the batches that new examples have earned: more of them while examples are scarce."""
    replay = trainer.replay
    trainer.owed += (replay.count - trainer.paid) * (
        _REPLAYS + _SCARCE_REPLAYS * scarcity(trainer.replay)
    )
    trainer.paid = replay.count
    while trainer.owed >= _BATCH and replay.count:
        trainer.owed -= _BATCH
        _absorb_scaling(trainer)
        trainer.work.gradient[:] = 0
        for place in range(_BATCH):
            if place < _FRESH and trainer.seen < replay.count:
                number = trainer.seen % CAPACITY
                trainer.seen += 1
            else:
                number = random.integer(replay.random, min(replay.count, CAPACITY))
            add_gradient(trainer.work, replay.examples[number])
        _descend(trainer)


@inline
def _scale(trainer: Trainer, feature: int) -> float:
    return 1 / math.sqrt(trainer.replay.variances[feature] + _LEAST_VARIANCE)


@routine
def _absorb_scaling(trainer: Trainer) -> None:
    """Rewrite the parameters as weights on raw features, and move the served weights to them."""
    weights, parameters, served = trainer.work.weights, trainer.parameters, trainer.network.weights
    for start in range(BIAS_AT, len(weights), LANES):
        store(weights, start, load(parameters, start))
    for head in range(len(trainer.network.predicted)):
        own, base = network.head_at(head), network.head_at(head - LONG_NEW)
        for start in range(0, HEAD_SIZE * network.is_long(head), LANES):
            prior = load(weights, base + start) * load(_OF_BASE, start) + load(_LEANING, start)
            store(weights, own + start, (load(weights, own + start) + prior) * load(_SEEN, start))
    for feature in range(INPUTS):
        scale, mean = _scale(trainer, feature), trainer.replay.means[feature]
        for unit in range(0, HIDDEN, LANES):
            scaled = load(parameters, feature * HIDDEN + unit) * scale
            store(weights, feature * HIDDEN + unit, scaled)
            store(weights, BIAS_AT + unit, load(weights, BIAS_AT + unit) - scaled * mean)
    rate = max(_FIRST_AVERAGED / (_FIRST_AVERAGED + trainer.steps), _AVERAGING)
    for start in range(0, len(weights), LANES):
        before = load(served, start)
        store(served, start, before + (load(weights, start) - before) * rate)


@routine
def add_gradient(work: _Workspace, example: Record) -> None:
    """Add the gradient of the network's and the pre-ranker's losses, in bits, on one example."""
    for start in range(0, LANES * WIDTH, LANES):
        store(work.rows, start, load(example.rows, start) * (1 / FIXED_POINT))
    if example.outcome != UNTAUGHT:
        _of_network(work, example)
    if example.offsets[FIRST] == 0:
        at = network.preranker_at(example.head)
        for row in range(LANES):
            work.logits[row] = vectors.dot(work.rows[row, :CHEAP_WIDTH], work.weights[at:])
        others = vectors.below(vectors.lane_numbers(0), FIRST)
        _set_errors(work, load(example.offsets, 0) + others * NEVER, FIRST)
        _add_linear(work, at, CHEAP_WIDTH)


@inline
def _of_network(work: _Workspace, example: Record) -> None:
    weights, gradient, rows, hidden = work.weights, work.gradient, work.rows, work.hidden
    own, offsets = network.head_at(example.head), load(example.offsets, 0)
    lanes = vectors.lane_numbers(0)
    network.from_source(weights, example.source, work.source_input)
    network.to_hidden(weights, work.source_input, rows, PASSED_OVER, hidden)
    for row in range(PASSED_OVER):
        work.logits[row] = network.logit(weights, example.head, rows[row], hidden[row])
    missed = vectors.equal(lanes, FIRST) * (example.outcome != FIRST)
    unseen = missed + vectors.below(PASSED_OVER - 1, lanes)
    _set_errors(work, offsets + unseen * NEVER, example.outcome)
    _add_linear(work, own + LINEAR_AT, WIDTH)
    for unit in range(0, HIDDEN, LANES):
        by_output, by_bias = load(gradient, own + unit), vectors.splat(0)
        for row in range(PASSED_OVER):
            value, error = load(hidden[row], unit), vectors.load_one(work.errors, row)
            by_output += vectors.maximum(value, 0) * error
            slope = vectors.below(0, value) * load(weights, own + unit) * error
            by_bias += slope
            store(hidden[row], unit, slope)
        store(gradient, own + unit, by_output)
        store(gradient, BIAS_AT + unit, load(gradient, BIAS_AT + unit) + by_bias)
        for feature in range(SOURCE_WIDTH):
            at = (WIDTH + feature) * HIDDEN + unit
            by_source = by_bias * vectors.load_one(example.source, feature)
            store(gradient, at, load(gradient, at) + by_source)
    network.multiply(rows, 1, WIDTH, WIDTH, PASSED_OVER, hidden, gradient)


@inline
def _set_errors(work: _Workspace, offsets: Vector, outcome: int) -> None:
    """The softmax loss's slope in each logit. Tiny ones become zero, to keep clear of denormals."""
    logits = load(work.logits, 0) + offsets
    odds = vectors.exp2(logits - vectors.largest(logits))
    errors = odds / vectors.total(odds) - vectors.equal(vectors.lane_numbers(0), outcome)
    store(work.errors, 0, errors * vectors.below(_NEGLIGIBLE, vectors.maximum(errors, 0 - errors)))


@inline
def _add_linear(work: _Workspace, at: int, width: int) -> None:
    for start in range(0, width, LANES):
        summed = load(work.gradient, at + start)
        for row in range(LANES):
            summed += load(work.rows[row], start) * vectors.load_one(work.errors, row)
        store(work.gradient, at + start, summed)


@routine
def _descend(trainer: Trainer) -> None:
    """One step of Adam (Kingma and Ba, 2015), with weight decay on the hidden layer."""
    gradient, parameters = trainer.work.gradient, trainer.parameters
    for feature in range(INPUTS):
        scale, mean = _scale(trainer, feature), trainer.replay.means[feature]
        for unit in range(0, HIDDEN, LANES):
            at = feature * HIDDEN + unit
            store(
                gradient, at, (load(gradient, at) - load(gradient, BIAS_AT + unit) * mean) * scale
            )
    trainer.steps += 1
    rate = _RATE + _EARLY_RATE / (1 + trainer.steps / _EARLY_STEPS)
    decay = rate * (_DECAY + _SCARCE_DECAY * scarcity(trainer.replay))
    summed = _STEPS.memory * (1 - (1 - 1 / _STEPS.memory) ** trainer.steps)  # the bias correction
    rate *= math.sqrt(summed)
    for start in range(0, len(parameters), LANES):
        slope = load(gradient, start)
        mean = average(load(trainer.first_moment, start), slope, _MOMENTUM)
        squares, factor = adapt(_STEPS, load(trainer.second_moment, start), slope * slope)
        store(trainer.first_moment, start, mean)
        store(trainer.second_moment, start, squares)
        kept = load(parameters, start) * (1 - decay * (start < BIAS_AT))
        store(parameters, start, kept - mean * rate * factor)
    for head in range(len(trainer.network.predicted)):
        own = network.head_at(head)
        for start in range(0, HEAD_SIZE * network.is_long(head), LANES):
            decay = rate * (_LONG_DECAY if start < PRERANKER_AT else _LONG_PRERANKER_DECAY)
            store(parameters, own + start, load(parameters, own + start) * (1 - decay))
