import networkx as nx
import numpy as np
import pytest
from scipy.stats import rankdata

from streamlda import Engine
from streamlda.evaluation import trials
from streamlda.evaluation.report import Evaluation
from streamlda.evaluation.rolling import TIME_SHARE, RollingQuality
from streamlda.events import validated
from streamlda.simulations.stream import simulate


def feed(engine, events, *watchers):
    events = validated(events)
    for start in range(0, len(events), 100):
        for watcher in watchers:
            watcher.before(events[start : start + 100])
        outcome = engine.step(events[start : start + 100])
        for watcher in watchers:
            watcher.after(outcome)


def link(source, target, **fields):
    return {"type": "link", "source": source, "target": target, **fields}


@pytest.fixture
def engine():
    engine = Engine(topics=4, kinds=["follow"])
    posts = [{"type": "post", "id": name, "author": name, "text": "chess"} for name in "abcd"]
    engine.learn_many([*posts, link("a", "b", id="old")])
    return engine


@pytest.mark.parametrize(
    ("event", "groups"),
    [
        (link("a", "b"), {"all links", "kind: link", "repeated"}),
        (link("a", "c"), {"all links", "kind: link", "first-time"}),
        (link("a", None, target_post="c"), {"all links", "kind: link", "first-time"}),
        (link("c", "d"), {"all links", "kind: link", "first-time", "no links yet"}),
        (link("new", "d"), {"all links", "kind: link", "first-time", "no links yet"}),
        (
            link("a", "b", kind="follow"),
            {"all links", "kind: follow", "repeated", "first-time: follow"},
        ),
        (link("a", "stranger"), set()),
    ],
)
def test_a_link_falls_in_the_right_groups(engine, event, groups):
    evaluation = Evaluation(engine)
    feed(engine, [event, event], evaluation)
    (trial,) = evaluation.trials
    assert set(trial.ranks) == groups


def test_a_negative_is_one_of_the_targets_competitors(engine):
    question = trials.Question("a", "c", "link")
    found = trials.trial(engine, question, drawn=["a", "c", "b", "d"])
    assert found.negatives["all links"] == engine.ranks("a", "b", linked=True)
    assert found.negatives["first-time"] == engine.ranks("a", "d")


def test_the_baselines_that_count_paths_match_networkx():
    graph, engine = nx.gnm_random_graph(50, 300, seed=2, directed=True), Engine(topics=2)
    engine.learn_many(link(*edge) for edge in graph.edges)
    others, undirected = sorted(set(graph) - {0, *graph[0]}), graph.to_undirected()
    counts = {
        "friends-of-friends": [len({*graph[0]} & {*graph.pred[user]}) for user in others],
        "common neighbours": [len(list(nx.common_neighbors(undirected, 0, b))) for b in others],
        "chance": [0] * len(others),
    }
    for name, paths in counts.items():
        ranks = [engine.ranks(0, user)[name] for user in others]
        assert ranks == rankdata(np.negative(paths)).tolist()


def test_redeliveries_and_self_links_are_not_tested(engine):
    evaluation = Evaluation(engine)
    feed(engine, [link("a", "b", id="old"), link("a", "a")], evaluation)
    assert evaluation.trials == []


def test_random_links_cannot_be_foreseen():
    """They could if a link were learned before it was tested."""
    pairs = np.random.default_rng(0).integers(400, size=(3000, 2)).tolist()
    engine = Engine(topics=4)
    evaluation = Evaluation(engine, skip=1500)
    feed(engine, [link(*pair, time=time) for time, pair in enumerate(pairs)], evaluation)
    assert min(trial.seq for trial in evaluation.trials) >= 1500
    for method in evaluation.report().groups["all links"].methods.values():
        assert method.mean_rank.value == pytest.approx(200, rel=0.1)


def test_the_sample_is_even_and_measuring_changes_nothing():
    events = list(simulate(12_000, users=300))
    watched, alone = Engine(topics=8), Engine(topics=8)
    evaluation = Evaluation(watched, sample=500)
    feed(watched, events, evaluation, RollingQuality(watched))
    feed(alone, events)
    assert watched.suggest("user3") == alone.suggest("user3")

    report = evaluation.report()
    assert 400 < report.tested <= 500
    assert np.mean([trial.seq < 6000 for trial in evaluation.trials]) == pytest.approx(
        0.5, abs=0.08
    )
    assert sum(period.groups["all links"].links for period in report.over_time) == (
        report.tested - report.unranked
    )


def test_a_slow_streams_rolling_figures_are_evaluates_on_its_later_half():
    engine = Engine(topics=8)
    evaluation, rolling = Evaluation(engine), RollingQuality(engine, clock=lambda: 0.0)
    feed(engine, simulate(2000, users=100), evaluation, rolling)
    latest = evaluation.trials[-1].seq
    evaluation.trials = [trial for trial in evaluation.trials if trial.seq >= latest // 2]
    whole, recent = evaluation.report().groups["first-time"], rolling.figures()["first-time"]
    assert recent.links == whole.links
    assert recent.lift.value == pytest.approx(whole.lift.value)


def test_rolling_quality_keeps_to_its_share_of_the_time(monkeypatch):
    now, testing, real_trial = 0.0, 0.0, trials.trial

    def slow_trial(*arguments):
        nonlocal now, testing
        now, testing = now + 0.01, testing + 0.01
        return real_trial(*arguments)

    monkeypatch.setattr(trials, "trial", slow_trial)
    engine = Engine(topics=8)
    rolling = RollingQuality(engine, clock=lambda: now)
    events = list(simulate(10_000, users=100))
    for start in range(0, len(events), 100):
        feed(engine, events[start : start + 100], rolling)
        now += 0.1
    assert testing / now == pytest.approx(TIME_SHARE, rel=0.2)
