"""Whom will this source link to? Generate candidates, pre-rank them, and score the rest.

The softmax runs over the shortlist and two more outcomes: any other known user, and a newcomer.
So scores are probabilities, and what is left of 1 belongs to people not yet seen.
"""

import numpy as np

from streamlda.dormant import vertices
from streamlda.features import dormant, rows, standing
from streamlda.features.layout import (
    DRAFT_AT,
    DRAFT_WIDTH,
    LABELS,
    SHARPNESS_AT,
    SOURCE_WIDTH,
    WIDTH,
)
from streamlda.features.pair import Pair
from streamlda.features.store import has_text
from streamlda.graph.ties import IN, OUT
from streamlda.kernels import selection
from streamlda.kernels.choice import ChoiceModel
from streamlda.kernels.jit import vectors
from streamlda.kernels.jit.compiler import inline, routine
from streamlda.kernels.jit.vectors import LANES, load, store
from streamlda.kernels.structs import Array, Scratch, zeros
from streamlda.policy.filters import Filter
from streamlda.policy.rules import Policy
from streamlda.ranking import calibration, network
from streamlda.ranking.calibration import ANYONE, FIRST, NEWCOMER
from streamlda.ranking.network import HIDDEN, TILE, Network
from streamlda.retrieval import candidates, drafts, preranker, sources
from streamlda.retrieval.candidates import Candidates, slot_of
from streamlda.retrieval.drafts import MATCHES, Matches
from streamlda.retrieval.indexes import Indexes
from streamlda.retrieval.preranker import PreRanker
from streamlda.settings import Settings
from streamlda.store import users

_MARKS = LABELS.index("pair: anyone else"), LABELS.index("pair: newcomer")
_DRAFT_MARKS = tuple(
    LABELS.index(f"draft: {each}") - DRAFT_AT for each in ("anyone else", "newcomer")
)
SHORTLIST = 46  # with the two other outcomes, three vectors of logits; 94 gained under 1%
_BRIEF = 30  # with text the pre-ranker knows enough, and the next link loses under 0.5%
_AHEAD = 4  # candidates whose rows are on their way from memory


class Context(Scratch):
    """The working space for one source at a time. Scoring writes nothing else.

    A shortlisted candidate is described once, in a row that all heads then share.
    """

    RUNS_BESIDE_SWEEP = True

    def __init__(
        self, settings: Settings, indexes: Indexes, policy: Policy, model: Network
    ) -> None:
        self.features = indexes.features
        self.network = model
        self.candidates = Candidates(indexes, policy, settings.without)
        self.preranker = PreRanker(self.candidates, model.gains)
        self.filter = Filter(policy.attributes, self.features.users.slab)
        self.pair = Pair(self.features.profiles.tokens.vocabulary.slab)
        self.shortlist = max(SHORTLIST, 2 * settings.list_size)
        self.brief = max(_BRIEF, 3 * settings.list_size // 2)
        self.about_source = zeros(SOURCE_WIDTH, np.float32)
        self.source_input = zeros(HIDDEN, np.float32)  # what that adds to the hidden layer
        self.matches = Matches(self.candidates)
        self.reads_drafts = "text" not in settings.without
        self.about_draft = zeros(DRAFT_WIDTH, np.float32)
        self.sharpness = 1.0  # a draft multiplies the network's logits by this

        room = FIRST + (len(model.predicted) + 1) * self.shortlist + MATCHES + TILE
        self.described = FIRST  # rows in use
        self.described_users = zeros(room, np.int32)
        self.rows = zeros((room, WIDTH), np.float32)
        self.hidden = zeros((room, HIDDEN), np.float32)
        self.penalties = zeros(room, np.float32)
        self.draft_rows = zeros((room, DRAFT_WIDTH), np.float32)
        self.draft_logits = zeros(room, np.float32)

        room = FIRST + self.shortlist + MATCHES + LANES
        self.head = 0
        self.count = 0  # of outcomes
        self.users = zeros(room, np.int32)
        self.places = np.arange(room, dtype=np.int32)  # each outcome's row
        self.logits = zeros(room, np.float32)
        self.chances = zeros(room, np.float32)
        self.log_total = 0.0
        self.floor = 0.0  # each known user's part of "anyone else"
        self.tail_chances = zeros(LANES, np.float32)
        self.tail_changes = zeros(WIDTH, np.float32)  # to its weights, within one step
        self.curve = zeros(LANES, np.float32)  # of calibration

    def fit(self) -> None:
        """Call when the users or the words may have grown."""
        for each in (
            self.candidates.slot_of,
            self.filter.excluded,
            self.pair.words,
            self.pair.keywords,
            self.matches.place_of,
            self.matches.draft.weights,
        ):
            each.fit()


@routine
def begin(context: Context, source: int, source_key: int, is_long: bool) -> None:
    """Source 0 is a stranger. Must be followed by `end`, with each head ranked once at most.

    With a draft, only one head may be.
    """
    context.pair.source, context.described = source, FIRST
    sources.generate(context.candidates, source, source_key, is_long)
    if has_draft(context):
        drafts.generate(context.matches)
    rows.lay_out_source(context.features, context.pair, 1.0)
    origin = context.candidates.origin
    rows.of_source(context.features, context.network.gains, origin, context.about_source)
    network.from_source(context.network.weights, context.about_source, context.source_input)


@routine
def end(context: Context) -> None:
    rows.lay_out_source(context.features, context.pair, 0.0)
    if has_draft(context):
        drafts.clear(context.matches)
    candidates.clear(context.candidates)


@inline
def has_draft(context: Context) -> bool:
    return context.matches.draft.count != 0


@inline
def draft_model(context: Context, head: int) -> ChoiceModel:
    return context.network.draft_all if network.is_for_all(head) else context.network.draft_new


@inline
def turn_to(context: Context, head: int) -> None:
    """Say who is eligible."""
    found = context.candidates
    context.head, found.excluded_kinds = head, context.network.excluded[head]
    found.sorts = found.policy.sorts.suggested[network.list_of(head)]


@routine
def rank(context: Context, head: int) -> None:
    """Fill `users`, `places` and `logits` for one head."""
    found, first = context.candidates, context.described
    turn_to(context, head)
    weights = context.network.weights[network.preranker_at(head) :]
    is_brief = has_text(context.features) and not network.is_long(head)
    wanted = context.brief if is_brief else context.shortlist
    count = preranker.shortlist(context.preranker, weights, wanted)
    if has_draft(context):
        count = drafts.extend_shortlist(context.matches, context.preranker, count)
    context.count = FIRST + count
    for outcome in range(FIRST, context.count):
        slot = context.preranker.chosen[outcome - FIRST]
        if not found.rows[slot]:
            found.rows[slot] = context.described
            context.described_users[context.described] = found.users[slot]
            context.described += 1
        context.users[outcome], context.places[outcome] = found.users[slot], found.rows[slot]
    describe(context, first, context.described)
    _describe_the_others(context)
    asker, model = network.asker_of(head, found.source), context.network
    context.sharpness, tallies = 1.0, model.tallies[asker]
    if has_draft(context):
        _weigh_draft(context)
        tallies = (
            tallies if network.is_long(head) else model.draft_tallies[network.is_for_all(head)]
        )
    for outcome in range(context.count):
        context.logits[outcome] = logit(context, context.places[outcome])
    for outcome in ANYONE, NEWCOMER:
        context.logits[outcome] += model.biases[asker, outcome]
    context.log_total = selection.softmax(context.logits, context.count, context.chances)
    known = max(users.count(context.features.users), 1)
    context.floor, chances = context.chances[ANYONE] / known, context.chances[: context.count]
    calibration.set_curve(tallies, chances, context.floor, known - count, context.curve)


@inline
def logit(context: Context, row: int) -> float:
    own = network.logit(
        context.network.weights, context.head, context.rows[row], context.hidden[row]
    )
    drafted = context.draft_logits[row] if has_draft(context) else np.float32(0)
    return float(own * context.sharpness + context.penalties[row] + drafted)


@routine
def _weigh_draft(context: Context) -> None:
    """Set the sharpness, and what the draft adds to the two other outcomes."""
    gains, weights = context.network.gains, draft_model(context, context.head).weights
    about, draft = context.about_draft, context.matches.draft
    rows.of_sharpness(context.features, gains, draft, context.pair.source, about)
    context.sharpness = vectors.dot(about, weights)
    _average(context.draft_rows, context.places[FIRST : context.count])
    for row in ANYONE, NEWCOMER:
        context.draft_rows[row, _DRAFT_MARKS[row]] = gains[DRAFT_AT + _DRAFT_MARKS[row]]
        context.draft_logits[row] = vectors.dot(context.draft_rows[row, :SHARPNESS_AT], weights)


@inline
def _describe_the_others(context: Context) -> None:
    """The two other outcomes look like an average candidate, but for a mark."""
    model, shortlisted = context.network, context.places[FIRST : context.count]
    _average(context.rows, shortlisted)
    _average(context.hidden, shortlisted)
    for row in ANYONE, NEWCOMER:
        context.rows[row, _MARKS[row]] = mark = model.gains[_MARKS[row]]
        for start in range(0, HIDDEN, LANES):
            inputs = load(context.hidden[row] if len(shortlisted) else context.source_input, start)
            added = load(model.weights, _MARKS[row] * HIDDEN + start) * mark
            store(context.hidden[row], start, inputs + added)


@inline
def _average(table: Array, places: Array) -> None:
    for start in range(0, table.shape[1], LANES):
        mean = vectors.splat(0)
        for place in places:
            mean += load(table[np.uint32(place)], start)
        for row in ANYONE, NEWCOMER:
            store(table[row], start, mean / max(len(places), 1))


@routine
def describe(context: Context, first: int, stop: int) -> None:
    """Fill those rows, for the users in `described_users`."""
    found, features, pair = context.candidates, context.features, context.pair
    targets, gains = context.described_users[first:stop], context.network.gains
    has_dormant = vertices.exist(features.users.dormant)
    if has_dormant:
        dormant.fetch(features, targets)
    for target in targets[:_AHEAD]:
        rows.fetch(features, pair.source, target)
    for place, target in enumerate(targets):
        rows.fetch(features, pair.source, targets[min(place + _AHEAD, len(targets) - 1)])
        pair.tie = candidates.tie_with(found, target, OUT)
        pair.tie_back = candidates.tie_with(found, target, IN)
        pair.target, retrieved = users.row_of(target), found.retrieved[slot_of(found, target)]
        rows.of_pair(features, gains, pair, retrieved, context.rows[first + place])
        if has_dormant:
            dormant.of_pair(features, found.origin, target, context.rows[first + place])
        context.penalties[first + place] = standing.penalty(features.standing, target)
    for row in range(first, stop):  # later, so as not to wait for the stores above
        rows.finish(gains, context.rows[row])
    weights, table, hidden = context.network.weights, context.rows[first:], context.hidden[first:]
    network.to_hidden(weights, context.source_input, table, stop - first, hidden)
    for row in range(first, stop if has_draft(context) else 0):
        target, own = context.described_users[row], context.draft_rows[row, :SHARPNESS_AT]
        matched = context.matches.matched[slot_of(found, target)]
        rows.of_draft(features, gains, context.matches.draft, target, matched, own)
        context.draft_logits[row] = vectors.dot(own, draft_model(context, context.head).weights)
