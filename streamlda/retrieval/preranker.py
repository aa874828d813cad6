"""The pre-ranker: a linear model on the cheap features picks who is worth the rest."""

import numpy as np

from streamlda.features import counters, rows, standing
from streamlda.features.layout import CHEAP_WIDTH
from streamlda.graph.ties import ANY_KIND, CONTACTS, OUT
from streamlda.kernels import selection
from streamlda.kernels.jit import vectors
from streamlda.kernels.jit.compiler import inline, routine
from streamlda.kernels.jit.vectors import LANES, load
from streamlda.kernels.selection import NEVER
from streamlda.kernels.structs import Array, Scratch, zeros
from streamlda.policy.sorts import EVERY_SORT, is_among
from streamlda.retrieval.candidates import SLOTS, Candidates, contacts_of, is_eligible, slot_of
from streamlda.store.users import row_of

_AHEAD = 16  # candidates whose counters are on their way from memory
_SLIGHT = -4.0  # bits; a smaller penalty is left to the ranker
_SLACK = 8  # a shortlist that lacks under one in this many is not worth choosing again


class PreRanker(Scratch):
    RUNS_BESIDE_SWEEP = True

    def __init__(self, candidates: Candidates, gains: Array) -> None:
        self.candidates = candidates
        self.gains = gains
        self.scores = zeros(SLOTS + LANES, np.float32)  # by slot
        self.cut = 0.0  # the lowest score on the shortlist
        self.vetted = zeros(SLOTS, np.bool_)
        self.chosen = zeros(SLOTS + 1, np.int32)


@routine
def score(preranker: PreRanker, weights: Array) -> None:
    found, features = preranker.candidates, preranker.candidates.features
    for slot in range(1, found.count):
        user, coming = found.users[slot], found.users[min(slot + _AHEAD, found.count - 1)]
        vectors.fetch(features.activity.counts[row_of(coming)], counters.WIDTH)
        vectors.fetch(features.activity.counted_at[row_of(coming)], 1)
        terms = vectors.splat(0)
        for start in range(0, CHEAP_WIDTH, LANES):
            values = rows.cheap(features, preranker.gains, user, found.retrieved[slot], start)
            terms += values * load(weights, start)
        preranker.scores[slot] = vectors.total(terms)
    preranker.scores[0] = NEVER


@routine
def shortlist(preranker: PreRanker, weights: Array, wanted: int) -> int:
    """Put the best eligible slots in `chosen`, and leave in `scores` only those passed over.

    Only those that get so far are vetted.
    """
    found, scores, chosen = preranker.candidates, preranker.scores, preranker.chosen
    score(preranker, weights)
    preranker.vetted[: found.count] = False
    scores[slot_of(found, found.origin)] = NEVER
    if found.excluded_kinds == ANY_KIND:  # these would lead, and then all fail
        for contact in contacts_of(found, found.origin, OUT, CONTACTS, 0):
            scores[slot_of(found, contact.user)] = NEVER
    for slot in range(found.count if found.sorts != EVERY_SORT else 0):
        if not is_among(found.policy.sorts, found.users[slot], found.sorts):
            scores[slot] = NEVER
    while True:
        count, kept = selection.choose(scores, found.count, wanted, chosen), 0
        for slot in chosen[:count]:
            if preranker.vetted[slot] or _vet(preranker, slot):
                chosen[kept] = slot
                kept += 1
        if kept >= count - count // _SLACK:
            break
    preranker.cut = -float(NEVER)
    for slot in chosen[:kept]:
        preranker.cut, scores[slot] = min(preranker.cut, scores[slot]), NEVER
    return kept


@inline
def _vet(preranker: PreRanker, slot: int) -> bool:
    """Whether the candidate keeps their place. If not, their score is put right."""
    found, user = preranker.candidates, preranker.candidates.users[slot]
    preranker.vetted[slot] = True
    if not is_eligible(found, user):
        preranker.scores[slot] = NEVER
        return False
    penalty = standing.penalty(found.features.standing, user)
    preranker.scores[slot] += penalty
    return penalty > _SLIGHT
