"""Ranking for a post that has not been sent."""

import math
import random

import numpy as np
import pytest

from streamlda import Engine
from streamlda.errors import InvalidQuestion

TRADES = 150


def post(author, text, **more):
    return {"type": "post", "author": author, "text": text, **more}


def jargon(trade):
    return " ".join(f"{word}{trade}x" for word in ("tool", "part", "fault"))


def help_desk(questions, answered_by=lambda trade, rng: trade):
    """Each expert writes in their own jargon, and each question is put to one of them."""
    rng, events = random.Random(0), []
    for time in range(questions):
        expert, trade, asker = rng.randrange(TRADES), rng.randrange(TRADES), rng.randrange(300)
        target = f"expert{answered_by(trade, rng)}"
        events += [
            post(f"expert{expert}", f"today {jargon(expert)}", time=2 * time),
            post(f"asker{asker}", f"please mend {jargon(trade)}", time=2 * time + 1),
            {"type": "link", "source": f"asker{asker}", "target": target, "time": 2 * time + 1},
        ]
    return events


@pytest.fixture(scope="module")
def trained():
    engine = Engine(topics=8)
    engine.learn_many(help_desk(3000))
    return engine


@pytest.fixture
def engine(trained):
    return Engine.restore(trained.snapshot())


def leading(engine, user, trade, **keywords):
    return engine.suggest(user, k=1, text=f"broken {jargon(trade)}", linked=True, **keywords)[0]


@pytest.mark.parametrize("user", ["asker1", "never seen"])
@pytest.mark.parametrize("horizon", ["next", "long"])
def test_a_draft_finds_its_expert(engine, user, horizon):
    found = [leading(engine, user, trade, horizon=horizon).target for trade in range(TRADES)]
    assert sum(target == f"expert{trade}" for trade, target in enumerate(found)) > 0.8 * TRADES


def test_how_much_words_count_is_learned_from_the_links_that_posts_carry(engine):
    unrelated = Engine(topics=8)
    unrelated.learn_many(help_desk(3000, answered_by=lambda trade, rng: rng.randrange(TRADES)))

    def mean_score(model):
        asked = [([f"expert{trade}"], jargon(trade)) for trade in range(TRADES)]
        return np.mean([model.score("asker1", to, text=text, linked=True) for to, text in asked])

    assert mean_score(engine) > 0.5
    assert mean_score(unrelated) < 0.1


def test_a_draft_leaves_no_trace(engine):
    before, plain = {k: v.tobytes() for k, v in engine.snapshot().items()}, engine.suggest("asker1")
    assert engine.suggest("asker1", text=f"unheardof {jargon(3)}") != plain
    assert engine.suggest("asker1") == plain
    assert all(v.tobytes() == before[k] for k, v in engine.snapshot().items())


@pytest.mark.parametrize("text", ["", "  ", "unheardof", "the of", "\ud800"])
def test_a_draft_with_no_known_word_changes_nothing(engine, text):
    assert engine.suggest("asker1", text=text) == engine.suggest("asker1")


def test_every_question_agrees_on_a_draft(engine):
    asking = {"text": jargon(5), "linked": True}
    targets, scores = zip(*engine.suggest("asker2", k=100, **asking), strict=True)
    assert list(scores) == sorted(scores, reverse=True)
    assert engine.score("asker2", targets, **asking) == pytest.approx(scores, rel=1e-4)
    assert engine.score("asker2", engine.users(), **asking).sum() <= 1
    assert engine.ranks("asker2", "expert5", **asking)["streamlda"] == 1
    why = engine.explain("asker2", "expert5", **asking)
    assert why.baseline * math.exp(sum(why.contributions.values())) == pytest.approx(
        scores[0], 1e-3
    )
    assert max(why.contributions, key=why.contributions.get) == "text"
    assert set(why.words) == set(jargon(5).split())


@pytest.mark.parametrize(
    "refusal",
    [
        {"type": "block", "source": "expert5", "target": "asker2"},
        {"type": "dismiss", "source": "asker2", "target": "expert5"},
        {"type": "account", "user": "expert5", "discoverable": False},
        {"type": "forget", "user": "expert5"},
    ],
)
def test_a_draft_does_not_find_who_said_no(engine, refusal):
    assert leading(engine, "asker2", 5).target == "expert5"
    engine.learn_one(refusal)
    assert "expert5" not in dict(engine.suggest("asker2", k=500, text=jargon(5), linked=True))


def test_rules_hold_for_a_draft(engine):
    assert leading(engine, "asker2", 5, exclude=["expert5"]).target != "expert5"


def test_without_text_a_draft_is_not_read(trained):
    engine = Engine.restore(trained.snapshot(), without=["text"])
    assert engine.suggest("asker1", text=jargon(5)) == engine.suggest("asker1")


@pytest.mark.parametrize("text", [7, ["words"], b"bytes", "x" * 2_000_000], ids=type)
def test_a_bad_draft_is_refused(engine, text):
    with pytest.raises(InvalidQuestion, match="`text`"):
        engine.suggest("asker1", text=text)
