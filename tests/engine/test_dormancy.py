"""Users and ties past the budgets are packed away, and still count."""

import random

import numpy as np
import pytest
from engine.acts import (
    account,
    block,
    delete,
    differences,
    dismiss,
    forget,
    learned,
    link,
    post,
    saved,
    targets,
    ties,
    unlink,
)
from engine.twin import audit, unpacked

from streamlda import Engine
from streamlda.dormant.adjacency import MOST_IDS
from streamlda.errors import InvalidSetting
from streamlda.persistence import file, saving
from streamlda.simulations.stream import simulate
from streamlda.sizing import BASE
from streamlda.store.batch import key_of

CROWD = [post(f"later{number}") for number in range(40)]


def follow(source, target, **more):
    return link(source, target, "follow", **more)


def dormant(*events, **settings):
    """An engine in which all who are in these events have since fallen dormant."""
    engine = learned(*events, max_users=20, **settings)
    everyone = set(engine.users())
    for _ in range(2):  # the first time, bystanders are spared
        engine.learn_many([*CROWD, *(follow(f"fan{n}", f"idol{n}") for n in range(9))])
        engine.learn_many(CROWD)
    assert not everyone & set(engine.users(dormant=False))
    return engine


def test_a_walk_goes_from_through_and_to_the_dormant():
    friends = [follow("ann", each) for each in "xyz"] + [follow(each, "bo") for each in "xyz"]
    engine = dormant(*friends)
    assert engine.suggest("ann")[0].target == "bo" != engine.suggest("stranger")[0].target
    assert engine.explain("ann", "bo").contacts == ["z", "y", "x"]
    assert engine.score("ann", [*"xyz", "ann"]).tolist() == [0, 0, 0, 0]
    assert engine.score_pairs(["ann"], ["bo"])[0] > engine.score_pairs(["ann"], ["idol1"])[0]
    updates = {update.user: update for update in engine.learn_one(post("ann"))}
    assert "bo" in targets(updates["ann"].suggestions) and "bo" in engine.published("ann")
    assert "ann" in engine.users(dormant=False) and "bo" not in engine.users(dormant=False)


def test_a_handle_attributes_and_a_sort_last_through_sleep_and_waking():
    tags = [link(f"p{number % 9}", f"#{number % 3}", "tag") for number in range(60)]
    ann = account("änn\0", handle="Ann", attributes={"lang": "fi"})
    engine = dormant(ann, account("bo", handle=""), *tags)
    for _ in range(2):
        assert [engine.handle(user) for user in ("änn\0", "bo", "p1")] == ["Ann", "", None]
        assert targets(engine.suggest("p1", where={"lang": "fi"})) == ["änn\0"]
        assert not engine.suggest("p1", where={"lang": "fi"}, exclude=["änn\0"])
        assert "#1" in set(engine.users()) - set(engine.users(items=False))
        engine.learn_many([post("änn\0"), post("bo"), link("p1", "#1", "tag")])


@pytest.mark.parametrize("mutual", [[], ["follow"]])
@pytest.mark.parametrize("leave", [unlink("ann", "bo", "follow"), delete("f", "link")])
def test_a_dormant_follow_is_retracted_and_not_brought_back(leave, mutual):
    first = follow("ann", "bo", id="f")
    engine = dormant(first, link("ann", "bo", "like"), mutual=mutual)
    seq = engine.seq
    assert engine.learn_one(first) == [] and engine.seq == seq
    engine.learn_many([leave, first])
    assert ties(engine)["ann", "bo"][1] == {"like"} and not engine.tied("bo", "ann")
    assert engine.score("ann", ["bo"], linked=True)[0] == 0
    audit(engine)


def test_a_follow_keeps_its_id_however_many_likes_came_after():
    likes = [link("ann", "bo", "like", id=number) for number in range(3 * MOST_IDS)]
    for engine in (
        dormant(follow("ann", "bo", id="f"), *likes),
        learned(follow("ann", "bo", id="f"), *likes, max_links=2),
    ):
        engine.learn_one(delete("f", "link"))
        assert ties(engine)["ann", "bo"] == (len(likes), {"like"})


def test_an_old_unlink_sent_again_does_not_undo_a_dormant_follow():
    old = unlink("ann", "bo", "follow", time=2)
    engine = dormant(follow("ann", "bo", time=1), old, follow("ann", "bo", time=3))
    engine.learn_one(old)
    assert engine.tied("ann", "bo")


@pytest.mark.parametrize("named", ["while dormant", "while active"])
@pytest.mark.parametrize(
    "no",
    [
        forget("bo"),
        account("bo", discoverable=False, reason="suspended"),
        block("bo", "ann"),
        dismiss("ann", "bo"),
        follow("ann", "bo"),
    ],
    ids=lambda event: event["type"],
)
def test_someone_dormant_is_taken_off_a_published_list(no, named):
    friends = [follow("ann", each) for each in "xyz"] + [follow(each, "bo") for each in "xyz"]
    engine = dormant(*friends)
    wake = [post("bo")] * (named == "while active")
    held = {update.user: update for update in engine.learn_many([*wake, post("ann")])}
    assert "bo" in targets(held["ann"].suggestions)
    assert not engine.learn_many([]) or named == "while active" or "bo" in engine.published("ann")
    crowd = [post(f"other{number}") for number in range(19)] if wake else []
    updates = engine.learn_many([*crowd, *[post("ann")] * len(wake), no, forget("nobody")])
    assert "bo" not in targets({update.user: update for update in updates}["ann"].suggestions)
    assert engine.score("ann", ["bo"])[0] == 0


def test_nothing_of_a_forgotten_dormant_user_is_in_a_snapshot():
    theirs = [follow("zebulon", "ann", id="z1"), follow("bo", "zebulon", id="z2")]
    engine = dormant(account("zebulon", handle="Zeb.Handle"), *theirs, follow("bo", "ann"))
    secrets, known = [b"zebulon", b"Zeb.Handle"], engine._state.users.dormant
    [vertex] = np.flatnonzero(known.rows["key"] == key_of("zebulon"))
    assert all(secret in b"".join(saved(engine).values()) for secret in secrets)
    engine.learn_many([forget("zebulon"), *theirs])
    assert not any(secret in b"".join(saved(engine).values()) for secret in secrets)
    packed = b"".join(array for name, array in saved(engine).items() if name.startswith("dormant"))
    for name in "zebulon", "z1", "z2":
        assert np.int64(key_of(name)).tobytes() not in packed
    assert vertex not in engine._state.ties.dormant.incoming.entries["vertex"]
    assert "zebulon" not in engine and engine.profile("ann").linked_from == ["bo"]
    audit(engine)


def test_sleep_does_not_clear_a_spammer():
    victims = [follow("spam", f"v{number}") for number in range(15)]
    engine = dormant(*map(post, range(3000)), *victims, follow("fair", "v1"))
    for _ in range(2):
        spam, fair = engine.score("stranger", ["spam", "fair"])
        assert spam < fair / 2
        engine.learn_many([post("fair"), post("spam")])


def test_long_lists_grow_shrink_and_are_compacted_within_sixteen_bytes_a_tie():
    rng, engine, expected = random.Random(0), Engine(max_ties=50, lists_per_event=0), set()
    for _ in range(12):
        pairs = [(int(600 * rng.random() ** 2), 600 + rng.randrange(600)) for _ in range(3000)]
        gone = rng.sample(sorted(expected), len(expected) // 100)
        engine.learn_many([*(unlink(*pair) for pair in gone), *(link(*pair) for pair in pairs)])
        expected = expected.difference(gone).union(pairs)
        packed = engine._state.ties.dormant
        size = packed.outgoing.entries.nbytes + packed.incoming.entries.nbytes
        assert size < 16 * len(expected) + 10_000
    assert {(int(source), int(target)) for source, target in ties(engine)} == expected
    assert all(engine.tied(*pair) for pair in rng.sample(sorted(expected), 2000))
    assert max(map(len, unpacked(packed.outgoing).values())) > 400
    audit(engine)


def test_a_file_is_loaded_piece_by_piece(monkeypatch, tmp_path):
    engine = learned(*simulate(2000, users=300), max_users=50)
    engine.save(tmp_path / "model")
    monkeypatch.setattr(saving, "_PIECE_BYTES", 1000)
    held = file.read_arrays(tmp_path / "model")
    for copy in Engine.load(tmp_path / "model"), Engine.restore(dict(held)):
        assert differences(saved(copy), saved(engine)) == []
    assert len(held["dormant.outgoing.entries"]) > 500


def test_a_dormant_user_takes_under_200_bytes():
    engine = learned(*(account(f"did:plc:{n:024}") for n in range(20_000)), max_users=10)
    size = sum(a.nbytes for name, a in engine.snapshot().items() if name.startswith("dormant"))
    assert size < 200 * 20_000 and engine.stats().dormant["bytes"] > size


def test_memory_sizes_the_budgets_that_are_not_set():
    small, large = (Engine(memory=size, max_words=1000).stats() for size in ("2GB", "20 GiB"))
    assert small.budgets["words"] == large.budgets["words"] == 1000
    assert 10 * small.budgets["users"] < large.budgets["users"]
    each = Engine()._state.bytes_each()
    active = sum(each[name] * budget for name, budget in small.budgets.items())
    assert BASE + active + small.dormant["most_bytes"] == pytest.approx(2e9)


@pytest.mark.parametrize("settings", [{}, {"max_users": 5_000_000}, {"topics": 2000}])
def test_too_little_memory_is_refused_with_the_size_needed(settings):
    with pytest.raises(InvalidSetting, match=r"need [\d.]+GB") as refusal:
        Engine(memory="100MB", **settings)
    assert all(Engine(memory=str(refusal.value).split()[-1], **settings).stats().budgets.values())
    with pytest.raises(InvalidSetting, match="a size such as"):
        Engine(memory="plenty")


def test_an_endless_run_stays_within_its_memory_and_the_longest_dormant_go():
    budgets = {"users": 300, "words": 500, "tokens": 9000, "posts": 300, "links": 300, "ties": 300}
    settings = {f"max_{name}": budget for name, budget in budgets.items()}
    engine = learned(post("first"), memory=BASE + 1_500_000, **settings)
    for events in simulate(40_000, users=2000, churn=True), map(post, range(9000)):
        engine.learn_many(events)
        audit(engine)
    stats = engine.stats()
    size = sum(a.nbytes for name, a in engine.snapshot().items() if name.startswith("dormant"))
    assert stats.dormant["erased"] > 5000 and size < 1.5 * stats.dormant["most_bytes"]
    assert "first" not in engine and 100 not in engine and 8000 in engine
    with pytest.raises(InvalidSetting, match=r"dormant users and ties need 0\.7GB"):
        Engine.restore(engine.snapshot(), memory=BASE + 1_400_000)
