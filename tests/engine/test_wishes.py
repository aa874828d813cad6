"""What lasts of a no, and what lifts it."""

from itertools import permutations

import pytest
from engine.acts import (
    START,
    account,
    block,
    delete,
    dismiss,
    forget,
    learned,
    link,
    member,
    post,
    targets,
    ties,
    unblock,
    unlink,
)

from streamlda import Engine, InvalidEvent
from streamlda.events import validated
from streamlda.simulations.stream import simulate

EVERYONE = [post(user, time=1) for user in ("ann", "bo", "cy")]
YEAR = 365 * 86_400


def offers(engine, source, target):
    return target in targets(engine.suggest(source, linked=True))


@pytest.mark.parametrize(
    "event",
    [
        link("cy", "ann", "mention", time=200),
        link("cy", "ann"),
        block("cy", "ann", time=200),
        block("ann", "cy", time=200),
        dismiss("ann", "cy", time=200),
        account("ann", handle="Ann", time=200),
        account("ann", handle="Ann", discoverable=True),
        post("ann", time=100),
        post("ann", time=200, past=True),
        link("ann", "bo", time=50),
    ],
)
@pytest.mark.parametrize("seen", [EVERYONE, EVERYONE[1:]])
def test_only_her_own_later_act_brings_a_forgotten_user_back(seen, event):
    engine = learned(*seen, forget("ann", time=100), event)
    assert "ann" not in engine and not any("ann" in pair for pair in ties(engine))
    engine.learn_many([post("ann", "anew", time=300)])
    assert offers(engine, "bo", "ann") and engine.handle("ann") is None


def test_once_she_is_back_what_came_before_the_forget_stays_out():
    before = [
        account("ann", handle="Old", time=2),
        post("ann", "secret", time=3),
        link("bo", "ann", time=4),
    ]
    leaving = forget("ann", time=100)
    engine = learned(*before, leaving, post("ann", "fresh", time=200))
    engine.learn_many([*before, leaving])
    assert engine.profile("ann").words == ["fresh"]
    assert (ties(engine), engine.handle("ann")) == ({}, None)
    assert engine.stats().ignored["forgotten"] == 3


def test_a_handle_that_comes_with_her_return_is_kept():
    back = account("ann", handle="New", time=9), post("ann", time=9)
    assert learned(forget("ann", time=5), *back).handle("ann") == "New"


def test_an_undated_forget_covers_all_that_was_seen_though_the_clock_lags():
    late = post("ann", time=START + YEAR)
    assert "ann" not in learned(post("bo", time=START), late, forget("ann"), late)


def test_an_undated_forget_before_any_time_covers_every_date():
    engine = learned(forget("ann"), post("bo", time=START), post("ann", time=START + 1))
    assert "ann" not in engine
    engine.learn_many([post("ann"), post("ann", time=START + 2)])
    assert engine.profile("ann").posts == 2


@pytest.mark.parametrize(
    "no",
    [
        [unlink("ann", "bo", "follow")],
        [unlink("ann", "bo", "like")],
        [dismiss("ann", "bo")],
        [link("ann", "bo", "follow", id="f"), delete("f", "link")],
        [delete("f", "link"), link("ann", "bo", "Friend", id="f")],
    ],
)
def test_a_dismissal_holds_one_way_until_the_source_links_again(no):
    engine = learned(*EVERYONE)
    for event in no:
        updates = engine.learn_one(event)
    [own] = [update for update in updates if update.user == "ann"]
    assert targets(own.suggestions) == ["cy"] and own.expires is None
    assert not offers(engine, "ann", "bo") and offers(engine, "bo", "ann")
    engine.learn_one(link("ann", "bo", "reply"))
    assert offers(engine, "ann", "bo")


def test_deleting_a_like_or_a_follow_since_renewed_says_nothing():
    assert offers(learned(link("ann", "bo", "like", id="l"), delete("l", "link")), "ann", "bo")
    follows = [link("ann", "bo", "follow", id=id) for id in "12"]
    assert offers(learned(*follows, delete("1", "link")), "ann", "bo")


@pytest.mark.parametrize(
    ("no", "yes"),
    [
        (account("bo", discoverable=False), account("bo", discoverable=True)),
        (
            account("bo", discoverable=False, reason="r"),
            account("bo", discoverable=True, reason="r"),
        ),
        (block("ann", "bo"), unblock("ann", "bo")),
        (block("bo", "ann", "b"), unblock("bo", "ann")),
    ],
)
@pytest.mark.parametrize(("no_at", "yes_at"), [(5, 6), (6, 5), (5, 5)])
def test_the_later_event_wins_in_either_order_and_a_tie_is_a_no(no, yes, no_at, yes_at):
    for events in permutations([{**no, "time": no_at}, {**yes, "time": yes_at}]):
        assert offers(learned(*EVERYONE, *events), "ann", "bo") == (yes_at > no_at)
    assert offers(learned(*EVERYONE, no, yes), "ann", "bo")
    assert not offers(learned(*EVERYONE, {**yes, "time": yes_at}, no), "ann", "bo")


def test_a_stray_time_on_a_yes_does_not_outrank_the_next_no():
    stray = account("bo", discoverable=True, time=100 * YEAR)
    assert not offers(
        learned(*EVERYONE, stray, account("bo", discoverable=False, time=9)), "ann", "bo"
    )


def test_an_unblock_lifts_only_the_sources_own_blocks():
    engine = learned(block("ann", "bo"), block("bo", "ann"), block("ann", "bo", "b"))
    engine.learn_one(unblock("ann", "bo"))
    assert not offers(engine, "ann", "bo")
    engine.learn_one(unblock("bo", "ann"))
    assert offers(engine, "ann", "bo") and engine._state.policy.flags.size == 0


def test_each_reason_for_hiding_stands_until_it_is_lifted():
    reasons = [None, "takedown", "label"]
    engine = learned(*EVERYONE, *(account("bo", discoverable=False, reason=r) for r in reasons))
    for reason in reasons:
        assert not offers(engine, "ann", "bo")
        engine.learn_one(account("bo", discoverable=True, reason=reason))
    assert offers(engine, "ann", "bo")


@pytest.mark.parametrize("lift", [delete("x", "block"), delete("x", "member")])
@pytest.mark.parametrize("order", [1, -1])
def test_a_list_block_parts_the_blocker_and_each_member(order, lift):
    engine = learned(*EVERYONE)
    for event in [block("ann", None, "x", target_list="L"), member("L", "bo", "x")][::order]:
        engine.learn_one(event)
    assert (engine.published("ann"), engine.published("bo")) == (["cy"], ["cy"])
    sent = engine._state.publisher.published.lists[1:3]
    assert sent[:, 1:].sum() == 0 and offers(engine, "cy", "bo")
    engine.learn_one(lift)
    assert offers(engine, "ann", "bo") and offers(engine, "bo", "ann")


def test_dismissals_and_members_are_bounded_but_a_blocked_list_stays_whole():
    engine = learned(*EVERYONE, block("ann", None, target_list="L"), member("L", "bo"), max_ties=10)
    engine.learn_many(unlink(f"u{n}", "bo") for n in range(3000))
    engine.learn_many(member("other", f"m{n}") for n in range(3000))
    assert engine._state.policy.flags.size == 1000 + 1000 + 2
    assert not offers(engine, "ann", "bo")


def test_reasons_profiles_and_search_name_nobody_who_said_no():
    paths = [link(*pair) for via in "bde" for pair in (("a", via), (via, "c"), (via, "a"))]
    words = [post(user, f"of{user}") for user in "bcde"] + [post("a", "ofb ofc ofd")]
    engine = learned(*paths, *words, block("b", "a"), account("d", handle="Di", discoverable=False))
    assert engine.explain("a", "c").contacts == ["e"] and engine.explain("a", "c").words
    profile = engine.profile("a")
    assert (profile.links_to, profile.linked_from, sorted(profile.clique)) == (
        ["e"],
        ["e"],
        ["a", "e"],
    )
    for unwilling in "bd":
        why = engine.explain("a", unwilling, linked=True)
        assert (why.score, why.words, why.topics, why.contacts) == (0, [], [], [])
        assert why.affinity == engine.affinity("a", [unwilling]) == engine.affinity("a", ["nobody"])
    assert engine.find("d") == engine.find("di") == [] and engine.find("b") == ["b"]
    assert engine.suggest("d")


def test_lists_made_early_in_a_batch_obey_its_last_events():
    events = list(simulate(8000, users=3000))
    star = learned(*events).suggest("stranger")[0].target
    updates = Engine(topics=4).learn_many([*events, forget(star)])
    assert len(updates) > 1000
    assert not any(star in targets(update.suggestions) for update in updates)


def test_topics_are_sent_again_after_a_forget_even_if_no_text_is_left():
    engine = Engine(topics=1)
    engine.learn_many([post("bo", "")] * 1000)
    assert engine.step(validated([post("ann", "diary")])).topics[0].words == ["diary"]
    assert engine.step(validated([forget("ann")])).topics[0].words == []


def test_a_past_link_is_a_tie_but_no_activity_or_output():
    engine = learned(*EVERYONE)
    outcome = engine.step(validated([link("ann", "bo", past=True, time=2)]))
    assert engine.tied("ann", "bo") and outcome.links == []
    assert not engine._state.features.activity.histories["received"].any()
    assert engine._state.ranker.replay.count == 0


@pytest.mark.parametrize("kind", ["block", "user_blocked", "Unfollow"])
def test_a_kind_that_says_no_is_never_learned_as_a_link(kind):
    with pytest.raises(InvalidEvent, match=f"{kind}.* says no"):
        learned(link("ann", "bo", kind))
