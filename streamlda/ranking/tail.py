"""Trains the tail: what to add to the network's logit for someone who is off the shortlist.

The network has seen only the shortlist, and is a poor judge of the rest. So each link that misses
the shortlist is set against users drawn at random, by noise-contrastive estimation (Gutmann and
Hyvärinen, 2010). That also makes the tail's chances sum to about that of "any other known user".
"""

import math

from streamlda.kernels import choice, random
from streamlda.kernels.jit import vectors
from streamlda.kernels.jit.compiler import routine
from streamlda.kernels.random import Random
from streamlda.ranking import scoring
from streamlda.ranking.context import Context, describe
from streamlda.ranking.network import ANYONE_MARK
from streamlda.retrieval.candidates import is_eligible
from streamlda.store.users import at, places

_DRAWS = 8  # of a row of users, which may be empty or not in the tail


@routine
def learn(context: Context, generator: Random, target: int) -> None:
    """For a ranked context whose shortlist the target is not on."""
    if not choice.wants_lesson(context.network.tail, generator):
        return
    first, count, known = context.described, 1, context.features.users
    users, rows = context.described_users[first:], context.rows[first:]
    users[0] = target
    for _ in range(_DRAWS):
        users[count] = at(known, random.integer(generator, places(known)))
        is_in_tail = not scoring.outcome_of(context, users[count])
        count += is_in_tail and is_eligible(context.candidates, users[count])
    if count > 1:
        describe(context, first, first + count)
        noise = context.log_total + math.log2((count - 1) * context.floor + 1e-30)
        for place in range(count):
            logit = scoring.tail_logit(context, first + place)
            rows[place, ANYONE_MARK] = 1
            odds = 2.0 ** min(logit + vectors.dot(rows[place], context.tail_changes) - noise, 60)
            context.tail_chances[place] = odds / (1 + odds)
        chances = context.tail_chances[:count]
        choice.learn(context.network.tail, rows, chances, rows[0], context.tail_changes)


@routine
def commit(context: Context) -> None:
    """Lessons take effect only now, so that a step's links are all scored alike."""
    for place, change in enumerate(context.tail_changes):
        context.network.tail.weights[place] += change
    context.tail_changes[:] = 0
