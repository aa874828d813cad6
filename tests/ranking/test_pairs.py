"""Scores that compare across sources, freezing, calibration, and data given by period."""

import random
from itertools import product

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from streamlda import Engine
from streamlda.errors import InvalidQuestion
from streamlda.kernels.jit.compiler import kernel
from streamlda.ranking import calibration
from streamlda.simulations.stream import simulate

STREAM = list(simulate(14_000, users=300, seed=5))
YEAR = 365 * 86_400


def link(source, target, **more):
    return {"type": "link", "source": source, "target": target, **more}


@pytest.fixture(scope="module")
def trained():
    engine = Engine(topics=10)
    engine.learn_many(STREAM[:10_000])
    return engine


@pytest.fixture
def engine(trained):
    return Engine.restore(trained.snapshot())


def test_all_pairs_share_one_chance(engine):
    everyone = [*engine.users(), "never seen"]
    sources, targets = zip(*product(everyone, [*engine.users(), "nor this"]), strict=True)
    scores = engine.score_pairs(sources, targets)
    assert 0.5 < scores.sum() <= 1.001
    assert list(scores == 0) == [a == b for a, b in zip(sources, targets, strict=True)]
    some = np.random.default_rng(0).choice(len(scores), 20)
    alone = [engine.score_pairs([sources[place]], [targets[place]])[0] for place in some]
    assert alone == list(scores[some])


def test_pairs_allow_for_who_is_active():
    """Everyone has one partner, so only activity tells the next pair from an old one."""
    rng, engine, active, events = random.Random(0), Engine(), list(range(5)), []
    for time in range(20_000):
        if time % 200 == 0:
            active[rng.randrange(5)] = rng.randrange(200)
        user = rng.choice(active)
        events.append(link(f"s{user}", f"t{user}", time=time))
    engine.learn_many(events)
    users = [user for user in range(200) if f"s{user}" in engine]
    scores = engine.score_pairs([f"s{u}" for u in users], [f"t{u}" for u in users])
    assert sum(score for user, score in zip(users, scores, strict=True) if user in active) > 0.5


def test_those_off_the_shortlist_are_told_apart():
    """Half the users draw nine links in ten, and are far too many for a shortlist."""
    rng, engine = random.Random(0), Engine()
    liked, others = ([f"{name}{number}" for number in range(1000)] for name in ("liked", "other"))
    engine.learn_many(
        link(rng.choice(others), rng.choice(liked if rng.random() < 0.9 else others), time=time)
        for time in range(30_000)
    )
    theirs, rest = (engine.score_pairs(["other0"] * 1000, each).sum() for each in (liked, others))
    assert 9 / 3 < theirs / rest < 9 * 3


def test_a_blocked_pair_has_no_chance(engine):
    one, other = engine.users()[:2]
    engine.learn_one({"type": "block", "source": one, "target": other})
    assert not engine.score_pairs([one, other], [other, one]).any()


def test_pairs_must_match_up(engine):
    assert len(engine.score_pairs([], [])) == 0
    with pytest.raises(InvalidQuestion, match="2 sources but 1 targets"):
        engine.score_pairs(["a", "b"], ["c"])
    with pytest.raises(TypeError, match="several ids"):
        engine.score_pairs("ab", "cd")


def learned(engine):
    models = "network.", "trainer.", "draft_", "next_actor.", "tail.", "post_outcomes.signs"
    return {k: v.tobytes() for k, v in engine.snapshot().items() if k.startswith(models)}


def test_a_frozen_ranker_keeps_its_weights_and_follows_the_stream(engine):
    engine.freeze()
    engine = Engine.restore(engine.snapshot())
    weights, listed = learned(engine), engine.suggest("user1")
    assert engine.settings.freeze
    assert engine.learn_many(STREAM[10_000:12_000])
    assert learned(engine) == weights
    assert engine.suggest("user1") != listed
    engine.unfreeze()
    engine.learn_many(STREAM[12_000:])
    changed = {name for name, value in learned(engine).items() if value != weights[name]}
    assert changed > {
        "network.weights",
        "next_actor.weights",
        "tail.weights",
        "post_outcomes.signs",
    }


@kernel
def _calibrated(tallies, chances, outcomes, curve, asked, answers):
    for number, outcome in enumerate(outcomes):
        calibration.learn(tallies[0], chances[number], 0.0, outcome)
    calibration.fit(tallies, 0.0)
    calibration.set_curve(tallies[0], chances[0, :0], 0.0, 0, curve)
    for place, chance in enumerate(asked):
        answers[place] = calibration.apply(curve, chance)


@pytest.mark.parametrize(
    "truth", [lambda p: p, lambda p: p / (1 + 2 * p), lambda p: p / 3, lambda p: p**0.5 / 2]
)
def test_calibration_finds_how_often_a_score_comes_true(truth):
    rng, asked = np.random.default_rng(0), np.geomspace(0.05, 0.9, 30)
    said = 2 ** rng.uniform(-6, 0, 60_000).astype(np.float32)
    outcomes = calibration.FIRST * (rng.random(len(said)) < truth(said))
    tallies, answers = np.zeros((1, calibration.TALLIES), np.float32), np.zeros(len(asked))
    chances = np.repeat(said[:, None], 3, axis=1)
    _calibrated(tallies, chances, outcomes, np.zeros(16, np.float32), asked, answers)
    assert answers == pytest.approx(truth(asked), rel=0.2)
    assert (np.diff(answers) > 0).all()


@pytest.mark.parametrize(
    "order", [sorted, lambda pairs: random.Random(0).sample(pairs, len(pairs))]
)
def test_pairs_given_once_a_year_are_expected_again(order):
    """Each year a tenth of the members are replaced, and the rest keep most of their partners."""
    rng, engine, members, pairs = random.Random(0), Engine(), list(range(100)), set()
    for year in range(9):
        for place in rng.sample(range(100), 10):
            members[place] = max(members) + 1
        before = pairs
        pairs = {p for p in sorted(before) if set(p) <= set(members) and rng.random() < 0.8}
        while len(pairs) < 1000:
            pairs.add(tuple(rng.sample(members, 2)))
        if year < 8:
            engine.learn_many([link(*pair, time=year * YEAR) for pair in order(sorted(pairs))])
    asked = sorted(pairs & before) + [(s, rng.randrange(180)) for s, _ in sorted(pairs & before)]
    scores = [engine.score(source, [target], linked=True)[0] for source, target in asked]
    assert roc_auc_score([pair in pairs for pair in asked], scores) > 0.9


def test_one_message_to_very_many_is_no_period(engine):
    now = engine.stats().time
    engine.learn_many([link("user1", f"reader{n}", time=now + 7200) for n in range(300)])
    engine.learn_one(link("user2", "user3", time=now + 14_400))
    assert engine.suggest("user2") != engine.suggest("user2", horizon="long")
