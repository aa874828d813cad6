"""Matrices, top words and users, unseen text, communities, frames, and words given as reasons."""

import pickle
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from engine.acts import account, block, delete, differences, forget, learned, link, post, saved
from manual import blocks

from streamlda import Engine, InvalidQuestion
from streamlda.simulations.stream import simulate

SKY, FOOD = ["comet", "orbit", "saturn"], ["flour", "oven", "yeast"]
DAY = 86_400


@pytest.fixture
def engine():
    """Two camps of five, with one tie between. Sky is written on day 1, and food on day 3."""
    events = []
    for camp, words, day in ("s", SKY, 1), ("f", FOOD, 3):
        for n in range(5):
            text = " ".join([words[0]] * 3 + [words[1]] * 2 + [words[2]]) + " "
            events += [post(f"{camp}{n}", text * (n + 1), f"{camp}{n}", time=day * DAY + n)]
            events += [link(f"{camp}{n}", f"{camp}{m}") for m in range(n)]
    return learned(*events, link("s0", "f0", "bridge"), topics=2, seed_words=[SKY, FOOD])


def test_the_matrices_hold_the_counts_and_their_shares(engine):
    counts = engine.topic_word_matrix(counts=True).to_frame()
    assert counts[SKY + FOOD].values.tolist() == [[45, 30, 15, 0, 0, 0], [0, 0, 0, 45, 30, 15]]
    shares = engine.topic_word_matrix()
    assert shares.values == pytest.approx(counts.values / 90, abs=0.02)
    assert shares.values.sum(axis=1) == pytest.approx(1)
    few = engine.topic_word_matrix(2)
    assert (few.columns, few.values.tolist()) == (["comet", "flour"], shares.values[:, :2].tolist())
    assert engine.user_topic_matrix(counts=True).to_frame().loc["f2"].tolist() == [0, 18]
    assert engine.user_topic_matrix().to_frame().loc["s1"].tolist() == [1, 0]


def test_relevance_trades_probability_for_lift():
    engine = learned(post("ann", "comet " * 5 + "rare"), topics=2, seed_words=[["rare"]])
    tokens = engine._state.tokens
    tokens.counts.by_word[tokens.vocabulary.find("comet"), :2] = 3, 2
    tokens.counts.totals[:2] = 4, 2
    assert [(each.topic, each.word) for each in engine.top_words(1)] == [(0, "comet"), (1, "comet")]
    first = engine.top_words(1, relevance=0)[0]
    assert first.word == "rare"
    assert (first.probability, first.lift) == pytest.approx((0.25, 1.5), 0.02)


def test_top_users_are_of_the_topic_and_have_written_most(engine):
    assert [(each.user, each.tokens) for each in engine.top_users(1, 2)] == [("f4", 30), ("f3", 24)]
    assert [each.share for each in engine.top_users(0, 99)] == [1] * 5


def test_shares_over_time_follow_the_posts_that_are_held(engine):
    engine.learn_many([post("new", "comet " * 10, time=3 * DAY), post("new", "undated")])
    found = engine.topics_over_time()
    assert found.rows == [datetime(1970, 1, day, tzinfo=UTC) for day in (2, 4)]
    assert found.values.tolist() == [[1, 0], [0.1, 0.9]]
    engine.learn_many([delete("f4"), post("far", "comet", time=1e11)])
    weekly = engine.topics_over_time(timedelta(weeks=1), counts=True)
    assert weekly.values.tolist() == [[100, 60], [1, 0]]


def test_unseen_text_gets_its_topics_and_changes_nothing():
    rng = random.Random(0)
    texts = [" ".join(rng.choices((SKY, FOOD)[n % 2], k=12)) + " water" for n in range(200)]
    engine = learned(*map(post, range(200), texts), topics=2, seed_words=[["comet"], ["flour"]])
    before = saved(engine)
    asked = ["Saturn's orbit", "oven, yeast", "orbit oven", "never seen", "", "yeast " * 5000]
    expected = [[1, 0], [0, 1], [0.5, 0.5], [0, 0], [0, 0], [0, 1]]
    found = engine.transform(asked)
    assert found == pytest.approx(np.array(expected), abs=0.08)
    # A word of both topics goes with the rest of its text.
    alone, beside = engine.transform(["water", "water" + " comet" * 9])[:, 1]
    assert 0.2 < alone < 0.8 and 10 * beside < alone / 2
    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(each, found) for each in pool.map(engine.transform, [asked] * 8))
    assert not differences(before, saved(engine))


def test_embeddings_and_communities_find_the_camps(engine):
    found = engine.communities()
    assert sorted(map(sorted, found)) == [[f"{camp}{n}" for n in range(5)] for camp in "fs"]
    assert {members[0] for members in found} == {"s0", "f0"}
    assert list(map(sorted, engine.communities(kind="bridge"))) == [["f0", "s0"]]
    for part, width in ("graph", 32), ("topics", 2), ("both", 34):
        vectors = engine.embeddings(part).to_frame()
        cosines = vectors @ vectors.loc["s3"]
        assert vectors.shape == (10, width) and cosines["s3"] == pytest.approx(1)
        assert cosines["s2"] > cosines["f2"] + 0.3


@pytest.mark.parametrize("wish", [forget("s4"), account("s4", discoverable=False)])
def test_no_result_has_someone_who_said_no(engine, wish):
    engine.learn_one(wish)
    for named in (
        engine.user_topic_matrix().rows,
        engine.embeddings().rows,
        [each.user for each in engine.top_users(0)],
        engine.communities().to_frame().user.tolist(),
    ):
        assert "s3" in named and "s4" not in named
    assert engine.topics_over_time(counts=True).values[0].tolist() == [60, 0]


def test_a_block_holds_in_top_users_and_communities(engine):
    engine.learn_many([block("s4", "f1"), block("f0", "s0")])
    assert [engine.top_users(0, 1, to=reader)[0].user for reader in ("f1", "f2")] == ["s3", "s4"]
    assert engine.communities(kind="bridge") == []


def test_an_empty_engine_gives_empty_results():
    engine = Engine(topics=3)
    matrices = engine.user_topic_matrix(), engine.topics_over_time(), engine.embeddings("topics")
    assert {each.to_frame().shape for each in matrices} == {(0, 3)}
    assert engine.topic_word_matrix().values.shape == (3, 0)
    assert engine.transform([]).shape == (0, 3) and not engine.transform(["word"]).any()
    assert engine.top_words() == engine.top_users(0) == engine.communities() == []
    assert engine.suggest("ann").to_frame().columns.tolist() == ["target", "score"]


@pytest.mark.parametrize(
    "ask",
    [
        lambda engine: engine.top_words(relevance=2),
        lambda engine: engine.top_words(-1),
        lambda engine: engine.top_words(2.5),
        lambda engine: engine.topics(-1),
        lambda engine: engine.find("s", -1),
        lambda engine: engine.top_users(2),
        lambda engine: engine.top_users(-1),
        lambda engine: engine.top_users(0.5),
        lambda engine: engine.topics_over_time("1D"),
        lambda engine: engine.topics_over_time(0),
        lambda engine: engine.embeddings("words"),
        lambda engine: engine.communities(0),
        lambda engine: engine.communities(kind="never"),
        lambda engine: engine.transform(["fine", float("nan")]),
    ],
)
def test_a_bad_question_is_refused(engine, ask):
    with pytest.raises(InvalidQuestion):
        ask(engine)


def test_more_words_can_be_asked_for_than_there_are(engine):
    assert [topic.words for topic in engine.topics(10**12)] == [SKY, FOOD]


@pytest.mark.parametrize("every", [np.timedelta64(1, "D"), np.int64(DAY), float(DAY)])
def test_a_period_is_any_span_of_time_or_seconds(engine, every):
    assert engine.topics_over_time(every).rows == engine.topics_over_time().rows


def test_long_results_show_their_start_and_stay_lists(monkeypatch):
    engine = Engine(topics=4)
    updates = engine.learn_many(simulate(3000, users=300))
    assert len(repr(updates)) < 2000 < 100_000 < len(str(updates))
    assert len(updates._repr_html_()) < 20_000
    assert pickle.loads(pickle.dumps(updates)) == updates == list(updates)
    frame, first = updates.to_frame(), updates[0]
    rows = frame[frame.user == first.user]
    assert list(zip(rows.target, rows.score, strict=True)) == list(map(tuple, first.suggestions))
    assert repr(engine.suggest("user1")) == repr(list(engine.suggest("user1")))
    monkeypatch.setitem(sys.modules, "pandas", None)
    assert updates._repr_html_() is None
    with pytest.raises(ImportError, match="pip install pandas"):
        updates.to_frame()


def chatter(user, rng, extra=""):
    return [post(user, " ".join(f"w{rng.randrange(40)}" for _ in range(8)) + extra) for _ in "abc"]


def test_reasons_are_words_that_the_two_use_and_others_seldom_do():
    rng = random.Random(0)
    crowd = [each for n in range(300) for each in chatter(f"u{n}", rng, " sure")]
    pair = chatter("ann", rng, " sure comet") + chatter("bo", rng, " sure comet flour")
    engine = learned(*crowd, *pair, post("ann", "tpyo"), post("u1", "comet"))
    assert engine.explain("ann", "bo").words == ["comet"]
    assert engine.explain("ann", "u2").words == []
    assert engine.profile("ann").words[0] == "comet"
    assert engine.profile("ann").words.index("tpyo") > 2


def test_the_guide_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (start, view), names = blocks("docs/notebook.md", "python"), {}
    exec(start, names)
    assert "\n3\n" in capsys.readouterr().out
    pytest.importorskip("pyLDAvis")
    exec(view, names)
    assert names["engine"].topics()[3].words[0] in (tmp_path / "topics.html").read_text()


def test_a_search_puts_the_closest_first_among_any_number_of_matches():
    engine = Engine(topics=2)
    users = [*(f"joanna{n}" for n in range(1100)), "Änna", "anna"]
    engine.learn_many({"type": "post", "author": user, "text": "hello"} for user in users)
    assert engine.find("anna", 2) == ["anna", "Änna"]
    assert engine.find("Änna", 2) == ["Änna", "anna"]
    assert sorted(engine.find("@ANNA", 2000)) == sorted(users)
