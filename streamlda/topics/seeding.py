"""Seed words, each of which may take only its own topic: the user's, and the S of IS."""

import functools
import logging
from importlib.util import find_spec

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from streamlda.errors import InvalidSetting
from streamlda.kernels import table
from streamlda.kernels.jit.compiler import inline
from streamlda.kernels.structs import Array, Struct
from streamlda.settings import Settings
from streamlda.store.tokens import CHUNK, Tokens
from streamlda.text.languages import Languages
from streamlda.text.scanning import key_of
from streamlda.text.stop_words import STOP_WORDS
from streamlda.topics.priors import Priors

SEEDS = 3  # for each topic
_WORDS_PER_TOPIC = 12  # how many of the most frequent words are clustered
_LEAST_USES = 10  # a rarer word's vector is mostly noise
_AGREEMENT = 0.8  # of a word's uses, so that pinning it moves few tokens
_SENTENCE = 1000  # tokens

log = logging.getLogger(__name__)


class GivenSeeds(Struct):
    """The seed words of the settings, kept by hash since they may not have been seen yet."""

    def __init__(self, settings: Settings, languages: Languages) -> None:
        topics: dict[int, int] = {}
        for topic, group in enumerate(settings.seed_words):
            for word in group:
                if len(word.split()) != 1 or not key_of(word) or languages.always_drops(word):
                    raise InvalidSetting(
                        f"seed word {word!r} can never be met: it is a phrase, a number, "
                        "a lone letter or a stop word"
                    )
                if topics.setdefault(key_of(word), topic) != topic:
                    raise InvalidSetting(f"seed word {word!r} is given for two topics")
        self.keys = np.array(list(topics), np.int64)
        self.topics = np.array(list(topics.values()), np.int64)


@inline
def pin_given(given: GivenSeeds, tokens: Tokens, priors: Priors) -> None:
    for seed in range(len(given.keys)):
        word = table.find(tokens.vocabulary.table, given.keys[seed])
        if word > 0:
            priors.pins[word] = given.topics[seed] + 1


def find_seeds(tokens: Tokens, effort: int, seed: int) -> list[Array]:
    """A few word ids for each topic, or none if text is scarce. word2vec reads `effort` tokens."""
    uses, topics = tokens.vocabulary.rows["tokens"].copy(), tokens.counts.topics
    uses[[tokens.vocabulary.find(word) for word in STOP_WORDS]] = 0
    words = np.argsort(-uses, kind="stable")[: _WORDS_PER_TOPIC * topics]
    words = words[uses[words] >= _LEAST_USES]
    if topics == 1 or len(words) < SEEDS * topics or not _has_word2vec():
        return []
    return [cluster[:SEEDS] for cluster in _clusters(tokens, words, topics, effort, seed)]


def pin_found(groups: list[Array], tokens: Tokens, priors: Priors, gently: bool) -> None:
    """Give each group a topic of its own, moving as few tokens as can be.

    Gently, a word is pinned only if that topic already has nearly all of its uses.
    """
    priors.pins[:] = 0
    if not groups:
        return
    uses = [tokens.counts.by_word[group, : tokens.counts.topics] for group in groups]
    places, topics = linear_sum_assignment([each.sum(axis=0) for each in uses], maximize=True)
    for place, topic in zip(places, topics, strict=True):
        agrees = uses[place][:, topic] >= gently * _AGREEMENT * uses[place].sum(axis=1)
        priors.pins[groups[place][agrees]] = topic + 1


@functools.cache
def _has_word2vec() -> bool:
    if not (found := find_spec("gensim")):
        log.warning("Topics get no seed words from word2vec, as gensim is not installed here.")
    return bool(found)


def _clusters(tokens: Tokens, words: Array, count: int, effort: int, seed: int) -> list[Array]:
    """Each cluster's words, by falling probability of a transition to the cluster's others."""
    from gensim.models import Word2Vec  # both are slow to import
    from sklearn.cluster import KMeans

    sentences = _sentences(tokens, words, effort)
    epochs = min(max(effort // max(sum(map(len, sentences)), 1), 1), 20)
    uses = tokens.vocabulary.rows["tokens"][words]
    with threadpool_limits(1):  # with one worker, this makes the result repeatable
        model = Word2Vec(sg=1, vector_size=32, alpha=0.1, min_count=1, workers=1, seed=seed)
        model.build_vocab_from_freq(dict(enumerate(uses.tolist())))
        model.train(sentences, total_examples=len(sentences), epochs=epochs)
        order = [model.wv.key_to_index[place] for place in range(len(words))]
        directions = model.wv.get_normed_vectors()[order]
        labels = KMeans(count, n_init=1, random_state=seed).fit_predict(directions)
        # Negative sampling learns odds against the noise distribution, so multiply that back in.
        odds = model.wv.vectors[order] @ model.syn1neg[order].T
    transitions = softmax(odds + model.ns_exponent * np.log(uses), axis=1)
    np.fill_diagonal(transitions, 0)
    within = (transitions * (labels[:, None] == labels)).sum(axis=1)
    best = np.argsort(-within, kind="stable")
    return [words[best[labels[best] == label]] for label in range(count)]


def _sentences(tokens: Tokens, words: Array, most: int) -> list[list[int]]:
    """Runs of one author's tokens, as places in `words`, spread evenly over all that is held."""
    places = np.full(len(tokens.counts.by_word), -1)
    places[words] = np.arange(len(words))
    run = _SENTENCE // CHUNK
    stride = max(1, round(tokens.vocabulary.rows["tokens"][words].sum() / most))
    chunks = tokens.chunks[np.flatnonzero(np.arange(len(tokens.chunks)) // run % stride == 0)]
    chunks = chunks[np.argsort(chunks["author"], kind="stable")]
    text, authors = places[chunks["words"]].ravel(), np.repeat(chunks["author"], CHUNK)
    text, authors = text[text >= 0], authors[text >= 0]
    cuts = np.union1d(np.flatnonzero(np.diff(authors)) + 1, range(0, len(text), _SENTENCE))
    return [part.tolist() for part in np.split(text, cuts.astype(int)) if len(part)]
