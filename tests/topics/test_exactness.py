"""The engine's own kernel against posteriors and conditionals worked out by enumeration."""

import itertools

import numpy as np
import pytest
from scipy.special import logsumexp
from topics.tiny_corpus import Tiny, distance, polya

from streamlda.topics import hierarchy

TEXTS = {"ann": "cat cat dog", "bo": "dog eel", "cy": "eel cat"}
NOISE = 0.01  # in total variation; sampling noise alone is about half of this


def linked(texts=TEXTS, **settings):
    """One link, and one negative pair, under weights that move the posterior a long way."""
    tiny = Tiny(texts, [("ann", "bo")], link_weight=0.7, **settings)
    regression = tiny.model.regression
    regression.eta[:2], regression.bias = (3.0, -1.5), -0.4 * tiny.engine.settings.rescaled
    held = np.flatnonzero(regression.pairs["source"])
    regression.pairs["lexical"][held] = 0.3, -0.2
    assert sorted(regression.pairs["tie"][held] > 0) == [False, True]
    return tiny


def whole_posterior(tiny, free=None):
    return tiny.posterior(lambda z: tiny.text_log_joint(z) + tiny.link_log_likelihood(z), free)


@pytest.mark.parametrize("rescaled", [False, True])
@pytest.mark.parametrize("model", ["RTM", "MED-RTM"])
def test_link_factor_gives_the_exact_posterior(model, rescaled):
    tiny = linked(model=model, rescaled=rescaled).exactly()
    assert distance(tiny.frequencies(800_000), whole_posterior(tiny)) < NOISE


def test_links_do_not_reach_the_sampler_of_plain_lda():
    tiny = linked(model="LDA").exactly()
    assert distance(tiny.frequencies(800_000), tiny.posterior(tiny.text_log_joint)) < NOISE


@pytest.mark.parametrize("mistake", ["c doubled", "negative as positive", "β off by half"])
def test_a_wrong_term_in_the_sampler_is_caught(mistake):
    tiny = linked(model="MED-RTM").exactly()
    posterior = whole_posterior(tiny)
    if mistake == "c doubled":
        tiny.model.regression.link_weight *= 2
    elif mistake == "negative as positive":
        tiny.model.regression.pairs["tie"] = 1
    else:
        tiny.model.priors.beta *= 1.5
    assert distance(tiny.frequencies(200_000), posterior) > 3 * NOISE


@pytest.mark.parametrize(
    ("model", "value", "tolerance"),
    [("LDA", 0, 0.02), ("RTM", 0, 0.03), ("MED-RTM", 0, 0.03), ("MED-RTM", 1, 0.08)],
)
def test_fast_path_stays_near_the_exact_posterior(model, value, tolerance):
    """Eight tracks and frozen factors, as by default. All but six tokens are seed words.

    The link's R is about `value`. At 1, the hinge's corner, a frozen factor is at its worst.
    """
    free = {"ann": ["cat", "dog"], "bo": ["dog", "cat"], "cy": ["cat", "eel"]}
    shuffled = np.random.default_rng(0).permutation
    texts = {
        user: " ".join(shuffled(["left", "right"] * 9 + free.get(user, [])))
        for user in [*free, *range(10)]
    }
    tiny = linked(texts, model=model, seed_words=[["left"], ["right"]])
    tiny.model.regression.eta[:2], tiny.model.regression.bias = (7.0, -7.0), value - 0.3
    free = np.flatnonzero(tiny.model.priors.pins[tiny.words] == 0)
    plain = tiny.posterior(tiny.text_log_joint, free)
    exact = plain if model == "LDA" else whole_posterior(tiny, free)
    assert model == "LDA" or distance(plain, exact) > tolerance
    assert distance(tiny.frequencies(100_000, free), exact) < tolerance


@pytest.mark.parametrize("topics", [3, 37])
@pytest.mark.parametrize("model", ["I-LDA", "Lex-IS-MED-RTM"])
def test_each_conditional_under_the_clique_prior(model, topics):
    """Ann and Bo form a clique. Cy only links to it, so is a clique of one."""
    links = [("ann", "bo"), ("bo", "ann"), ("cy", "ann")]
    texts = {**TEXTS, "di": "fox"}
    tiny = Tiny(texts, links, model=model, topics=topics, alpha=4.0, clique_alpha=0.5 / topics)
    tiny.exactly()
    base = np.random.default_rng(0).dirichlet(np.full(topics, 2.0))
    tiny.model.priors.base[:topics] = base
    together = [tiny.engine._state.users.find(user) for user in ("ann", "bo")]
    places = tiny.places
    for token, (user, word) in enumerate(zip(tiny.users, tiny.words, strict=True)):
        now, others = tiny.topics(), np.arange(len(places)) != token

        def count(chosen, now=now, others=others):
            return np.bincount(now[chosen & others], minlength=topics)

        clique = count(np.isin(tiny.users, together if user in together else [user]))
        pi = (clique + 0.5 * base) / (clique.sum() + 0.5)
        expected = (count(tiny.words == word) + 0.4) / (count(others) + 4 * 0.4)
        expected *= count(tiny.users == user) + 4.0 * pi
        for topic in range(topics if "RTM" in model else 0):
            now[token] = topic
            expected[topic] *= np.exp(tiny.link_log_likelihood(now))
        seen = tiny.conditional(token, 200_000)
        assert distance(seen, expected / expected.sum()) < NOISE


@pytest.mark.parametrize("topics", [128, 129, 300, 512])
def test_a_draw_among_many_topics(topics):
    """The search for the drawn topic goes by leaps, and the last leap may be a short one."""
    tiny = Tiny({"ann": "cat"}, model="LDA", rescaled=False, topics=topics).exactly()
    base = np.random.default_rng(0).dirichlet(np.ones(topics))
    tiny.model.priors.base[:topics] = base
    seen = tiny.conditional(0, 2_000_000)
    assert distance(seen, base) < NOISE
    assert seen[base > 1e-5].all()


def under_posts(tiny, topics, token, gamma):
    """One token's conditional: its post's counts, under its author's, under their clique's."""
    others = np.arange(len(topics)) != token

    def count(chosen):
        return np.bincount(topics[chosen & others], minlength=tiny.topic_count)

    post = count(tiny.posts == tiny.posts[token])
    user = count(tiny.users == tiny.users[token])
    cliques = tiny.model.tokens.counts.clique_of[tiny.users]
    clique = count(cliques == cliques[token]) if cliques[token] else user
    elsewhere = user - post + (clique + 0.5 / tiny.topic_count) / (clique.sum() + 0.5)
    odds = (count(tiny.words == tiny.words[token]) + 0.4) / (count(others) + 3 * 0.4)
    odds *= post + elsewhere * min(gamma / elsewhere.sum(), 1)
    return odds / odds.sum()


def with_posts(texts, topics=2, **settings):
    links = [("ann", "bo"), ("bo", "ann")]
    settings = {"model": "I-LDA", "clique_alpha": 0.5 / topics, "post_alpha": 1.5, **settings}
    return Tiny(texts, links, topics=topics, **settings)


def stationary(tiny, gamma):
    """Of a sweep, over every assignment. As with cliques, there is no joint formula to compare."""
    states = np.array(list(itertools.product(range(2), repeat=len(tiny.places))))
    sweep = np.eye(len(states))
    for token in range(len(tiny.places)):
        move, bit = np.zeros_like(sweep), len(states) >> token + 1
        for number, topics in enumerate(states):
            move[number, [number & ~bit, number | bit]] = under_posts(tiny, topics, token, gamma)
        sweep = sweep @ move
    return np.linalg.matrix_power(sweep, 4096)[0]


def test_the_post_level_gives_the_enumerated_distribution():
    tiny = with_posts({"ann": "cat dog|cat eel|dog", "bo": "eel cat"}).exactly()
    seen = tiny.frequencies(800_000)
    assert distance(seen, stationary(tiny, 1.5)) < NOISE
    assert distance(seen, stationary(tiny, 0.75)) > 3 * NOISE


def test_the_fast_path_keeps_count_from_post_to_post():
    """Eight tracks and frozen factors, as by default. All but six tokens are seed words."""
    fixed = "|".join(["left right " * 5] * 2)
    texts = {"ann": "cat left dog|left right left left|right cat|eel left dog right cat"}
    texts |= dict.fromkeys(range(10), fixed)
    tiny = with_posts(texts, seed_words=[["left"], ["right"]])
    free = np.flatnonzero(tiny.model.priors.pins[tiny.words] == 0)
    fast = tiny.frequencies(200_000, free)
    assert distance(fast, tiny.exactly().frequencies(200_000, free)) < 0.03
    tiny.model.priors.post_alpha = 0.0
    assert distance(fast, tiny.frequencies(50_000, free)) > 0.1


def test_the_literal_form_pools_a_users_posts():
    tiny = Tiny(
        {"ann": "cat dog|cat eel|dog", "bo": "eel"}, rescaled=False, model="LDA", post_alpha=0.5
    )
    seen = tiny.exactly().frequencies(800_000)
    assert distance(seen, tiny.posterior(tiny.text_log_joint)) < NOISE


@pytest.mark.parametrize("topics", [3, 37])
def test_each_conditional_in_posts_of_several_chunks(topics):
    texts = {"ann": f"{'cat dog ' * 4}|{'dog eel cat ' * 6}|eel", "bo": "eel cat", "cy": "dog|cat"}
    tiny = with_posts(texts, topics).exactly()
    for token in range(len(tiny.places)):
        expected = under_posts(tiny, tiny.topics(), token, 1.5)
        assert distance(tiny.conditional(token, 200_000), expected) < NOISE


def hierarchical_posterior(tiny, form):
    """With concentrations and base measures integrated out, over many draws from their priors."""
    generator = np.random.default_rng(0)

    def prior_counts(size, letter):
        whole = generator.exponential(hierarchy.PRIOR_MEAN * size, (40_000, 1))
        each = generator.exponential(hierarchy.PRIOR_MEAN, (40_000, 1))
        base = generator.gamma(each, size=(40_000, size)) + 1e-200
        return whole * (
            base / base.sum(axis=1, keepdims=True) if letter == "A" else [1 / size] * size
        )

    words = np.unique(tiny.words)
    alphas, betas = prior_counts(2, form[0]), prior_counts(len(words), form[1])
    return tiny.posterior(
        lambda topics: (
            logsumexp(polya(tiny.counts(topics, tiny.users)[1:], alphas))
            + logsumexp(polya(tiny.counts(topics, tiny.words)[words].T, betas))
        )
    )


def hierarchical_gap(form):
    tiny = Tiny({"ann": "cat cat cat", "bo": "cat dog"}, model="LDA", priors=form).exactly()
    seen = np.zeros(2**5)
    for _ in range(40_000):
        tiny.model.update_priors()
        seen += tiny.frequencies(20)
    return distance(seen / seen.sum(), hierarchical_posterior(tiny, form))


@pytest.mark.parametrize("form", ["SS", "SA", "AS", "AA"])
def test_hierarchical_priors_give_the_exact_posterior(form, monkeypatch):
    monkeypatch.setattr(hierarchy, "PRIOR_MEAN", 1.0)  # lets five tokens move the priors
    assert hierarchical_gap(form) < 0.03


def test_a_wrong_table_count_is_caught(monkeypatch):
    seat = hierarchy._seat
    monkeypatch.setattr(hierarchy, "PRIOR_MEAN", 1.0)
    monkeypatch.setattr(hierarchy, "_seat", lambda counts, *rest: seat(counts.clip(0, 1), *rest))
    assert hierarchical_gap("AS") > 0.1
