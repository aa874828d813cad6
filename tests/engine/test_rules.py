"""A product's own rules: attributes, filters on questions, and rules for published lists."""

import pickle
import random
from collections import Counter

import pytest
from engine.acts import START, account, differences, forget, learned, link, saved, targets

from streamlda import Engine
from streamlda.errors import InvalidEvent, InvalidQuestion, InvalidSetting

USERS = [f"u{number}" for number in range(600)]
LANG = {user: ("en", "de", "fr")[number % 3] for number, user in enumerate(USERS)}
RARE = USERS[-25:]  # whom next to nobody links to
SIZE = 5


def traffic(count, seed=0, users=USERS):
    rng = random.Random(seed)
    return [
        link(rng.choice(users), users[int(len(users) * rng.random() ** 4)]) for _ in range(count)
    ]


def town():
    described = [
        account(user, attributes={"lang": LANG[user], "rare": user in RARE}) for user in USERS
    ]
    return [{**event, "time": START + n} for n, event in enumerate(described + traffic(4000))]


@pytest.fixture(scope="module")
def engine():
    return learned(*town())


def having(engine, **where):
    return set(targets(engine.suggest("stranger", 1000, where=where)))


def test_attributes_merge_and_none_removes_one():
    engine = learned(account("ann", attributes={"lang": "en", "age": 3}), link("bo", "ann"))
    engine.learn_many([account("ann", attributes={"paid": True}), account("ann", handle="Ann")])
    assert having(engine, lang="en", age=3, paid=True) == {"ann"}
    engine.learn_one(account("ann", attributes={"lang": "de", "age": None}))
    assert having(engine, lang="en") == having(engine, age=3) == set()
    assert having(engine, lang=["fr", "de"], paid="true") == {"ann"}


def test_a_late_account_event_does_not_undo_a_newer_one():
    old = account("ann", attributes={"lang": "en"}, time=START)
    engine = learned(old, account("ann", attributes={"lang": "de"}, time=START + 9), old)
    assert having(engine, lang="de") == {"ann"}


@pytest.mark.parametrize(
    "attributes",
    [
        {"a": "x" * 129},
        {"x" * 33: "a"},
        {"": "a"},
        {"a": 1.5},
        {"a": ["x"]},
        {"\ud800": "a"},
        dict.fromkeys("abcdefghi", 1),
        dict.fromkeys("abcdefgh", 1),  # with "lang", one too many
    ],
)
def test_bad_attributes_are_refused_and_change_nothing(attributes):
    engine = learned(account("ann", attributes={"lang": "en"}))
    before = saved(engine)
    with pytest.raises(InvalidEvent):
        engine.learn_many([link("ann", "bo"), account("bo", attributes=attributes)])
    assert not differences(before, saved(engine))


def test_removing_an_attribute_that_nobody_has_uses_up_no_name():
    engine = learned(account("ann", attributes=dict.fromkeys("abcdefgh")))
    engine.learn_one(account("ann", attributes={"lang": "en"}))
    assert having(engine, lang="en") == {"ann"}


@pytest.mark.parametrize("cuts", [(0, 1, 2, 3), (0, 3), (0, 2, 3), (0, 1, 3)])
def test_forgetting_erases_attributes(cuts):
    events = [
        account("ann", attributes={"lang": "en"}, time=START),
        forget("ann", time=START + 1),
        link("ann", "bo", time=START + 2),
    ]
    engine = learned()
    for place, start in enumerate(cuts[:-1]):
        engine.learn_many(events[start : cuts[place + 1]])
    engine.learn_one(account("cy", attributes={"lang": "en"}, time=START + 3))
    assert "ann" in engine
    assert having(engine, lang="en") == {"cy"}


def test_attributes_are_saved(engine, tmp_path):
    engine.save(tmp_path / "model")
    assert having(Engine.load(tmp_path / "model"), rare=True) == set(RARE)


@pytest.mark.parametrize("horizon", ["next", "long"])
@pytest.mark.parametrize(
    ("rules", "allowed"),
    [
        ({"where": {"lang": "de"}}, {user for user in USERS if LANG[user] == "de"}),
        ({"where": {"rare": True}}, set(RARE)),
        ({"exclude": USERS[:500]}, set(USERS[500:])),
        ({"among": [*RARE, *RARE, "nobody"]}, set(RARE)),
        ({"among": []}, set()),
        (
            {"where": {"lang": ["en", "fr"]}, "among": RARE, "exclude": RARE[:3]},
            {user for user in RARE[3:] if LANG[user] != "de"},
        ),
    ],
)
def test_rules_fill_the_list_and_change_no_score(engine, rules, allowed, horizon):
    for user in "u1", "u300", "u599", "stranger":
        free = dict(zip(USERS, engine.score(user, USERS, horizon=horizon), strict=True))
        expected = [free[each] * (each in allowed) for each in USERS]
        assert engine.score(user, USERS, horizon=horizon, **rules) == pytest.approx(expected)
        found = engine.suggest(user, 10, horizon=horizon, **rules)
        scores = [each.score for each in found]
        assert len(set(targets(found)) & allowed) == len(found)
        assert len(found) == min(10, sum(score > 0 for score in expected))
        assert scores == pytest.approx([free[each] for each in targets(found)], rel=1e-4)
        assert scores == sorted(scores, reverse=True)


@pytest.mark.parametrize(
    "rules",
    [
        {"where": {"lang": "en", "unheard of": 1}},
        {"where": {"lang": []}},
        {"where": {"lang": None}},
        {"where": {"lang": 1.5}},
        {"where": {"lang": list(range(33))}},
        {"where": "lang=en", "exclude": USERS},
        {"where": []},
        {"exclude": range(10_001)},
        {"among": range(10_001)},
        {"exclude": "u1"},
        {"among": 5},
        {"horizon": "soon"},
    ],
)
def test_bad_rules_are_refused_and_leave_no_trace(engine, rules):
    before = engine.suggest("u1"), engine.suggest("u1", where={"rare": True})
    with pytest.raises(InvalidQuestion):
        engine.suggest("u1", **rules)
    with pytest.raises(InvalidQuestion):
        engine.score("u1", USERS, **rules)
    assert (engine.suggest("u1"), engine.suggest("u1", where={"rare": True})) == before


def test_where_takes_any_iterable_of_values(engine):
    assert having(engine, lang={"en": 1, "de": 2}.keys()) == having(engine, lang=["en", "de"])


class Backend:
    """Keeps the last list that was sent for each user."""

    def __init__(self, **settings):
        self.engine, self.lists = Engine(topics=4, list_size=SIZE, **settings), {}

    def learn(self, events):
        for update in self.engine.learn_many(events) + self.engine.learn_many([]):
            self.lists[update.user] = targets(update.suggestions)
        return self

    def reload(self, **settings):
        self.engine = Engine.restore(pickle.loads(pickle.dumps(self.engine)).snapshot(), **settings)
        return self.learn([])

    def check(self, langs):
        settings, users = self.engine.settings, set(self.engine.users())
        lists = {user: each for user, each in self.lists.items() if each}
        assert lists.keys() == set(self.engine.users(dormant=False))
        assert not {user for user, each in lists.items() if len(users & set(each)) != SIZE}
        for user, each in lists.items():
            if settings.match and langs.get(user):
                assert {langs.get(target) for target in each} == {langs[user]}
        most = max(Counter(target for each in lists.values() for target in each).values())
        assert most <= settings.max_exposure * len(lists)


RULES = pytest.mark.parametrize(
    "rules",
    [{"match": ["lang"]}, {"max_exposure": 0.05}, {"match": ["lang"], "max_exposure": 0.05}],
    ids=["match", "exposure", "both"],
)


@RULES
def test_published_lists_are_full_and_obey_from_the_start(rules):
    Backend(**rules).learn(town()).check(LANG)


@RULES
def test_rules_can_be_turned_on_at_load(rules):
    Backend().learn(town()).reload(**rules).check(LANG)


@RULES
def test_published_rules_hold_after_attributes_change(rules):
    changed = dict.fromkeys(USERS[:20], "de") | dict.fromkeys(USERS[20:25])
    events = [account(user, attributes={"lang": lang}) for user, lang in changed.items()]
    Backend(**rules).learn(town()).learn(events).check(LANG | changed)


@RULES
def test_published_rules_hold_after_many_are_forgotten(rules):
    Backend(**rules).learn(town()).learn([forget(user) for user in USERS[1::2]]).check(LANG)


@RULES
def test_published_rules_hold_as_users_expire(rules):
    backend, langs = Backend(max_users=650, **rules).learn(town()), dict(LANG)
    for start in range(0, 300, 50):
        fresh = [f"n{number}" for number in range(start, start + 50)]
        langs |= dict.fromkeys(fresh, "en")
        described = [account(user, attributes={"lang": "en"}) for user in fresh]
        backend.learn(described + traffic(200, start, fresh))
    assert backend.engine.stats().expired["users"]
    backend.check(langs)


@RULES
def test_published_rules_go_on_alike_after_a_load(rules):
    one = Backend(**rules).learn(town()).learn([forget(user) for user in USERS[:5]])
    other = pickle.loads(pickle.dumps(one.engine))
    events = traffic(1000, 1, USERS[5:])
    assert one.engine.learn_many(events) == other.learn_many(events)
    assert not differences(saved(one.engine), saved(other))


def test_a_small_group_gets_full_matching_lists():
    described = [account(user, attributes={"lang": "cy"}) for user in RARE]
    Backend(match=["lang"]).learn(town()).learn(described).check(LANG | dict.fromkeys(RARE, "cy"))


@pytest.mark.parametrize(
    "rules", [{"max_exposure": 0}, {"max_exposure": 2}, {"match": [*"abcdefghi"]}, {"match": [""]}]
)
def test_bad_settings_are_refused(rules):
    with pytest.raises(InvalidSetting):
        Engine(**rules)
