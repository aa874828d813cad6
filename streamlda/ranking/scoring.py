"""Reads scores and lists off a ranked context."""

from streamlda.kernels import selection
from streamlda.kernels.jit import vectors
from streamlda.kernels.jit.compiler import inline, kernel, routine
from streamlda.kernels.selection import NEVER
from streamlda.kernels.structs import Array
from streamlda.policy.filters import accepts
from streamlda.ranking import calibration, network
from streamlda.ranking.calibration import FIRST, NEWCOMER
from streamlda.ranking.context import Context, begin, describe, end, logit, rank, turn_to
from streamlda.ranking.network import ANYONE_MARK
from streamlda.retrieval import preranker, sources
from streamlda.retrieval.candidates import SLOTS, is_eligible, slot_of

_OVERSTATED = 2.0  # bits, by which the network overrates those off the shortlist


@routine
def outcome_of(context: Context, target: int) -> int:
    """ANYONE, which is 0, if the target is not shortlisted."""
    for outcome in range(FIRST, context.count):
        if context.users[outcome] == target:
            return outcome
    return 0


@inline
def could_be(context: Context, target: int) -> bool:
    """Whether the target is one of the outcomes. Target 0 is a newcomer."""
    return not target or is_eligible(context.candidates, target)


@routine
def true_outcome(context: Context, target: int) -> int:
    return outcome_of(context, target) if target else NEWCOMER


@routine
def row_of(context: Context, target: int) -> int:
    """The target's features. If no head has shortlisted them, these last until the next call."""
    row = context.candidates.rows[slot_of(context.candidates, target)]
    if row:
        return int(row)
    context.described_users[context.described] = target
    describe(context, context.described, context.described + 1)
    return context.described


@routine
def shortlist_rank(context: Context, target: int) -> int:
    """From 1, or 0 if the target is not shortlisted."""
    outcome, ahead = outcome_of(context, target), 0
    for other in context.logits[FIRST : context.count]:
        ahead += other > context.logits[outcome]
    return 1 + ahead if outcome else 0


@routine
def tail_logit(context: Context, row: int) -> float:
    """For someone off the shortlist. The tail is learned from next links, so long heads lack it."""
    weights = context.network.tail.weights
    added = vectors.dot(context.rows[row], weights) + weights[ANYONE_MARK]
    return float(logit(context, row) - _OVERSTATED + added * (not network.is_long(context.head)))


@routine
def share(context: Context, own_logit: float) -> float:
    return float(2.0 ** min(max(own_logit - context.log_total, -60), 60))


@routine
def chance(context: Context, own_logit: float, shortlisted: bool) -> float:
    """Off the shortlist, the score stays under all those on it, but still follows the logit."""
    if shortlisted:
        return calibration.apply(context.curve, share(context, own_logit) + context.floor)
    own = 1 / (1 / share(context, own_logit) + 1 / context.floor)
    return min(own, calibration.apply(context.curve, own))  # never tallied, so never raised


@routine
def score(context: Context, target: int) -> float:
    if not is_eligible(context.candidates, target) or not accepts(context.filter, target):
        return 0.0
    outcome = outcome_of(context, target)
    if outcome:
        return chance(context, context.logits[outcome], True)
    return chance(context, tail_logit(context, row_of(context, target)), False)


@routine
def best(context: Context, targets: Array, scores: Array) -> int:
    """Write the top of the shortlist, best first, as far as there is room; return how many."""
    logits, chosen = context.chances, context.preranker.chosen
    for place in range(context.count - FIRST):
        is_accepted = accepts(context.filter, context.users[FIRST + place])
        logits[place] = context.logits[FIRST + place] if is_accepted else NEVER
    count = selection.choose(logits, context.count - FIRST, len(targets), chosen)
    selection.order(logits, chosen, count)
    for place in range(count):
        targets[place] = context.users[FIRST + chosen[place]]
        scores[place] = chance(context, logits[chosen[place]], True)
    return count


@routine
def top_up(context: Context, scored: int, targets: Array, scores: Array) -> int:
    """As `best`, for those off the shortlist. The pre-ranker picks how many are `scored`."""
    found, ranker = context.candidates, context.preranker
    sources.widen(found, context.filter)
    preranker.score(ranker, context.network.weights[network.preranker_at(context.head) :])
    for user in context.users[FIRST : context.count]:
        ranker.scores[slot_of(found, user)] = NEVER
    for slot, user in enumerate(found.users[: found.count]):
        if not accepts(context.filter, user) or not is_eligible(found, user):
            ranker.scores[slot] = NEVER
    count = selection.choose(ranker.scores, found.count, scored, ranker.chosen)
    ranker.scores[: found.count] = NEVER
    for start in range(0, count, context.shortlist):
        slots, first = (
            ranker.chosen[start : min(start + context.shortlist, count)],
            context.described,
        )
        for place, slot in enumerate(slots):
            context.described_users[first + place] = found.users[slot]
        describe(context, first, first + len(slots))
        for place, slot in enumerate(slots):
            ranker.scores[slot] = tail_logit(context, first + place)
    count = selection.choose(ranker.scores, found.count, len(targets), ranker.chosen)
    selection.order(ranker.scores, ranker.chosen, count)
    for place, slot in enumerate(ranker.chosen[:count]):
        targets[place], scores[place] = (
            found.users[slot],
            chance(context, ranker.scores[slot], False),
        )
    return count


@kernel
def top(
    context: Context, source: int, key: int, head: int, targets: Array, scores: Array
) -> tuple[int, int]:
    """Write the best, as far as there is room; return how many, and how many are shortlisted."""
    begin(context, source, key, network.is_long(head))
    rank(context, head)
    count = shortlisted = best(context, targets, scores)
    if count < len(targets):
        count += top_up(context, SLOTS, targets[count:], scores[count:])
    end(context)
    return count, shortlisted


@kernel
def scores_of(
    context: Context, source: int, key: int, head: int, targets: Array, scores: Array
) -> None:
    begin(context, source, key, network.is_long(head))
    rank(context, head)
    for place, target in enumerate(targets):
        scores[place] = score(context, target)
    end(context)


@kernel
def mark_eligible(context: Context, source: int, key: int, head: int, eligible: Array) -> None:
    begin(context, source, key, False)
    turn_to(context, head)
    for user in range(len(eligible)):
        eligible[user] = is_eligible(context.candidates, user)
    end(context)
