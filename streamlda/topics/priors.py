"""The Dirichlet priors over topics and words, and their online optimisation (Wallach's ASO)."""

import math

import numpy as np

from streamlda.kernels.jit.compiler import inline, kernel
from streamlda.kernels.structs import Array, Struct, zeros
from streamlda.settings import Settings
from streamlda.store.tokens import Tokens

_ENOUGH_USERS = 100  # or two for each topic, to outweigh the starting values
_SERIES = 8  # terms, after which the approximation of ψ holds
_ALPHA_RANGE, _BETA_RANGE = (0.01, 1e4), (1e-4, 10)  # so that odd early text cannot strand them
_LEAST_SHARE = 0.1  # of an even share, so that a topic which has emptied can fill again


class Priors(Struct):
    def __init__(self, settings: Settings, tokens: Tokens) -> None:
        words = tokens.vocabulary.slab
        self.alpha = settings.alpha
        self.base = zeros(len(tokens.counts.totals), np.float32)  # m
        self.base[: settings.topics] = 1 / settings.topics
        with_cliques = bool({"I", "IS"} & set(settings.model.split("-")))
        self.clique_strength = settings.topics * settings.clique_alpha * with_cliques  # Kα′
        self.post_alpha = settings.post_alpha * settings.rescaled  # γ, or 0 if posts are pooled
        self.beta = settings.beta
        self.base_alpha = self.base_beta = 1.0  # prior counts of the two base measures
        # Word v's prior count is β·(1 + tilt). Tilts average zero, and are all zero if symmetric.
        self.is_tilted = settings.priors in ("SA", "AA")
        self.tilts = words.column(self, "tilts", np.float32)
        self.pins = words.column(self, "pins", np.int16)  # a seed word's topic, plus one


@inline
def post_discount(priors: Priors, elsewhere: float) -> float:
    """What a post makes of one count of its author's, who has this many outside it, α included."""
    return min(priors.post_alpha / elsewhere, 1.0) if priors.post_alpha else 1.0


def optimise(priors: Priors, tokens: Tokens, users: Array, words: Array) -> None:
    """One of Minka's fixed-point steps for αm and β, on samples of the users and words in use."""
    counts, topics = tokens.counts, tokens.counts.topics
    if len(users) < min(2 * topics, _ENOUGH_USERS) or not len(words):
        return
    weights = priors.alpha * priors.base[:topics].astype(float)
    used = _rises(counts.by_user[users, :topics], weights)
    weights *= used / _rises(tokens.lengths[users, None], np.array([priors.alpha]))
    priors.alpha = float(np.clip(weights.sum(), *_ALPHA_RANGE))
    base = np.maximum(weights / weights.sum(), _LEAST_SHARE / topics)
    priors.base[:topics] = base / base.sum()

    per_word = _rises(counts.by_word[words].reshape(-1, 1), np.array([priors.beta])) / len(words)
    whole = np.array([len(tokens.vocabulary.slab) * priors.beta])
    step = per_word / _rises(counts.totals[:, None], whole)
    priors.beta = float(np.clip(priors.beta * step[0], *_BETA_RANGE))


def _rises(counts: Array, priors: Array) -> Array:
    """For each column, the sum of ψ(count + prior) − ψ(prior)."""
    sums = np.zeros(len(priors))
    _add_rises(np.ascontiguousarray(counts), priors, sums)
    return sums


@kernel
def _add_rises(counts: Array, priors: Array, sums: Array) -> None:
    for row in range(len(counts)):
        for column in range(len(priors)):
            count, prior = counts[row, column], priors[column]
            for seated in range(min(count, _SERIES)):
                sums[column] += 1 / (prior + seated)
            if count > _SERIES:  # from here on, ψ(x) is log(x − ½) to three places
                sums[column] += math.log((prior + count - 0.5) / (prior + _SERIES - 0.5))
