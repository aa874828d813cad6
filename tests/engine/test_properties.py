"""Seeded runs of mixed events, against the twin. Set SEEDS to run more of them."""

import os
import pickle
import random

import numpy as np
import pytest
from engine.acts import (
    batches,
    differences,
    forget,
    link,
    medley,
    post,
    saved,
    targets,
    ties,
    unlink,
)
from engine.twin import Twin, audit, components, word_counts

from streamlda import Engine
from streamlda.graph import recount

SEEDS = range(int(os.environ.get("SEEDS", 4)))


def tiny_budgets(seed):
    rng = random.Random(seed)
    most = {"users": 30, "words": 100, "tokens": 500, "posts": 60, "links": 100, "ties": 100}
    tight = rng.sample(sorted(most), rng.randint(1, 6))
    return {f"max_{name}": rng.choice([1, 2, rng.randint(3, most[name])]) for name in tight}


@pytest.mark.parametrize("seed", SEEDS)
def test_the_store_equals_its_twin(seed):
    engine, twin = Engine(topics=5, seed=seed, kinds=["follow"]), Twin()
    for batch in batches(medley(seed, 2000, users=[8, 30, 80][seed % 3]), seed):
        engine.learn_many(batch)
        twin.learn(batch)
        assert ties(engine) == twin.ties()
        assert set(engine.users()) == twin.users
        assert word_counts(engine) == twin.word_counts()
        audit(engine)
    everyone = sorted(twin.users)
    for user in everyone:
        allowed = [twin.may_suggest(user, target) for target in everyone]
        assert (engine.score(user, everyone, linked=True) > 0).tolist() == allowed


@pytest.mark.parametrize("tight", ["users", "ties", "links"])
@pytest.mark.parametrize("seed", SEEDS)
def test_the_two_tiers_together_equal_the_twin(seed, tight):
    """Posts do not go dormant, so no link here leans on one; and only a follow keeps its id past
    `max_links`. A link with no id is counted, but not by kind.
    """
    kinds = ["follow"] if tight == "links" else ["follow", "reply", "like"]
    budget = {f"max_{tight}": [1, 3, 7][seed % 3]}
    engine, twin = Engine(topics=3, seed=seed, kinds=["follow"], **budget), Twin()
    events = medley(seed, 3000, users=[12, 40, 300][seed % 4 % 3], kinds=kinds)
    events = [event for event in events if not event.keys() & {"post", "target_post"}]
    for batch in batches(events, seed):
        updates = engine.learn_many(batch)
        twin.learn(batch)
        found, expected = ties(engine), twin.ties()
        assert {p: each[1] for p, each in found.items()} == {p: e[1] for p, e in expected.items()}
        assert all(found[pair][0] >= links for pair, (links, _) in expected.items())
        assert found == expected or len(kinds) > 1
        assert set(engine.users()) == twin.users
        for update in updates:
            assert all(twin.may_suggest(update.user, each.target) for each in update.suggestions)
        audit(engine)
    assert engine.stats().dormant["ties"] > 20 and engine.stats().dormant["links"]
    everyone = sorted(twin.users)
    for user in everyone[:40]:
        allowed = {target for target in everyone if twin.may_suggest(user, target)}
        tied = {target: each[1] for (source, target), each in expected.items() if source == user}
        followed = {target for target in tied if "follow" in tied[target]}
        for asked, left_out in ({"linked": True}, ()), ({}, tied), ({"kind": "follow"}, followed):
            assert set(targets(engine.suggest(user, 999, **asked))) == allowed.difference(left_out)
        assert engine.profile(user).out_degree == len(tied)


@pytest.mark.parametrize("seed", [*SEEDS, *(seed + 1000 for seed in SEEDS)])
def test_tiny_budgets_keep_counts_right_and_scores_finite(seed):
    engine = Engine(topics=3, model_kind=[None, "follow"][seed % 2], **tiny_budgets(seed))
    for batch in batches(medley(seed, 1500, users=50), seed):
        for update in engine.learn_many(batch):
            scores = [each.score for each in update.suggestions]
            assert all(score > 0 for score in scores) and sum(scores) <= 1 + 1e-4
            assert all(each.target for each in update.suggestions)
        audit(engine)
        everyone = engine.users()
        for user in everyone[:3]:
            assert 0 <= engine.score(user, everyone).sum() <= 1 + 1e-4
            assert np.isfinite(engine.affinity(user, everyone)).all()
    assert any(engine.stats().expired.values())


@pytest.mark.parametrize("model_kind", [None, "follow"])
@pytest.mark.parametrize("credit", ["ample", "scarce"])
@pytest.mark.parametrize("seed", SEEDS)
def test_cliques_equal_networkx_while_a_giant_forms_and_crumbles(seed, credit, model_kind):
    rng, engine = random.Random(seed), Engine(topics=2, model_kind=model_kind, lists_per_event=0)
    users, held = [f"u{number}" for number in range(rng.choice([10, 40]))], []
    kept_up = with_pivot = 0
    engine.learn_many(post(user, f"word{user} more words") for user in users)
    for turn in range(150):
        batch, wanted = [], len(users) * (0.5 + turn % 50 / 12)
        for _ in range(rng.choice([1, 1, 12])):
            if len(held) < wanted * rng.uniform(0.8, 1.2):
                held.append((*rng.sample(users, 2), rng.choice(["follow", "follow", "like"])))
                batch.append(link(*held[-1]))
            else:
                batch.append(unlink(*held.pop(rng.randrange(len(held)))))
        cliques = engine._state.cliques
        if turn % 20 == 19:
            recount.recount(cliques, engine.seq)  # puts a pivot in place
        if credit == "scarce" and turn % 3 == 0 and cliques.credit >= 0:
            cliques.credit = rng.choice([-1, 0])
            batch += [forget(rng.choice(users))]
        elif turn % 37 == 36 and cliques.pivot:
            batch += [forget(engine._state.directory.names[cliques.pivot])]
        engine.learn_many(batch)
        kept_up, with_pivot = kept_up + (cliques.credit >= 0), with_pivot + (cliques.pivot != 0)
        assert set(map(frozenset, engine.cliques())) == components(engine)
        if turn % 10 == 0:
            audit(engine)
    assert kept_up > 100 and with_pivot > 10


@pytest.mark.parametrize("seed", SEEDS[:2])
def test_credit_runs_out_in_the_middle_of_a_search(seed):
    """Closing and cutting a long ring costs far more than one change earns."""
    rng, engine = random.Random(seed), Engine(topics=2, lists_per_event=0)
    ring = [(number, (number + 1) % 1500) for number in range(1500)]
    engine.learn_many([*(post(number) for number in range(0, 1500, 7)), *(link(*e) for e in ring)])
    cliques, stale = engine._state.cliques, 0
    for turn in range(16):
        if turn % 2 == 0:
            edge = rng.choice(ring)
        if cliques.credit >= 0:
            cliques.credit = rng.randrange(4000)
        engine.learn_many([(link if turn % 2 else unlink)(*edge)] * rng.choice([1, 1, 30]))
        stale += cliques.credit < 0
        assert [len(members) for members in engine.cliques()] == [1500] * (turn % 2)
    audit(engine)
    assert stale


@pytest.mark.parametrize("seed", SEEDS[:2])
def test_asking_saving_and_loading_change_nothing(seed, tmp_path):
    settings = {"topics": 5, "seed": seed, "kinds": ["follow"], "max_users": 45, "max_posts": 99}
    plain, asked, resumed = (Engine(**settings) for _ in range(3))
    for turn, batch in enumerate(batches(medley(seed, 2500, users=50), seed)):
        updates = plain.learn_many(batch)
        assert asked.learn_many(batch) == updates == resumed.learn_many(batch)
        for user in "u0", f"u{turn}", "stranger":
            asked.suggest(user, 5, linked=True), asked.suggest(user, 300, kind="follow")
            asked.score(user, ["u1", "nobody"]), asked.affinity(user, ["u1", "nobody"])
            asked.explain(user, "u2"), asked.ranks(user, "u2"), asked.profile(user)
        asked.topics(), asked.cliques(), asked.stats(), asked.find("u"), list(asked.ties())
        if turn % 5 == 0:
            resumed.save(tmp_path / "model")
            resumed = Engine.load(tmp_path / "model")
        elif turn % 7 == 0:
            resumed = pickle.loads(pickle.dumps(resumed))
    assert differences(saved(plain), saved(asked)) == []
    assert differences(saved(plain), saved(resumed)) == []


@pytest.mark.parametrize("seed", SEEDS[:2])
def test_redelivering_all_that_has_an_id_changes_nothing(seed):
    events, engine = medley(seed, 1500), Engine(topics=3)
    engine.learn_many(events)

    def known():
        lists = [engine.suggest(user) for user in engine.users()]
        return engine.seq, engine.stats().held, ties(engine), word_counts(engine), lists

    before = known()
    assert engine.learn_many([event for event in events if event.get("id")]) == []
    assert known() == before
