"""What the current sample says: each topic's words, and each user's topics."""

import numpy as np

from streamlda.kernels.structs import Array
from streamlda.store.tokens import Tokens
from streamlda.topics.priors import Priors


def word_shares(tokens: Tokens, priors: Priors, words: Array | slice = slice(None)) -> Array:
    """φ, by word id and topic. Over all words, each column sums to one; unused ids have zeros."""
    used, topics = tokens.vocabulary.rows["tokens"] > 0, tokens.counts.topics
    prior = priors.beta * (1 + priors.tilts.astype(float)) * used
    weights = tokens.counts.by_word[words, :topics] + prior[words, None]
    return np.asarray(
        weights / ((tokens.counts.totals[:topics] + prior.sum()) if used.any() else 1)
    )


def topic_priors(tokens: Tokens, priors: Priors) -> Array:
    """α·π, by user row and topic."""
    counts, topics = tokens.counts, tokens.counts.topics
    weights = np.tile(priors.base[:topics].astype(float), (len(counts.by_user), 1))
    if priors.clique_strength:
        alone = counts.clique_of[:, None] == 0
        members = np.where(alone, counts.by_user, counts.by_clique[counts.clique_of])
        weights = members[:, :topics] + priors.clique_strength * weights
    return np.asarray(priors.alpha * weights / weights.sum(axis=1, keepdims=True))


def topic_shares(tokens: Tokens, priors: Priors) -> Array:
    """θ, by user row and topic."""
    weights = tokens.counts.by_user[:, : tokens.counts.topics] + topic_priors(tokens, priors)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
