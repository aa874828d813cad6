"""The words that set one user, or two together, apart from everyone else."""

from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.special import gammainc

from streamlda.kernels.structs import Array
from streamlda.store.tokens import CHUNK, Tokens

_CHUNKS = 512  # of a user's latest text are read, which bounds the cost of a prolific one
_UNSEEN = 10_000  # tokens; in a small corpus, a word that nobody else uses is still taken as rare
_ONE_POST = 0.25  # for a word in no other post, which is as likely a slip as a subject
# A shared word must be this unlikely by chance, for each of the two. With many words to choose
# from some are bound to be, so it must also be as unlikely as the luckiest few of them.
_CHANCE, _LUCKIEST = 0.01, 3


class _Usage(NamedTuple):
    words: Array  # in order of id
    tokens: Array  # of each
    uses: Array  # as `tokens`, but repeats within a post count for less, as they come in bursts


def own_words(tokens: Tokens, user: int, most: int) -> list[str]:
    """Best first, by the log odds against everyone else over their deviation (Monroe et al.)."""
    words, own, uses = _usage(tokens, user)
    expected = own.sum() * _rates_elsewhere(tokens, words, own, own.sum())
    scores = np.log((uses + 1) / (expected + 1)) * np.sqrt(uses + 1)
    scores[tokens.vocabulary.rows["posts"][words] == 1] *= _ONE_POST
    return _spelt(tokens, words[np.argsort(-scores, kind="stable")[:most]])


def shared_words(tokens: Tokens, one: int, other: int, most: int) -> list[str]:
    """Those that each uses far more than chance would have it; the surest first."""
    pair = _usage(tokens, one), _usage(tokens, other)
    words, *places = np.intersect1d(pair[0].words, pair[1].words, True, return_indices=True)
    sides = list(zip(pair, places, strict=True))[: 1 + (one != other)]
    own = sum(usage.tokens[at] for usage, at in sides)
    rates = _rates_elsewhere(tokens, words, own, sum(usage.tokens.sum() for usage, _ in sides))
    # The upper tail of a Poisson count, for whichever of the two it is less remarkable.
    chances = np.max([gammainc(u.uses[at], u.tokens.sum() * rates) for u, at in sides], axis=0)
    best = np.argsort(chances, kind="stable")[:most]
    limit = min(_CHANCE, _LUCKIEST / max(*(len(usage.words) for usage in pair), 1))
    return _spelt(tokens, words[best[chances[best] < limit]])


def draft_words(tokens: Tokens, draft: Array, user: int, most: int) -> list[str]:
    """Those of a draft's words that the user uses far more than chance would have it."""
    usage = _usage(tokens, user)
    words, _, at = np.intersect1d(draft, usage.words, return_indices=True)
    rates = _rates_elsewhere(tokens, words, usage.tokens[at], usage.tokens.sum())
    chances = gammainc(usage.uses[at], usage.tokens.sum() * rates)
    best = np.argsort(chances, kind="stable")[:most]
    return _spelt(tokens, words[best[chances[best] < _CHANCE]])


def _usage(tokens: Tokens, user: int) -> _Usage:
    chunks = tokens.chunks[list(islice(tokens.by_author.walk(user), _CHUNKS))]
    words = chunks["words"][np.arange(CHUNK) < chunks["size"][:, None]].astype(np.int64)
    posts = np.repeat(chunks["first"], chunks["size"])
    in_posts, repeats = np.unique(words << 32 | posts, return_counts=True)
    words, places = np.unique(in_posts >> 32, return_inverse=True)
    return _Usage(words, np.bincount(places, repeats), np.bincount(places, np.sqrt(repeats)))


def _rates_elsewhere(tokens: Tokens, words: Array, own: Array | int, all_own: int) -> Array:
    others = tokens.total - all_own
    seen = tokens.vocabulary.rows["tokens"][words] - own
    return np.asarray(seen / max(others, 1) + 1 / (others + _UNSEEN))


def _spelt(tokens: Tokens, words: Array) -> list[str]:
    return list(map(tokens.vocabulary.spelling, words.tolist()))
