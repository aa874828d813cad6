"""The ranker's model: a linear term beside one hidden layer, with a head for each question.

A head answers for new or for all links, of any kind or of one, at one horizon. Each has its own
pre-ranker.
"""

from collections.abc import Sequence

import numpy as np

from streamlda.features import layout
from streamlda.features.layout import CHEAP_WIDTH, SOURCE_WIDTH, WIDTH
from streamlda.graph.ties import ANY_KIND
from streamlda.kernels.choice import ChoiceModel
from streamlda.kernels.jit import vectors
from streamlda.kernels.jit.compiler import inline, routine
from streamlda.kernels.jit.vectors import LANES, load, store
from streamlda.kernels.random import Random
from streamlda.kernels.structs import Array, Struct, zeros
from streamlda.ranking import calibration
from streamlda.settings import Settings

HIDDEN = 32  # a wider layer gained under 1%
TILE = 4  # rows that `multiply` takes together, as many as the registers hold
# The heads for any kind, which each predicted kind repeats. A long one has far fewer examples, so
# it learns only how it differs from the one two places before it.
HEAD_NAMES = ["new", "all", "long new", "long all"]
NEW_LINKS, ALL_LINKS, LONG_NEW, LONG_ALL = range(HEADS_EACH := len(HEAD_NAMES))
_DRAFT_LESSONS, _DRAFT_RATE = 30, 0.15  # few, as each costs three lists, and the start is good
_TAIL_LESSONS, _TAIL_RATE = 300, 0.03  # slow, as it has a weight for every feature
ANYONE_MARK = layout.LABELS.index("pair: anyone else")  # its place holds the tail's bias
_START_SPREAD = 0.5  # of a hidden unit's input, for standardised features

# All weights lie in one array: the layer, its bias, then for each head its output, its linear
# term and its pre-ranker.
INPUTS = WIDTH + SOURCE_WIDTH
BIAS_AT = INPUTS * HIDDEN
HEADS_AT = BIAS_AT + HIDDEN
LINEAR_AT = HIDDEN
PRERANKER_AT = LINEAR_AT + WIDTH
HEAD_SIZE = PRERANKER_AT + CHEAP_WIDTH


class Network(Struct):
    def __init__(self, settings: Settings, kinds: Sequence[int], generator: Random) -> None:
        """`kinds` has the bit of each predicted kind."""
        self.predicted = np.repeat([ANY_KIND, *(np.int64(1) << bit for bit in kinds)], HEADS_EACH)
        # A target who is tied by one of these kinds is not eligible.
        self.excluded = self.predicted * np.resize([1, 0], len(self.predicted))
        # What a long head adds to the logits of "anyone else" and "newcomer". Each head has a
        # row for known sources, then one for strangers.
        self.biases = zeros((2 * len(self.predicted), 2), np.float32)
        self.tallies = zeros((2 * len(self.predicted), calibration.TALLIES), np.float32)  # likewise
        # With a draft, these adjust any head for new links, and any for all links.
        starts = [feature.start for feature in layout.DRAFT]
        self.draft_new = ChoiceModel(starts, _DRAFT_LESSONS, _DRAFT_RATE)
        self.draft_all = ChoiceModel(starts, _DRAFT_LESSONS, _DRAFT_RATE)
        self.draft_tallies = zeros((2, calibration.TALLIES), np.float32)
        self.tail = ChoiceModel([0.0] * WIDTH, _TAIL_LESSONS, _TAIL_RATE)
        self.gains = layout.gains(settings.without)
        self.weights = zeros(HEADS_AT + len(self.predicted) * HEAD_SIZE, np.float32)
        spread = _START_SPREAD / INPUTS**0.5
        self.weights[:BIAS_AT] = generator.generator().normal(0, spread, BIAS_AT)
        heads = self.weights[HEADS_AT:].reshape(-1, HEAD_SIZE)
        heads[:, LINEAR_AT:PRERANKER_AT] = [feature.start for feature in layout.ROW]
        heads[:, PRERANKER_AT:] = heads[:, LINEAR_AT : LINEAR_AT + CHEAP_WIDTH]


def head_of(list_number: int, linked: bool, is_long: bool) -> int:
    """List 0 is for any kind, and the predicted kinds follow."""
    return HEADS_EACH * list_number + LONG_NEW * is_long + linked


@inline
def list_of(head: int) -> int:
    return head // HEADS_EACH


@inline
def is_long(head: int) -> bool:
    return head % HEADS_EACH >= LONG_NEW


@inline
def is_for_all(head: int) -> int:
    return head % 2


@inline
def asker_of(head: int, source: int) -> int:
    """The row of `biases` and `tallies`."""
    return 2 * head + (source == 0)


@inline
def preranker_at(head: int) -> int:
    return head_at(head) + PRERANKER_AT


@inline
def head_at(head: int) -> int:
    return HEADS_AT + head * HEAD_SIZE


@inline
def multiply(
    left: Array, across: int, along: int, rows: int, depth: int, right: Array, sums: Array
) -> None:
    """sums[r] += Σ_d left[r · across + d · along] · right[d], for rows of HIDDEN; all are flat."""
    for row in range(0, rows, TILE):
        for column in range(0, HIDDEN, 2 * LANES):
            a, b = row * HIDDEN + column, (row + 1) * HIDDEN + column
            c, d = (row + 2) * HIDDEN + column, (row + 3) * HIDDEN + column
            a0, a1, b0, b1 = (
                load(sums, a),
                load(sums, a + LANES),
                load(sums, b),
                load(sums, b + LANES),
            )
            c0, c1, d0, d1 = (
                load(sums, c),
                load(sums, c + LANES),
                load(sums, d),
                load(sums, d + LANES),
            )
            for step in range(depth):
                low = load(right, step * HIDDEN + column)
                high = load(right, step * HIDDEN + column + LANES)
                at = row * across + step * along
                x = vectors.load_one(left, at)
                a0, a1 = a0 + x * low, a1 + x * high
                x = vectors.load_one(left, at + across)
                b0, b1 = b0 + x * low, b1 + x * high
                x = vectors.load_one(left, at + 2 * across)
                c0, c1 = c0 + x * low, c1 + x * high
                x = vectors.load_one(left, at + 3 * across)
                d0, d1 = d0 + x * low, d1 + x * high
            for place, low, high in (a, a0, a1), (b, b0, b1), (c, c0, c1), (d, d0, d1):
                store(sums, place, low)
                store(sums, place + LANES, high)


@routine
def from_source(weights: Array, source: Array, inputs: Array) -> None:
    """What the bias and the source's features add to each hidden unit."""
    for start in range(0, HIDDEN, LANES):
        summed = load(weights, BIAS_AT + start)
        for feature in range(SOURCE_WIDTH):
            weight = load(weights, (WIDTH + feature) * HIDDEN + start)
            summed += vectors.load_one(source, feature) * weight
        store(inputs, start, summed)


@routine
def to_hidden(weights: Array, inputs: Array, rows: Array, count: int, hidden: Array) -> None:
    """For `rows[:count]`. There must be room for a whole number of tiles."""
    for start in range(0, HIDDEN, LANES):
        for row in range(count + -count % TILE):
            store(hidden[row], start, load(inputs, start))
    multiply(rows, WIDTH, 1, count, WIDTH, weights, hidden)


@inline
def logit(weights: Array, head: int, row: Array, hidden: Array) -> float:
    """In bits."""
    own, terms = head_at(head), vectors.splat(0)
    for start in range(0, HIDDEN, LANES):
        terms += vectors.maximum(load(hidden, start), 0) * load(weights, own + start)
    for start in range(0, WIDTH, LANES):
        terms += load(row, start) * load(weights, own + LINEAR_AT + start)
    return vectors.total(terms)  # type: ignore[no-any-return]
