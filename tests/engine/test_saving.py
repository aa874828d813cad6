"""The saved schema, weights by name, and the settings that may change on loading."""

import inspect
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
from engine.acts import differences, link, saved, targets, ties
from engine.twin import audit

from streamlda import Engine
from streamlda.errors import InvalidSetting, UnreadableState
from streamlda.features import pair
from streamlda.kernels.structs import Scratch
from streamlda.persistence import file, schema
from streamlda.settings import FIXED, Settings
from streamlda.simulations.stream import simulate
from streamlda.store.directory import Directory

EVENTS = list(simulate(4000, users=200, churn=True))


@pytest.fixture(scope="module")
def engine():
    made = Engine(topics=4, kinds=["reply"], max_users=150)
    made.learn_many(EVENTS[:3000])
    made.learn_many([])
    return made


def copy_of(engine, **settings):
    return Engine.restore(file.copied(engine.snapshot()), **settings)


def scores(engine, **asking):
    users = engine.users()
    return np.array([engine.score(user, users, **asking) for user in users[:20]])


def test_every_field_is_either_saved_or_declared_not_to_be_state(engine):
    state = engine._state

    def identity(path):
        owner, _, field = path.rpartition(".")
        return id(attrgetter(owner)(state) if owner else state), field

    declared = [each.path for each in schema.ARRAYS.values()] + [*schema.NOT_SAVED]
    known = set(map(identity, declared))
    assert len(known) == len(declared)
    assert [path for path in state.arrays() if identity(path) not in known] == []
    assert not any(isinstance(attrgetter(path.split(".")[0])(state), Scratch) for path in declared)
    assert sorted(schema.DIRECTORY.values()) == sorted(Directory.__struct_fields__)


def test_tuning_is_not_saved(engine):
    tuned = copy_of(engine)
    tuned._state.model.sampler.refresh = 7
    assert differences(saved(engine), saved(tuned)) == []


def test_weights_follow_their_features_names(engine):
    """As if the release that saved it had had two of the features in each other's places."""
    arrays = file.copied(engine.snapshot())
    labels = file.from_json(arrays["labels"])
    one, other = (labels["computed"].index(f"pair: {name}") for name in ("links back", "words"))
    labels["computed"][one], labels["computed"][other] = "pair: words", "pair: links back"
    swapped = Engine.restore(arrays | {"labels": file.to_json(labels)})
    assert not np.allclose(scores(swapped), scores(engine), rtol=0.01)
    back = Engine.restore(file.copied(swapped.snapshot()) | {"labels": file.to_json(labels)})
    assert np.array_equal(scores(back), scores(engine))


def test_a_feature_new_since_the_save_starts_at_zero_and_is_learned(engine):
    arrays = file.copied(engine.snapshot())
    labels = file.from_json(arrays["labels"])
    place = labels["computed"].index("pair: links back")
    labels["computed"][place] = "pair: since dropped"
    loaded = Engine.restore(arrays | {"labels": file.to_json(labels)})

    def weights():
        return loaded._state.ranker.network.weights.reshape(-1, 16)[
            2 * (len(labels["cheap"]) + place)
        ]

    assert not weights().any()
    loaded.learn_many(EVENTS[3000:])
    assert weights().all()


def test_a_missing_or_misshapen_array_is_refused(engine):
    for name in schema.ARRAYS:
        arrays = engine.snapshot()
        arrays[name] = np.zeros((0, 3, 3))
        with pytest.raises(UnreadableState):
            Engine.restore(arrays)
    with pytest.raises(UnreadableState):
        Engine.restore({name: each for name, each in engine.snapshot().items() if name != "hogs"})


def test_a_raised_budget_keeps_what_was_learned_and_lets_more_in(engine):
    larger = copy_of(engine, max_users=1000)
    assert np.array_equal(scores(larger), scores(engine))
    larger.learn_many(link(f"new{number}", "user1") for number in range(500))
    assert set(larger.users()) > set(engine.users())
    assert copy_of(larger).settings.max_users == 1000


def test_a_lowered_budget_takes_effect_with_the_next_event(engine):
    smaller = copy_of(engine, max_users=20, max_ties=30, max_tokens=500)
    assert ties(smaller) == ties(engine)
    smaller.learn_one(link("ann", "bo"))
    audit(smaller)


@pytest.mark.parametrize("size", [3, 100])
def test_a_new_list_size_sends_everyone_a_list_of_it(engine, size):
    resized = copy_of(engine, list_size=size)
    for user in engine.users():
        assert resized.published(user, "reply") == engine.published(user, "reply")[:size]
    sent = resized.learn_many([])
    assert {each.user for each in sent} == set(engine.users(dormant=False))
    assert max(len(each.suggestions) for each in sent) == size


def test_an_added_kind_starts_from_what_was_learned_of_any(engine):
    wider = copy_of(engine, kinds=["follow", "never seen", "reply"])
    for kind in None, "reply":
        assert np.array_equal(scores(wider, kind=kind), scores(engine, kind=kind))
    assert np.array_equal(scores(wider, kind="follow", linked=True), scores(engine, linked=True))
    assert {each.kind for each in wider.learn_many([])} == {None, "follow", "never seen", "reply"}
    wider.learn_many(EVENTS[3000:])
    audit(wider)
    offered = [(a, b) for a in wider.users() for b in targets(wider.suggest(a, kind="follow"))]
    assert not any(wider.tied(a, b, "follow") for a, b in offered)
    assert any(wider.tied(a, b) for a, b in offered)


def test_a_kind_can_be_dropped(engine):
    narrower = copy_of(engine, kinds=[])
    assert np.array_equal(scores(narrower), scores(engine))
    assert {each.kind for each in narrower.learn_many(EVENTS[3000:])} == {None}


OTHER_VALUES = {
    "stop_words": ["rt"],
    "horizon": "long",
    "match": ["lang"],
    "max_exposure": 0.5,
    "mutual": ["follow"],
    "seed": 1,
    "topics": 5,
    "model": "LDA",
    "rescaled": False,
    "priors": "AA",
    "alpha": 1,
    "beta": 1,
    "model_kind": "follow",
    "seed_words": [["goal"]],
    "keep_stop_words": True,
    "kinds": ["follow"],
    "without": ["text"],
    "freeze": True,
    "memory": "1GB",
}


@pytest.mark.parametrize("name", Settings.__struct_fields__)
def test_each_setting_changes_or_is_refused_by_name(engine, name):
    change = {name: OTHER_VALUES.get(name, 30)}
    if name in FIXED:
        with pytest.raises(InvalidSetting, match=f"{name} = .* cannot change"):
            copy_of(engine, **change)
        assert copy_of(engine, **{name: getattr(engine.settings, name)}).seq == engine.seq
    else:
        changed = copy_of(engine, **change)
        assert getattr(changed.settings, name) == getattr(Settings.checked(change), name)
        changed.learn_many(EVENTS[3000:3300])
        audit(changed)


def test_the_manuals_example_of_a_feature_is_a_real_one():
    manual = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text()
    assert manual.split("```python\n")[1].split("```")[0] in inspect.getsource(pair)
