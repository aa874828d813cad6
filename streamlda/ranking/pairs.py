"""The chance that a pair is the stream's next link: that of its source, times the target's.

A list must keep its order, so `score` holds the tail down. Here the tail shares out, by its
logits, all that is left for those off the shortlist.
"""

from streamlda.kernels import table
from streamlda.kernels.jit.compiler import kernel, routine
from streamlda.kernels.structs import Array
from streamlda.ranking import actors, network, scoring
from streamlda.ranking.actors import Actors
from streamlda.ranking.calibration import FIRST, NEWCOMER
from streamlda.ranking.context import Context, begin, end, rank
from streamlda.retrieval.candidates import is_eligible, slot_of
from streamlda.store import users

_SAMPLED = 128  # of those who are not even candidates, and differ little


@kernel
def scores_of(
    context: Context,
    who: Actors,
    head: int,
    keys: Array,
    target_keys: Array,
    places: Array,
    scores: Array,
) -> None:
    """Write each pair's chance at its place. `keys`, the sources', must be sorted."""
    known, total = context.features.users, 0.0
    for number, key in enumerate(keys):
        source, target = table.find(known.table, key), users.number(known, target_keys[number])
        if not number or key != keys[number - 1]:
            begin(context, source, key, network.is_long(head))
            rank(context, head)
            total = 0.0
        odds = _tail_odds(context, target)
        if odds:
            total = total or _tail_total(context)
            others = max(users.count(known) - (context.count - FIRST), 1)
            given_source = context.floor * others * odds / max(total, odds)
        else:
            given_source = scoring.score(context, target) if target else context.chances[NEWCOMER]
        if key != target_keys[number]:
            scores[places[number]] = actors.chance(who, source) * given_source
        if number == len(keys) - 1 or key != keys[number + 1]:
            end(context)


@routine
def _tail_odds(context: Context, user: int) -> float:
    """0 for anyone who is not in the tail."""
    if scoring.outcome_of(context, user) or not is_eligible(context.candidates, user):
        return 0.0
    return scoring.share(context, scoring.tail_logit(context, scoring.row_of(context, user)))


@routine
def _tail_total(context: Context) -> float:
    found, known, total = context.candidates, context.features.users, 0.0
    for user in found.users[: found.count]:
        total += _tail_odds(context, user)
    stride = 1 + users.count(known) // _SAMPLED
    for place in range(0, users.places(known), stride):
        user = users.at(known, place)
        if not slot_of(found, user):
            total += stride * _tail_odds(context, user)
    return total
