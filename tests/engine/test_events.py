"""What each event means."""

import numpy as np
import pytest
from engine.acts import (
    START,
    account,
    block,
    delete,
    differences,
    forget,
    learned,
    link,
    post,
    saved,
    targets,
    ties,
    unlink,
    words,
)

from streamlda.errors import InvalidEvent
from streamlda.events import Link, Post, validated
from streamlda.store.links import MOST_PER_TIE


def test_an_integer_id_is_its_decimal_string():
    huge = 10**40 + 1
    engine = learned(post(7, id=1), link("7", huge), link(7, str(huge)), link(-3, huge - 1))
    assert ties(engine) == {("7", str(huge)): (2, {"link"}), ("-3", str(huge - 1)): (1, {"link"})}
    assert engine.author("1") == "7" and 7 in engine and np.int64(7) in engine


def test_unknown_fields_are_ignored_and_kind_is_link_if_absent():
    engine = learned({"type": "link", "source": "ann", "target": "bo", "colour": [1]})
    assert ties(engine) == {("ann", "bo"): (1, {"link"})}


def test_a_self_link_is_ignored():
    engine = learned(post("ann", id="p"), link("ann", "ann"), link("ann", target_post="p"))
    assert (ties(engine), engine.seq, engine.stats().ignored["self_link"]) == ({}, 1, 2)


def test_an_id_is_unique_only_within_its_type():
    engine = learned(post("ann", id="x"), link("bo", "cy", id="x"), block("di", "ed", "x"))
    engine.learn_one(delete("x", "link"))
    assert (engine.author("x"), ties(engine), engine.score("di", ["ed"])[0]) == ("ann", {}, 0)
    engine.learn_one({"type": "delete", "id": "x"})
    assert engine.author("x") is None and engine.score("di", ["ed"])[0] == 0


@pytest.mark.parametrize(
    "event",
    [
        post("ann", id="p"),
        link("ann", "bo", id="l"),
        link("ann", "bo", post="p", time=START),
        block("ann", "bo", "b"),
        delete("p"),
    ],
)
def test_the_same_event_again_is_ignored(event):
    engine = learned(event, event)
    assert engine.learn_one(event) == []
    assert (engine.seq, engine.stats().ignored["redelivered"]) == (1, 2)


def test_events_with_no_id_count_each_time():
    engine = learned(*[post("ann"), link("ann", "bo", time=START)] * 2)
    assert engine.profile("ann").posts == 2 and ties(engine)["ann", "bo"][0] == 2


@pytest.mark.parametrize("times", [(None,) * 3, (START,) * 3, (START, START + 1, START + 2)])
def test_an_edit_replaces_the_text_and_no_redelivery_undoes_it(times):
    texts = "apple", "banana", "cherry"
    versions = [post("ann", text, "p", time=time) for text, time in zip(texts, times, strict=True)]
    engine = learned(versions[0], link("ann", "bo", post="p"), *versions[1:])
    for version in versions:
        engine.learn_one(version)
        assert words(engine, "ann") == {"cherry"}
    assert (engine.seq, engine.profile("ann").posts, engine.tied("ann", "bo")) == (4, 1, True)


@pytest.mark.parametrize(
    ("versions", "kept"),
    [
        ([("apple", 1), ("banana", 2), ("apple", 3)], "apple"),  # edited back
        ([("banana", 2), ("apple", 1)], "banana"),  # the edit overtook the post
        ([("apple", 10**10), ("banana", 2)], "banana"),  # a stray time outranks nothing
        ([("apple", None), ("banana", -5)], "banana"),
        ([("apple", 1), ("banana", None)], "banana"),
    ],
)
def test_the_latest_version_wins(versions, kept):
    posts = [post("ann", text, "p", time=time and START + time) for text, time in versions]
    assert words(learned(post("bo", time=START), *posts), "ann") == {kept}


@pytest.mark.parametrize(
    "bad",
    [
        post("bo", id="p"),
        post("bo", id="new"),
        link("ann", "cy", id="l"),
        link("ann", "bo", "like", id="l"),
        block("bo", "cy", "b"),
        {"type": "wave"},
        {"type": "post", "author": "ann"},
        link("ann"),
        link("", "bo"),
        link(1.5, "bo"),
        link(True, "bo"),
        link("\ud83d", "bo"),
        link(10**5000, "bo"),
        link("ann", "bo", time="soon"),
        link("ann", "bo", time=float("nan")),
        Link(source=None, target="bo"),
        "text",
    ],
    ids=lambda event: type(event).__name__,
)
def test_an_invalid_or_clashing_event_raises_before_anything_changes(bad):
    engine = learned(post("ann", id="p"), link("ann", "bo", id="l"), block("ann", "cy", "b"))
    before = saved(engine)
    with pytest.raises(InvalidEvent, match="event 301"):
        engine.learn_many([*[link("di", "ed", "fresh")] * 300, post("ann", id="new"), bad])
    assert differences(before, saved(engine)) == []


def test_a_runner_gets_clashes_back_and_the_rest_is_learned():
    engine = learned()
    outcome = engine.step(validated([post("ann", id="p"), post("bo", id="p"), link("cy", "di")]))
    assert [place for place, _ in outcome.refused] == [1]
    assert sorted(engine.users()) == ["ann", "cy", "di"]


def test_the_last_of_64_kinds_works_and_the_next_is_refused():
    engine = learned(*(link("ann", "bo", f"k{number}") for number in range(64)))
    with pytest.raises(InvalidEvent, match="64 kinds"):
        engine.learn_one(link("ann", "bo", "more"))
    engine.learn_many(unlink("ann", "bo", kind) for kind in ["more", *map("k{}".format, range(63))])
    assert ties(engine) == {("ann", "bo"): (1, {"k63"})}


@pytest.mark.parametrize("order", [(0, 1, 0), (1, 0)], ids=["redelivered", "overtaken"])
@pytest.mark.parametrize(
    "event", [post("ann", id="x"), link("ann", "bo", id="x"), block("ann", "bo", "x")]
)
def test_what_is_deleted_stays_deleted(event, order):
    pair = event, delete("x", event["type"])
    engine = learned(account("ann"), account("bo"), *(pair[place] for place in order))
    assert engine.profile("ann").posts == 0 and targets(engine.suggest("ann")) == ["bo"]


def test_unlink_takes_every_link_of_one_kind_in_one_direction():
    follow = link("ann", "bo", "follow")
    engine = learned(follow, follow, link("ann", "bo", "like"), link("bo", "ann", "follow"))
    engine.learn_many([unlink("ann", "bo", "follow"), unlink("cy", "di")])
    assert ties(engine) == {("ann", "bo"): (1, {"like"}), ("bo", "ann"): (1, {"follow"})}
    assert "cy" not in engine


def test_a_replayed_unlink_spares_the_link_made_after_it():
    story = [
        link("ann", "bo", id="first", time=START),
        unlink("ann", "bo", time=START + 1),
        link("ann", "bo", id="second", time=START + 2),
    ]
    assert learned(*story, *story).tied("ann", "bo")


def test_unlinking_twice_at_one_time_works_twice():
    assert (
        ties(learned(*[link("ann", "bo", time=START), unlink("ann", "bo", time=START)] * 2)) == {}
    )


@pytest.mark.parametrize("post_first", [True, False])
def test_a_link_goes_with_the_post_that_carried_it(post_first):
    events = [post("ann", id="p"), link("ann", "bo", post="p"), link("ann", "cy", post="p")]
    engine = learned(*events[:: 1 if post_first else -1], link("ann", "cy"))
    engine.learn_many([delete("p"), link("ann", "di", post="p")])
    assert ties(engine) == {("ann", "cy"): (1, {"link"})}


def test_target_post_names_its_author_or_is_skipped_and_counted():
    replies = [link("bo", target_post=id) for id in ("p", "unknown", "gone")]
    engine = learned(post("ann", id="p"), post("cy", id="gone"), delete("gone"), *replies)
    assert ties(engine) == {("bo", "ann"): (1, {"link"})}
    assert engine.stats().ignored["unknown_target_post"] == 2


def test_a_tie_outlives_its_links_and_can_still_be_unlinked():
    others = [link(f"a{number}", f"b{number}") for number in range(20)]
    engine = learned(link("ann", "bo", "reply", id="f"), *others, max_links=5)
    assert engine.score("ann", ["bo"])[0] == 0 and engine.stats().expired["links"] == 16
    engine.learn_one(unlink("ann", "bo", "reply"))
    assert not engine.tied("ann", "bo")


def test_an_expired_post_can_be_named_and_deleted_without_harm():
    others = [post(f"u{number}") for number in range(9)]
    engine = learned(post("ann", id="p"), link("ann", "bo", post="p"), *others, max_posts=5)
    engine.learn_many([link("cy", target_post="p"), delete("p"), post("ann", id="p")])
    assert list(ties(engine)) == [("ann", "bo")] and engine.profile("ann").posts == 0


def test_one_pair_keeps_a_bounded_number_of_links_and_counts_them_all():
    engine = learned(*[link("ann", "bo")] * (MOST_PER_TIE + 5))
    assert ties(engine)["ann", "bo"][0] == MOST_PER_TIE + 5
    assert engine.stats().held["links"] == MOST_PER_TIE


def test_a_user_who_is_forgotten_and_returns_at_once_starts_afresh():
    engine = learned(
        *(post("ann", "old"), link("ann", "bo"), account("ann", handle="Ann")),
        *(forget("ann"), forget("nobody"), post("ann", "fresh")),
    )
    assert (words(engine, "ann"), ties(engine), engine.handle("ann")) == ({"fresh"}, {}, None)


def test_event_objects_and_dicts_learn_alike():
    objects = learned(Post("ann", "some words", "p"), Link("ann", "bo"))
    dicts = learned(post("ann", id="p"), link("ann", "bo"))
    assert differences(saved(objects), saved(dicts)) == []
