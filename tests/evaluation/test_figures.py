import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.metrics import average_precision_score, roc_auc_score

from streamlda.evaluation.figures import Users, figures, reliability
from streamlda.evaluation.lists import spread
from streamlda.evaluation.trials import Trial
from streamlda.runtime.token_bucket import TokenBucket


def ranked(source, ours, popular, recent):
    ranks = {"streamlda": ours, "popular": popular, "recent": recent, "chance": 51}  # of 101
    return Trial(0, source, {"first-time": ranks}, [], None)


def test_figures_match_a_hand_calculation():
    trials = [
        ranked(1, 1, 2, 50),
        ranked(2, 4, 20, 50),
        ranked(3, 10, 5, 50),
        Trial(0, 4, {}, [], None),
    ]
    (group,) = figures(trials, k=4).values()
    ours = group.methods["streamlda"]
    assert group.links == 3
    assert ours.mrr.value == pytest.approx(0.45)
    assert (ours.hits_at_1.value, ours.hits_at_k.value) == pytest.approx((1 / 3, 2 / 3))
    assert ours.mean_rank.value == 5
    assert ours.mean_rank.margin == pytest.approx(4.3027 * np.sqrt(21 / 3), rel=1e-4)
    assert ours.auc.value == pytest.approx(0.96)
    assert group.chance_mrr == pytest.approx(np.mean(1 / np.arange(1, 102)))
    assert set(group.methods) == {"streamlda", "popular", "recent"}
    assert group.best_heuristic == "popular"
    assert group.lift.value == pytest.approx(1.35 / 0.75)


def test_auc_and_precision_are_scikit_learns_on_the_scores_behind_the_ranks():
    rng, trials, pairs = np.random.default_rng(0), [], []
    for source in range(1500):
        scores = rng.normal(size=300)  # the target's, a negative's, and the other competitors'
        scores[0] += 1
        own, rival = rankdata(-scores)[:2]
        ranks, negatives = (
            {"first-time": {"streamlda": rank, "level": 150.5, "chance": 150.5}}
            for rank in (own, rival)
        )
        trials.append(Trial(0, source, ranks, [], None, negatives))
        pairs += scores[:2].tolist()
    ours, level = figures(trials)["first-time"].methods.values()
    truth = [1, 0] * len(trials)
    assert ours.auc.value == pytest.approx(roc_auc_score(truth, pairs), abs=0.015)
    precision = ours.average_precision
    assert precision.value == pytest.approx(average_precision_score(truth, pairs), abs=0.01)
    assert 0.005 < precision.margin < 0.05
    assert level.auc.value == level.average_precision.value == 0.5


def test_the_spread_of_lists_matches_its_definitions():
    found = spread([["a", "b"], ["a", "c"], ["a", "b"], []], accounts=6)
    counts = np.array([3, 2, 1, 0, 0, 0])
    assert (found.coverage, found.widest) == (0.5, 0.75)
    assert found.gini == pytest.approx(abs(counts - counts[:, None]).mean() / (2 * counts.mean()))
    assert spread([[], []], accounts=2) is None


def test_intervals_cover_the_truth_though_a_users_links_are_alike():
    rng = np.random.default_rng(0)
    sources = np.arange(40).repeat(25)
    covered = 0
    for _ in range(400):
        estimate = Users(sources).mean(rng.normal(size=40)[sources] + rng.normal(size=1000))
        covered += abs(estimate.value) <= estimate.margin
    assert 0.92 < covered / 400 < 0.98


def test_one_user_gives_no_interval():
    assert Users([7, 7]).mean([0, 1]).margin is None


def test_reliability_counts_links_to_strangers_as_misses():
    trials = [Trial(0, user, {}, [0.4, 0.03], hit) for user, hit in enumerate([0, 1, None, None])]
    bands = [(b.suggestions, b.mean_score, b.came_true.value) for b in reliability(trials)]
    assert bands == [(4, pytest.approx(0.03), 0.25), (4, pytest.approx(0.4), 0.25)]


def test_a_token_bucket_saves_only_its_reserve():
    now = 0.0
    bucket = TokenBucket(share=0.1, reserve=1, clock=lambda: now)
    now = 1000.0
    assert bucket.spend(1) == 0
    assert bucket.spend(2) == pytest.approx(20)
    now += 21
    assert bucket.spend() == 0
