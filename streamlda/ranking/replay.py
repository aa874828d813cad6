"""The replay buffer: the latest links, kept as examples for a sampled softmax.

An example is one vector's worth of outcomes: the two catch-alls, the true target, negatives drawn
from the shortlist, and negatives that the pre-ranker passed over. Offsets undo the bias of
drawing them.
"""

import math

import numpy as np

from streamlda.features.layout import CHEAP_WIDTH, SOURCE_WIDTH, WIDTH
from streamlda.features.rows import MOST_VALUE, cheap
from streamlda.kernels import random
from streamlda.kernels.jit import vectors
from streamlda.kernels.jit.compiler import inline, routine
from streamlda.kernels.jit.vectors import LANES, load, store
from streamlda.kernels.random import Random
from streamlda.kernels.selection import NEVER
from streamlda.kernels.structs import Array, Record, Scratch, Struct, lengthened, record, zeros
from streamlda.ranking import scoring
from streamlda.ranking.calibration import ANYONE, FIRST, NEWCOMER
from streamlda.ranking.context import Context
from streamlda.retrieval.candidates import SLOTS, is_eligible, slot_of

CAPACITY = 16_384  # a longer memory gained under 1%
_SCARCE = 4000  # examples
UNTAUGHT = -1  # as an outcome: the example is for the pre-ranker alone
PASSED_OVER = 12  # the first such row; these hold only the features that the pre-ranker sees
FIXED_POINT = 2**15 / (MOST_VALUE + 1)
# The share of links that miss the shortlist which the network is taught. All of them would drown
# the few hits on a sparse graph, and take most of the time. An offset keeps the scores calibrated.
_MISSES = 0.15
_FLATTEN = 0.75  # negatives are drawn by their odds to this power, so the unlikely are seen too
_SPREAD_RATE = 1e-4  # features' means and variances follow about as many examples as are kept

_EXAMPLE = record(
    rows=(np.int16, LANES * WIDTH),
    source=(np.float32, SOURCE_WIDTH),
    offsets=(np.float32, LANES),  # NEVER for a row that is not in use
    head=np.int32,
    outcome=np.int32,  # ANYONE if the target, in row FIRST if a candidate, missed the shortlist
)


class _Draw(Scratch):
    def __init__(self) -> None:
        self.odds = zeros(SLOTS + LANES, np.float32)
        self.drawn = zeros(LANES, np.int32)


class ReplayBuffer(Struct):
    def __init__(self, generator: Random) -> None:
        self.random = generator
        self.examples = zeros(1, _EXAMPLE)
        self.count = 0  # ever; number n is at n % CAPACITY
        self.means = zeros(WIDTH + SOURCE_WIDTH, np.float32)  # of negatives, then of sources
        self.variances = np.zeros_like(self.means)
        self.draw = _Draw()

    def reserve(self, count: int) -> None:
        if len(self.examples) < (needed := min(self.count + count, CAPACITY)):
            self.examples = lengthened(self.examples, needed, CAPACITY)


@inline
def scarcity(buffer: ReplayBuffer) -> float:
    """It falls from 1 as examples come."""
    return _SCARCE / (_SCARCE + buffer.count)


@routine
def add(buffer: ReplayBuffer, context: Context, outcome: int) -> None:
    """Keep the ranked context, and which outcome came true."""
    example = buffer.examples[buffer.count % CAPACITY]
    example.rows[:] = 0
    example.offsets[:] = NEVER
    example.head, example.outcome = context.head, min(outcome, FIRST)
    for start in range(0, SOURCE_WIDTH, LANES):
        store(example.source, start, load(context.about_source, start))
    for kept in ANYONE, NEWCOMER, outcome:
        _keep(example, min(kept, FIRST), context.rows[context.places[kept]], 0.0)
    _keep_shortlisted(buffer, example, context, outcome)
    buffer.count += 1


@routine
def add_among_shortlisted(buffer: ReplayBuffer, context: Context, outcome: int) -> None:
    """As `add`, but given that the target was on the shortlist."""
    example = buffer.examples[buffer.count % CAPACITY]
    add(buffer, context, outcome)
    example.offsets[ANYONE] = example.offsets[NEWCOMER] = NEVER


@routine
def add_link(buffer: ReplayBuffer, context: Context, target: int) -> None:
    """As `add`, for a context that is still open. Target 0 is a newcomer."""
    example, slot = buffer.examples[buffer.count % CAPACITY], slot_of(context.candidates, target)
    outcome = scoring.true_outcome(context, target)
    is_taught = outcome >= FIRST or random.uniform(buffer.random) < _MISSES
    if is_taught or slot:
        add(buffer, context, outcome)
        example.outcome = example.outcome if is_taught else UNTAUGHT
        example.offsets[ANYONE] = example.offsets[NEWCOMER] = math.log2(_MISSES)
    if slot:
        _keep(example, FIRST, context.rows[scoring.row_of(context, target)], 0.0)
        _keep_passed_over(buffer, example, context, slot)


@inline
def _keep(example: Record, place: int, row: Array, offset: float) -> None:
    for start in range(0, WIDTH, LANES):
        store(example.rows, place * WIDTH + start, load(row, start) * FIXED_POINT)
    example.offsets[place] = offset


@inline
def _keep_shortlisted(buffer: ReplayBuffer, example: Record, context: Context, but: int) -> None:
    odds, drawn = buffer.draw.odds, buffer.draw.drawn
    for start in range(0, context.count, LANES):
        logs = load(context.logits, start) - context.log_total
        store(odds, start, vectors.rough_exp2(logs * _FLATTEN))
    odds[ANYONE] = odds[NEWCOMER] = odds[but] = 0
    count = _draw(buffer, context.count, PASSED_OVER - FIRST - 1)
    for place, negative in enumerate(drawn[:count], FIRST + 1):
        _keep(example, place, context.rows[context.places[negative]], -math.log2(odds[negative]))
    if count:
        one = drawn[random.integer(buffer.random, count)]
        _note_spread(buffer, context.rows[context.places[one]], 0)
    _note_spread(buffer, context.about_source, WIDTH)


@inline
def _note_spread(buffer: ReplayBuffer, features: Array, first: int) -> None:
    rate = max(1 / (1 + buffer.count), _SPREAD_RATE)
    for start in range(first, first + len(features), LANES):
        change = load(features, start - first) - load(buffer.means, start)
        variances = load(buffer.variances, start) + change * change * rate
        store(buffer.means, start, load(buffer.means, start) + change * rate)
        store(buffer.variances, start, variances * (1 - rate))


@inline
def _keep_passed_over(buffer: ReplayBuffer, example: Record, context: Context, but: int) -> None:
    """Without these, the pre-ranker would see its misses but none whom it rightly left out."""
    odds, found = buffer.draw.odds, context.candidates
    for start in range(0, found.count, LANES):
        scores = load(context.preranker.scores, start)
        logs = vectors.minimum(scores - context.preranker.cut, 0)
        store(odds, start, vectors.rough_exp2(logs * _FLATTEN) * vectors.below(NEVER, scores))
    odds[but] = 0
    count = _draw(buffer, found.count, LANES - PASSED_OVER)
    for place, slot in enumerate(buffer.draw.drawn[:count], PASSED_OVER):
        user, gains = found.users[slot], context.network.gains
        if is_eligible(found, user):
            for start in range(0, CHEAP_WIDTH, LANES):
                features = cheap(found.features, gains, user, found.retrieved[slot], start)
                store(example.rows, place * WIDTH + start, features * FIXED_POINT)
            example.offsets[place] = -math.log2(odds[slot])


@routine
def _draw(buffer: ReplayBuffer, count: int, wanted: int) -> int:
    """Sample systematically from `odds[:count]`. The odds of those drawn become their chances."""
    odds, drawn, sums = buffer.draw.odds, buffer.draw.drawn, vectors.splat(1e-30)
    store(odds, count, vectors.splat(0))
    for start in range(0, count, LANES):
        sums += load(odds, start)
    scale, reach, found = wanted / vectors.total(sums), random.uniform(buffer.random), 0
    for start in range(0, count, LANES):
        block = vectors.total(load(odds, start)) * scale
        if reach + block < 1:
            reach += block
            continue
        for place in range(start, start + LANES):
            expected = odds[place] * scale
            reach += expected
            if reach >= 1 and found < wanted:
                drawn[found], odds[place] = place, min(expected, 1)
                reach -= int(reach)
                found += 1
    return found
