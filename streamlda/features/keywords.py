"""The most telling words of each user's last few posts."""

import numpy as np

from streamlda.kernels import selection
from streamlda.kernels.jit.compiler import routine
from streamlda.kernels.jit.vectors import LANES
from streamlda.kernels.slabs import Slab
from streamlda.kernels.structs import Array, Scratch, Struct, zeros
from streamlda.store.tokens import Tokens
from streamlda.topics.profiles import rarity

KEYWORDS = 16
MOST_READ = 256  # tokens from the start of a post, which bounds the cost of a long one
_UNIT = 4  # weights are kept in quarters, to fit a byte
_OPENING = 4  # tokens; subjects come first, so a word gets a bonus that has halved by here
_UNSHARED = 0.5  # for a word in no other post, as it cannot yet match anyone
_REPEATED = 0.3  # of its weight is added for each further use of a word
_KEPT = 0.7  # of a weight outlasts a post, so that about three posts count


class _Weighing(Scratch):
    def __init__(self, words: Slab) -> None:
        self.place_of = words.column(self, "place_of", np.int16)
        self.words = zeros(1 + KEYWORDS + MOST_READ, np.int32)
        self.weights = zeros(1 + KEYWORDS + MOST_READ + LANES, np.float32)
        self.chosen = zeros(KEYWORDS + 1, np.int32)


class Keywords(Struct):
    def __init__(self, users: Slab, tokens: Tokens) -> None:
        self.tokens = tokens
        self.words = users.column(self, "words", np.int32, KEYWORDS)
        self.weights = users.column(self, "weights", np.uint8, KEYWORDS)
        self.weighing = _Weighing(tokens.vocabulary.slab)


@routine
def weigh(
    tokens: Tokens, post: Array, place_of: Array, words: Array, weights: Array, held: bool
) -> int:
    """List a post's distinct words and their weights, from place 1; return where they end.

    `held` says whether the post is among those counted. `place_of` must be zero for every word, and
    the caller zeroes it again.
    """
    count = 1
    for position, word in enumerate(post[:MOST_READ]):
        weight = _UNIT * rarity(tokens, word) * (1 + 1 / (1 + position / _OPENING))
        weight *= 1.0 if tokens.vocabulary.rows[word].posts > held else _UNSHARED
        if place_of[word]:
            weights[place_of[word]] += _REPEATED * weight
        else:
            place_of[word], words[count], weights[count] = count, word, weight
            count += 1
    weights[0] = selection.NEVER
    return count


@routine
def posted(keywords: Keywords, user: int, words: Array) -> None:
    work, own, weights = keywords.weighing, keywords.words[user], keywords.weights[user]
    count = weigh(keywords.tokens, words, work.place_of, work.words, work.weights, True)
    for place, word in enumerate(own):
        if work.place_of[word]:
            work.weights[work.place_of[word]] += _REPEATED * weights[place]
        elif word:
            work.words[count], work.weights[count] = word, _KEPT * weights[place]
            count += 1
    for word in work.words[:count]:
        work.place_of[word] = 0
    kept = selection.choose(work.weights, count, KEYWORDS, work.chosen)
    for place in range(KEYWORDS):
        own[place] = work.words[work.chosen[place]] if place < kept else 0
        weights[place] = min(work.weights[work.chosen[place]], 255) if place < kept else 0


@routine
def withdrew(keywords: Keywords, user: int) -> None:
    keywords.words[user] = keywords.weights[user] = 0
