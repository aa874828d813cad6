"""What was planted is found again, in a batch and on a stream."""

from functools import cache
from importlib.util import find_spec
from typing import get_args

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from streamlda import Engine
from streamlda.errors import InvalidSetting
from streamlda.settings import Model
from streamlda.simulations.stream import Simulation, simulate
from streamlda.topics import estimates, seeding

WORDS = [f"w{number}" for number in range(300)]
BASE = np.array([0.4, 0.25, 0.15, 0.12, 0.08])


def posts_of(phi, alphas, users, length, generator):
    for user in users:
        words = generator.choice(WORDS, length, p=generator.dirichlet(alphas) @ phi)
        yield {"type": "post", "author": user, "text": " ".join(words)}


def found_topics(engine):
    model, vocabulary = engine._state.model, engine._state.vocabulary
    phi = estimates.word_shares(model.tokens, model.priors)
    return phi[[vocabulary.find(word) for word in WORDS]].T


def matched(planted, found):
    """For each planted topic, the found one's number and their total variation."""
    gaps = np.abs(planted[:, None] - found).sum(axis=2) / 2
    rows, numbers = linear_sum_assignment(gaps)
    return numbers, gaps[rows, numbers]


@pytest.mark.parametrize("priors", ["ASO", "AS", "AA"])
def test_planted_topics_and_priors_are_recovered(priors):
    generator = np.random.default_rng(0)
    phi = generator.dirichlet(np.full(len(WORDS), 0.2), len(BASE))
    engine = Engine(model="LDA", topics=len(BASE), priors=priors)
    engine.learn_many(posts_of(phi, 1.5 * BASE, range(600), 100, generator))
    engine.converge(400)
    numbers, gaps = matched(phi, found_topics(engine))
    found = engine._state.model.priors
    assert gaps.max() < 0.12
    assert found.alpha == pytest.approx(1.5, rel=0.15)
    draws = []  # of the base measure, which the Bayesian forms sample
    for _ in range(20):
        engine._state.model.update_priors()
        draws.append(found.base[numbers])
    assert np.mean(draws, axis=0) == pytest.approx(BASE, abs=0.03)
    assert found.beta == pytest.approx(0.2, rel=0.25)


@pytest.mark.parametrize("priors", ["SS", "SA", "AS", "AA"])
def test_the_letters_say_which_prior_is_asymmetric_on_a_stream_too(priors):
    engine = Engine(topics=8, priors=priors)
    engine.learn_many(Simulation(events=2000, users=100, topics=4).stream())
    found = engine._state.model.priors
    assert (np.ptp(found.base[:8]) > 0, found.tilts.any()) == (priors[0] == "A", priors[1] == "A")
    assert found.alpha != engine.settings.alpha
    assert found.beta != engine.settings.beta


def test_topics_keep_their_numbers_and_follow_a_drift():
    """After the stream is seeded, each topic swaps a third of its words for new ones, twice."""
    generator = np.random.default_rng(0)

    def live_through(era, engine):
        phi = np.zeros((4, len(WORDS)))
        for topic in range(4):
            phi[topic, 75 * topic + 10 * era :][:30] = 1 / 30
        users = range(4000 * era, 4000 * era + 4000)
        engine.learn_many(posts_of(phi, np.full(4, 0.1), users, 36, generator))
        numbers, gaps = matched(phi, found_topics(engine))
        return numbers.tolist(), gaps.max()

    for seed in range(5):  # some starts merge two topics, as in any Gibbs sampler for LDA
        engine = Engine(topics=4, max_tokens=120_000, lists_per_event=0, seed=seed)
        first, gap = live_through(0, engine)
        if gap < 0.1:
            break
    assert engine._state.model.priors.pins.any() == bool(find_spec("gensim"))
    for era in 1, 2:
        numbers, gap = live_through(era, engine)
        assert (numbers, gap < 0.1) == (first, True)


@pytest.mark.parametrize("rescaled", [False, True])
@pytest.mark.parametrize("model", get_args(Model))
def test_each_model_has_the_parts_that_its_name_says(model, rescaled):
    engine = Engine(model=model, topics=4, rescaled=rescaled)
    engine.learn_many(Simulation(events=2000, users=100, topics=4).stream())
    engine._state.model.converge(10)
    priors, regression = engine._state.model.priors, engine._state.model.regression
    parts = {
        "I": priors.clique_strength > 0,
        "S": priors.pins.any(),
        "Lex": regression.tau_offsets.any(),
        "MED": regression.max_margin,
        "RTM": regression.relational,
    }
    named = {part for part in parts if part in model and (part != "S" or find_spec("gensim"))}
    assert {part for part in parts if parts[part]} == named
    ties = list(engine.ties())[:100]
    linked = np.mean([engine.affinity(tie.source, [tie.target]) for tie in ties])
    assert linked > np.mean([engine.affinity(tie.source, engine.users()) for tie in ties])


def test_found_seeds_are_of_one_planted_topic_each_and_repeat():
    pytest.importorskip("gensim")
    generator = np.random.default_rng(0)
    phi = np.kron(np.eye(4), np.r_[np.full(12, 1 / 12), np.zeros(63)])
    posts = list(posts_of(phi, np.full(4, 0.1), range(300), 40, generator))
    runs = []
    for _ in range(2):
        engine = Engine(topics=4, rescaled=False)
        engine.learn_many(posts)
        engine.converge(10)
        pins, vocabulary = engine._state.model.priors.pins, engine._state.vocabulary
        runs.append(pins[[vocabulary.find(word) for word in WORDS]].reshape(4, 75))
    assert np.array_equal(*runs)
    assert sorted(row[row > 0].tolist() for row in runs[0]) == [[n] * 3 for n in (1, 2, 3, 4)]


def test_given_seed_words_hold_their_topics_whenever_they_arrive():
    engine = Engine(topics=3, seed_words=[[], ["Comet"], ["flour", "面粉"]])
    engine.learn_many([{"type": "post", "author": "ann", "text": "other words"}])
    engine.learn_many([{"type": "post", "author": "bo", "text": "comet flour 面粉 " * 20}])
    counts, vocabulary = engine._state.tokens.counts, engine._state.vocabulary
    uses = [
        counts.by_word[vocabulary.find(word), :3].tolist() for word in ("comet", "flour", "面粉")
    ]
    assert uses == [[0, 20, 0], [0, 0, 20], [0, 0, 20]]


@pytest.mark.parametrize("groups", [[["two words"]], [["the"]], [["42"]], [["cat"], ["Cat"]]])
def test_a_seed_word_that_could_not_work_is_refused(groups):
    with pytest.raises(InvalidSetting, match=groups[-1][0]):
        Engine(seed_words=groups)


@pytest.mark.parametrize("shown", [0, 1, 10, 5000])
def test_telling_words_are_those_of_a_full_pass(shown):
    engine = Engine(topics=8)
    engine.learn_many(Simulation(events=3000, users=100, topics=6).stream())
    tokens = engine._state.tokens
    for topic in engine.topics(shown):
        words = np.flatnonzero(tokens.counts.by_word[:, topic.number])
        uses = tokens.counts.by_word[words, topic.number]
        lift = uses / tokens.vocabulary.rows["tokens"][words] / topic.share
        posts = (
            uses * tokens.vocabulary.rows["posts"][words] / tokens.vocabulary.rows["tokens"][words]
        )
        scores = dict(zip(words, posts * (np.log(lift) + 0.01), strict=True))
        chosen = [scores[tokens.vocabulary.find(word)] for word in topic.words]
        assert chosen == pytest.approx(sorted(scores.values(), reverse=True)[:shown])


def test_without_gensim_only_found_seeds_are_missing_and_it_is_said_once(monkeypatch, caplog):
    monkeypatch.setattr(seeding, "find_spec", lambda name: None)
    monkeypatch.setattr(seeding, "_has_word2vec", cache(seeding._has_word2vec.__wrapped__))
    engine = Engine(topics=4)
    engine.learn_many(simulate(2000, users=100, topics=4))
    for _ in range(2):
        engine.converge(sweeps=2)
    assert caplog.text.count("gensim is not installed") == 1
    assert not engine._state.model.priors.pins.any() and all(t.words for t in engine.topics())
