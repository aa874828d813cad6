"""Finds who wrote the posts most like a draft, and to whom such posts linked."""

import math

import numpy as np

from streamlda.features import keywords
from streamlda.features.draft import DRAFT_WORDS, FADE_RATES, Draft, matching
from streamlda.features.keywords import MOST_READ
from streamlda.kernels import recents, selection
from streamlda.kernels.jit import vectors
from streamlda.kernels.jit.compiler import inline, routine
from streamlda.kernels.jit.vectors import LANES, Vector, load, store
from streamlda.kernels.selection import NEVER
from streamlda.kernels.slabs import Lookup
from streamlda.kernels.structs import Array, Record, Scratch, zeros
from streamlda.retrieval.candidates import SLOTS, Candidates, include, is_eligible
from streamlda.retrieval.preranker import PreRanker
from streamlda.topics.profiles import rarity

MATCHES = 24  # join the shortlist
_POSTS = 4096  # a post is known by its seq, modulo this
_RARE = 4  # posts; a word that is in so many counts as one

_WROTE, _WROTE_RARE, _BEST_POST = matching("wrote", "wrote rare", "best post")
_LED_TO, _LED_TO_FEW, _LED_TO_RARE = matching("led to", "led to few", "led to rare")


class Matches(Scratch):
    def __init__(self, candidates: Candidates) -> None:
        self.candidates = candidates
        self.draft = Draft(candidates.features)
        self.matched = zeros((SLOTS, LANES), np.float32)  # by slot
        self.by_post = zeros(_POSTS, np.float32)
        self.strengths = zeros(SLOTS + LANES, np.float32)
        self.place_of = Lookup(candidates.features.profiles.tokens.vocabulary.slab, np.int16)
        self.distinct = zeros(1 + MOST_READ, np.int32)


@routine
def read(matches: Matches, words: Array, shares: Array) -> None:
    """Make the draft of these words and topic shares, in place of any other."""
    draft, tokens = matches.draft, matches.candidates.features.profiles.tokens
    discard(matches)
    place_of, weights = matches.place_of.values, matches.strengths
    count = keywords.weigh(tokens, words, place_of, matches.distinct, weights, False)
    for word in matches.distinct[:count]:
        place_of[word] = 0
    draft.count = selection.choose(weights, count, DRAFT_WORDS, draft.words)
    draft.length, squares = len(words), 1e-9
    for weight in weights[1:count]:
        squares += weight * weight
    for number, place in enumerate(draft.words[: draft.count]):
        draft.words[number] = word = matches.distinct[place]
        draft.weights.values[word] = weights[place] / math.sqrt(squares)
    for start in range(0, len(shares), LANES):
        store(draft.topics, start, vectors.sqrt(load(shares, start)))


@routine
def discard(matches: Matches) -> None:
    for word in matches.draft.words[: matches.draft.count]:
        matches.draft.weights.values[word] = 0
    matches.draft.count = 0


@routine
def generate(matches: Matches) -> None:
    """Add to the candidates, and sum each one's matches."""
    draft, indexes = matches.draft, matches.candidates.indexes
    tokens = indexes.features.profiles.tokens
    matches.by_post[:] = 0
    for word in draft.words[: draft.count]:
        worth = draft.weights.values[word] * rarity(tokens, word)
        rare = _RARE / tokens.vocabulary.rows[word].posts
        for use in indexes.by_word[word]:
            matches.by_post[use.seq % _POSTS] += worth
            summed = load(_WROTE, 0) * worth + load(_WROTE_RARE, 0) * rare
            _add(matches, use, summed, load(_BEST_POST, 0) * matches.by_post[use.seq % _POSTS])
        targets = 0
        for link in indexes.led_to[word]:
            targets += link.user != 0
        summed = load(_LED_TO, 0) + load(_LED_TO_FEW, 0) / max(targets, 1)
        for link in indexes.led_to[word]:
            _add(matches, link, summed * worth + load(_LED_TO_RARE, 0) * rare, vectors.splat(0))


@inline
def _add(matches: Matches, interaction: Record, summed: Vector, highest: Vector) -> None:
    if interaction.user:
        age = recents.age(interaction.seq, matches.candidates.features.clock.seq)
        fading = 1 / (1 + load(FADE_RATES, 0) * age)
        row = matches.matched[include(matches.candidates, interaction.user)]
        store(row, 0, vectors.maximum(load(row, 0) + summed * fading, highest * fading))


@routine
def extend_shortlist(matches: Matches, preranker: PreRanker, count: int) -> int:
    """Add the best matches whom the pre-ranker passed over to its `count`; return the new count."""
    found, strengths, added = matches.candidates, matches.strengths, preranker.chosen[count:]
    for slot in range(found.count):
        strength = vectors.total(load(matches.matched[slot], 0))
        strengths[slot] = strength if strength and preranker.scores[slot] > NEVER else NEVER
    for slot in added[: selection.choose(strengths, found.count, MATCHES, added)]:
        if is_eligible(found, found.users[slot]):
            preranker.chosen[count] = slot
            count += 1
    return count


@routine
def clear(matches: Matches) -> None:
    """Call before the candidates are cleared. The draft stays."""
    for slot in range(matches.candidates.count):
        store(matches.matched[slot], 0, vectors.splat(0))
