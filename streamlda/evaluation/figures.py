"""From trials to figures, each with a 95% interval."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray
from scipy.special import digamma, stdtrit

from streamlda.evaluation.trials import (
    ALL_LINKS,
    CHANCE,
    FIRST_TIME,
    NO_LINKS_YET,
    OURS,
    REPEATED,
    Trial,
)

MAIN_GROUPS = [FIRST_TIME, REPEATED, ALL_LINKS, NO_LINKS_YET]
SCORE_BANDS = [0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1]
PARTS = 10  # of the users, whose disagreement gives average precision its interval


class Estimate(Struct, frozen=True):
    """The 95% interval is `value` ± `margin`. One user's links alone give no margin."""

    value: float
    margin: float | None


class MethodFigures(Struct, frozen=True, omit_defaults=True):
    """`mean_rank` is the predictive link rank, for which lower is better.

    `auc` is the share of its competitors that a target is ahead of. `average_precision` is against
    one random competitor for each link, where they were drawn.
    """

    mrr: Estimate
    hits_at_1: Estimate
    hits_at_k: Estimate
    mean_rank: Estimate
    auc: Estimate
    average_precision: Estimate | None = None


class Figures(Struct, frozen=True):
    """One group of links. `lift` is our MRR over that of the heuristic best in hindsight."""

    links: int
    methods: dict[str, MethodFigures]
    best_heuristic: str
    lift: Estimate
    chance_mrr: float  # of a random order


class Band(Struct, frozen=True):
    """Suggestions with scores from `low` to `high`, and how often the next link went there."""

    low: float
    high: float
    suggestions: int
    mean_score: float
    came_true: Estimate

    @property
    def label(self) -> str:
        return f"{100 * self.low:g}–{100 * self.high:g}%"


class Users:
    """Estimates over links, allowing for one user's links being alike (clustered errors)."""

    def __init__(self, sources: ArrayLike) -> None:
        self._of_link = np.unique(sources, return_inverse=True)[1]

    def ratio(self, above: ArrayLike, below: ArrayLike) -> Estimate:
        tops, bottoms = np.bincount(self._of_link, above), np.bincount(self._of_link, below)
        users, total = len(tops), bottoms.sum()
        value = float(tops.sum() / total)
        if users < 2:
            return Estimate(value, None)
        error = np.linalg.norm(tops - value * bottoms) / total * np.sqrt(users / (users - 1))
        return Estimate(value, float(stdtrit(users - 1, 0.975) * error))

    def mean(self, values: ArrayLike) -> Estimate:
        return self.ratio(values, np.ones(len(self._of_link)))


def group_figures(trials: Sequence[Trial], group: str, k: int = 10) -> Figures | None:
    """None if no trial falls in the group."""
    members = [trial for trial in trials if group in trial.ranks]
    if not members:
        return None
    users = Users([trial.source for trial in members])
    ranks = {
        method: np.array([trial.ranks[group][method] for trial in members])
        for method in members[0].ranks[group]
    }
    entrants = 2 * ranks.pop(CHANCE) - 1
    paired = [trial for trial in members if group in trial.negatives]
    methods = {
        method: MethodFigures(
            mrr=users.mean(1 / rank),
            hits_at_1=users.mean(rank <= 1),
            hits_at_k=users.mean(rank <= k),
            mean_rank=users.mean(rank),
            auc=users.mean(_ahead_of(rank, entrants)),
            average_precision=_average_precision(paired, group, method) if paired else None,
        )
        for method, rank in ranks.items()
    }
    best = max((name for name in methods if name != OURS), key=lambda m: methods[m].mrr.value)
    lift = users.ratio(1 / ranks[OURS], 1 / ranks[best])
    chance = np.mean((digamma(entrants + 1) + np.euler_gamma) / entrants)  # harmonic number / n
    return Figures(len(members), methods, best, lift, float(chance))


def _ahead_of(ranks: NDArray[np.float64], entrants: NDArray[np.float64]) -> NDArray[np.float64]:
    """The share of the others that each rank is ahead of. A walkover counts as a tie."""
    return np.where(entrants > 1, (entrants - ranks) / np.maximum(entrants - 1, 1), 0.5)


def _average_precision(trials: Sequence[Trial], group: str, method: str) -> Estimate:
    """Pairs are scored by their place in the source's ranking, which compares across sources."""
    from sklearn.metrics import average_precision_score  # slow to import, and seldom needed

    ranks = np.array([[t.ranks[group][method], t.negatives[group][method]] for t in trials])
    scores = _ahead_of(ranks, np.array([[2 * t.ranks[group][CHANCE] - 1] for t in trials]))

    def precision(pairs: NDArray[np.float64]) -> float:
        return float(average_precision_score(np.tile([1, 0], len(pairs)), pairs.ravel()))

    part_of = np.array([trial.source % PARTS for trial in trials])
    parts = [precision(scores[part_of == part]) for part in np.unique(part_of)]
    return Estimate(precision(scores), Users(np.arange(len(parts))).mean(parts).margin)


def figures(trials: Sequence[Trial], k: int = 10) -> dict[str, Figures]:
    """Every group that has links: the main ones, then the kinds."""
    kinds = sorted({group for trial in trials for group in trial.ranks} - set(MAIN_GROUPS))
    found = {group: group_figures(trials, group, k) for group in MAIN_GROUPS + kinds}
    return {group: result for group, result in found.items() if result}


def reliability(trials: Sequence[Trial]) -> list[Band]:
    """Whether scores are probabilities. Links to strangers count: every suggestion missed."""
    scores = np.array([score for trial in trials for score in trial.scores])
    hits = np.array([at == trial.hit for trial in trials for at in range(len(trial.scores))])
    return score_bands(scores, hits, np.array([t.source for t in trials for _ in t.scores]))


def score_bands(
    scores: NDArray[np.float64], hits: NDArray[np.bool_], sources: NDArray[np.generic]
) -> list[Band]:
    """From each suggestion's score, whether it came true, and whose it was."""
    bands = []
    for low, high in pairwise(SCORE_BANDS):
        inside = (scores > low) & (scores <= high)
        if inside.any():
            came_true = Users(sources[inside]).mean(hits[inside])
            bands.append(
                Band(low, high, int(inside.sum()), float(scores[inside].mean()), came_true)
            )
    return bands
