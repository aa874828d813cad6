"""Corpora small enough to enumerate, and the papers' formulas written out again, plainly."""

import itertools

import numpy as np
from scipy.special import gammaln, logsumexp

from streamlda import Engine
from streamlda.kernels.jit.compiler import kernel
from streamlda.store.tokens import CHUNK
from streamlda.topics import gibbs


class Tiny:
    """An engine's topic model, with its tokens listed user by user. A bar parts two posts."""

    def __init__(self, texts, links=(), **settings):
        settings = {"topics": 2, "priors": "fixed", "alpha": 1.0, "beta": 0.4, **settings}
        self.engine = Engine(**settings)
        posts = [
            {"type": "post", "author": user, "text": text}
            for user, whole in texts.items()
            for text in whole.split("|")
        ]
        ties = [{"type": "link", "source": source, "target": target} for source, target in links]
        self.engine.learn_many(posts + ties)
        self.model = self.engine._state.model
        self.chunks = chunks = self.model.tokens.chunks
        rows = np.argsort(chunks["author"], kind="stable")
        places = [row * CHUNK + offset for row in rows for offset in range(chunks["size"][row])]
        self.places = np.array(places, np.int32)
        self.users = chunks["author"][self.places // CHUNK]
        self.posts = chunks["first"][self.places // CHUNK]
        self.words = chunks["words"][self.places // CHUNK, self.places % CHUNK]
        self.topic_count = settings["topics"]

    def exactly(self):
        self.model.sampler.track_count = self.model.sampler.refresh = 1
        self.model.sampler.most_pairs = 1000
        return self

    def topics(self):
        return self.chunks["topics"][self.places // CHUNK, self.places % CHUNK]

    def counts(self, topics, groups):
        """A row for each user row or word id in `groups`, and a column for each topic."""
        counts = np.zeros((groups.max() + 1, self.topic_count))
        np.add.at(counts, (groups, topics), 1)
        return counts

    def posterior(self, log_joint, free=None):
        """Over the assignments of the `free` tokens, the first varying slowest."""
        free = np.arange(len(self.places)) if free is None else free
        topics, logs = self.topics(), []
        for choice in itertools.product(range(self.topic_count), repeat=len(free)):
            topics[free] = choice
            logs.append(log_joint(topics))
        return np.exp(logs - logsumexp(logs))

    def frequencies(self, sweeps, free=None):
        """How often the engine's kernel visits each of those assignments."""
        watched = self.places if free is None else self.places[free]
        seen = np.zeros(self.topic_count ** len(watched))
        _tally(self.model.sampler, self.places, watched, sweeps, seen)
        return seen / sweeps

    def conditional(self, token, draws):
        """How often the kernel gives each topic to one token, with the others left as they are."""
        place, seen = self.places[token : token + 1], np.zeros(self.topic_count)
        _tally(self.model.sampler, place, place, draws, seen)
        return seen / draws

    def text_log_joint(self, topics):
        priors = self.model.priors
        by_user = self.counts(topics, self.users)
        by_topic = self.counts(topics, self.words)[np.unique(self.words)].T
        alphas = priors.alpha * priors.base[: self.topic_count].astype(float)
        return polya(by_user, alphas) + polya(by_topic, np.full(by_topic.shape[1], priors.beta))

    def link_log_likelihood(self, topics):
        settings, regression = self.engine.settings, self.model.regression
        by_user = self.counts(topics, self.users)
        shares = by_user / np.maximum(by_user.sum(axis=1, keepdims=True), 1)
        features = np.sqrt(shares) if settings.rescaled else shares
        pairs = regression.pairs[regression.pairs["source"] > 0]
        products = features[pairs["source"]] * features[pairs["target"]]
        values = regression.bias + products @ regression.eta[: self.topic_count] + pairs["lexical"]
        margins = np.where(pairs["tie"] > 0, values, -values)
        if "MED" in settings.model:
            return -2 * settings.link_weight * np.maximum(0, 1 - margins).sum()
        return -np.logaddexp(0, -margins).sum()


def polya(counts, priors):
    """Log probability of the rows' sequences, each from a multinomial with a Dirichlet prior.

    The last axis of `priors` is the outcomes; the result has its other axes.
    """
    priors = priors[..., None, :]
    whole = priors.sum(axis=-1)
    sizes = gammaln(whole) - gammaln(whole + counts.sum(axis=1))
    return sizes.sum(axis=-1) + (gammaln(counts + priors) - gammaln(priors)).sum(axis=(-1, -2))


def distance(one, other):
    """Total variation."""
    return np.abs(one - other).sum() / 2


@kernel
def _tally(sampler, places, watched, sweeps, seen):
    for _ in range(sweeps):
        gibbs.sample(sampler, places, len(places), False)
        state = 0
        for place in watched:
            topic = sampler.tokens.chunks[place // CHUNK].topics[place % CHUNK]
            state = state * sampler.tokens.counts.topics + topic
        seen[state] += 1
