"""The topic shares of a text that is not held. Nothing is drawn, and no state changes.

Each token keeps a distribution over topics, and is updated as the sampler would draw it, but by
expectation: the CVB0 of Asuncion et al. (UAI 2009), with the topics held fixed.
"""

import numpy as np

from streamlda.kernels.jit import vectors
from streamlda.kernels.jit.compiler import kernel, routine
from streamlda.kernels.jit.vectors import LANES, load, store
from streamlda.kernels.structs import Array, Scratch, zeros
from streamlda.store.tokens import Tokens
from streamlda.text import vocabulary
from streamlda.text.vocabulary import Reading
from streamlda.topics.priors import Priors, post_discount

_PASSES = 5  # more move a short text's shares by under a hundredth
_MOST_READ = 512  # tokens, spread over a longer text, which bounds the time and the scratch


class Inference(Scratch):
    """Each thread needs its own. It reads the swept counts, so never use it beside a sweep."""

    def __init__(self, tokens: Tokens, priors: Priors) -> None:
        width = len(tokens.counts.totals)
        self.tokens = tokens
        self.priors = priors
        self.reading = Reading()
        self.beliefs = zeros((_MOST_READ, width), np.float32)  # each token's, over topics
        self.weights = zeros(width, np.float32)  # the prior, plus all beliefs
        self.factors = zeros(width, np.float32)  # 1 / (N_k + Vβ)
        self.shares = zeros(width, np.float32)  # the result, padded with zeros


@routine
def infer(inference: Inference, words: Array) -> None:
    """Set `shares` to the expected part of the words in each topic; all zero if there are none.

    As in a user's profile, the prior guides the words but is no part of the shares.
    """
    priors, counts, weights = inference.priors, inference.tokens.counts, inference.weights
    strength = priors.alpha * post_discount(priors, priors.alpha)
    word_priors = priors.beta * max(vocabulary.size(inference.tokens.vocabulary), 1)
    for start in range(0, len(weights), LANES):
        store(weights, start, load(priors.base, start) * strength)
        store(inference.factors, start, 1 / (load(counts.totals, start) + word_priors))
    read = min(len(words), _MOST_READ)
    for done in range(_PASSES):
        for token in range(read):
            _update(inference, inference.beliefs[token], words[token * len(words) // read], done)
    for start in range(0, len(weights), LANES):
        total = vectors.splat(0)
        for token in range(read):
            total += load(inference.beliefs[token], start)
        store(inference.shares, start, total / max(read, 1))


@routine
def _update(inference: Inference, belief: Array, word: int, passes_done: int) -> None:
    priors, weights, total = inference.priors, inference.weights, vectors.splat(0)
    by_word, pin = inference.tokens.counts.by_word[word], priors.pins[word]
    for start in range(0, len(weights), LANES):
        others = load(weights, start)
        if passes_done:
            others = vectors.maximum(others - load(belief, start), 0)
        odds = load(by_word, start) + priors.beta * (1 + priors.tilts[word])
        odds *= others * load(inference.factors, start)
        if pin:
            odds = vectors.equal(vectors.lane_numbers(start), pin - 1)
        store(weights, start, others)
        store(belief, start, odds)
        total += odds
    scale = np.float32(1) / vectors.total(total)
    for start in range(0, len(weights), LANES):
        store(belief, start, load(belief, start) * scale)
        store(weights, start, load(weights, start) + load(belief, start))


@kernel
def infer_text(inference: Inference, text: Array, author: int) -> int:
    """`infer` for segmented text. Return how many words were known; they are in `reading.words`.

    The author, who may be 0, only hints at the language.
    """
    count = vocabulary.look_up(inference.tokens.vocabulary, text, author, inference.reading)
    infer(inference, inference.reading.words[:count])
    return count
