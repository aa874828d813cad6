"""Lists that a product can show: made for when they are read, up to date, and free of spam."""

import pickle
import random
from itertools import permutations

import pytest
from engine.acts import START, differences, learned, link, post, saved, targets

from streamlda import Engine
from streamlda.simulations.stream import simulate

STREAM = list(simulate(30_000, users=1500, seed=3))
STARS = [f"star{number}" for number in range(5)]


def copy(engine):
    return pickle.loads(pickle.dumps(engine))


def fads(count=40_250, lasting=500):
    """Half of all links go to the fad of the moment, and most others to five lasting stars."""
    rng = random.Random(0)
    for number in range(count):
        fad, anyone = f"fad{number // lasting}", f"u{rng.randrange(4000)}"
        target = rng.choices([fad, rng.choice(STARS), anyone], [5, 3, 2])[0]
        if number % lasting == 0 or number < len(STARS) * 2:
            yield post(STARS[number % 5] if number % lasting else fad, time=START + number)
        yield link(f"u{rng.randrange(4000)}", target, time=START + number)


@pytest.mark.parametrize("horizon", ["next", "long"])
def test_only_the_long_horizon_prefers_lasting_popularity_to_a_fad(horizon):
    engine = learned(*fads(), horizon=horizon)
    tops = {*STARS} if horizon == "long" else {"fad80"}
    readers = [
        user
        for user in engine.users()
        if user[0] == "u" and engine.score(user, ["fad80", *STARS[:2]]).all()
    ][:100]
    assert len(readers) == 100
    engine.republish(readers)
    sent = {update.user: update.suggestions for update in engine.learn_many([])}
    assert sum(sent[user][0].target in tops for user in readers) >= 80
    for user in readers:
        assert targets(sent[user]) == targets(engine.suggest(user, horizon=horizon))


def test_a_held_list_keeps_a_favourite_who_is_quiet_just_now():
    """Each star has a burst in turn, among many small fads that are soon over."""
    rng, events = random.Random(0), []
    for number in range(30_000):
        fad, star = f"fad{(number - rng.randrange(600)) // 8}", STARS[number // 700 % 5]
        target = star if rng.random() < 0.1 else fad
        events.append(link(f"u{rng.randrange(20_000)}", target, time=START + number))
    engine = learned(*events)
    assert set(targets(engine.suggest("nobody yet", 10, horizon="long"))) > set(STARS)


@pytest.fixture(scope="module")
def settled():
    return learned(*STREAM[:27_000], topics=10)


@pytest.mark.parametrize("linked", [False, True])
def test_long_scores_are_calibrated(settled, linked):
    expected = hits = 0
    for event in STREAM[27_000:]:
        if event["type"] == "link" and (
            linked or not settled.tied(event["source"], event["target"])
        ):
            found = settled.suggest(event["source"], 10, linked=linked, horizon="long")
            assert sum(each.score for each in found) <= 1
            expected += sum(each.score for each in found)
            hits += event["target"] in targets(found)
    assert hits > 30
    assert 0.75 < expected / hits < 1.33


@pytest.mark.parametrize("others", [0, 99])
@pytest.mark.parametrize("horizon", ["next", "long"])
def test_a_list_is_replaced_at_once_when_its_reader_links_to_someone_on_it(horizon, others):
    engine = learned(*STREAM[:5000], horizon=horizon)
    for user in engine.users()[:20]:
        engine.republish([user])
        engine.learn_many([])
        target = engine.published(user)[0]
        updates = engine.learn_many([link(user, target), *[post("chatty")] * others])
        (sent,) = [targets(update.suggestions) for update in updates if update.user == user]
        assert len(sent) == 20 and target not in sent


def test_no_list_in_a_backend_names_someone_whom_its_reader_has_linked_to():
    engine, held = Engine(topics=4), {}
    for start in range(0, 15_000, 500):
        held |= {update.user: update for update in engine.learn_many(STREAM[start : start + 500])}
    live = [each for each in held.values() if each.expires is None or each.expires >= engine.seq]
    assert len(live) > 100
    assert not [
        each.user for each in live if any(engine.tied(each.user, t) for t, _ in each.suggestions)
    ]


def share_naming(engine, readers, accounts, horizon):
    lists = [targets(engine.suggest(user, 10, horizon=horizon)) for user in readers]
    return sum(not set(accounts).isdisjoint(each) for each in lists) / len(lists)


HORIZONS = pytest.mark.parametrize("horizon", ["next", "long"])


@HORIZONS
@pytest.mark.parametrize(("size", "rounds"), [(5, 1), (5, 20), (20, 1), (60, 1)])
def test_a_ring_of_fresh_accounts_stays_off_lists(settled, size, rounds, horizon):
    engine, ring = copy(settled), [f"ring{number}" for number in range(size)]
    events = [link(*pair) for pair in permutations(ring, 2)] * rounds
    random.Random(0).shuffle(events)
    engine.learn_many(events)
    assert share_naming(engine, settled.users()[::5], ring, horizon) <= 0.05
    assert len(set(targets(engine.suggest("stranger", 10, horizon=horizon))) & set(ring)) <= 1


@HORIZONS
@pytest.mark.parametrize("size", [100, 500])
def test_a_blast_stays_off_its_targets_lists(settled, size, horizon):
    engine, victims = copy(settled), random.Random(0).sample(settled.users(), size)
    engine.learn_many([link("blaster", victim) for victim in victims])
    assert share_naming(engine, victims, ["blaster"], horizon) <= 0.1


def test_throwaway_followers_do_not_license_a_blast(settled):
    engine, victims = copy(settled), random.Random(0).sample(settled.users(), 500)
    engine.learn_many([link(f"throwaway{number}", "blaster") for number in range(60)])
    engine.learn_many([link("blaster", victim) for victim in victims])
    assert share_naming(engine, victims, ["blaster"], "next") <= 0.1


def test_a_crowd_of_one_time_newcomers_makes_someone_popular(settled):
    engine = copy(settled)
    engine.learn_many([post("hit"), *(link(f"fan{number}", "hit") for number in range(300))])
    assert "hit" in targets(engine.suggest("stranger", 3))
    assert share_naming(engine, settled.users()[::5], ["hit"], "next") > 0.5


def test_a_real_newcomer_is_suggested(settled):
    engine, readers = copy(settled), settled.users()[::5]
    greeted = [user for user in readers if settled.profile(user).in_degree < 10][:3]
    events = [post("new"), *(link("new", user) for user in greeted)]
    engine.learn_many(events + [link(user, "new") for user in settled.users()[1:50:5]])
    assert share_naming(engine, greeted, ["new"], "next") == 1


@pytest.mark.parametrize("settings", [{}, {"horizon": "long", "kinds": ["follow"]}])
def test_saving_and_loading_mid_stream_changes_nothing(settings, tmp_path):
    engine = learned(*STREAM[:6000], **settings)
    engine.save(tmp_path / "model")
    loaded = Engine.load(tmp_path / "model")
    assert engine.learn_many(STREAM[6000:10_000]) == loaded.learn_many(STREAM[6000:10_000])
    assert not differences(saved(engine), saved(loaded))
