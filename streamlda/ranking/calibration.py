"""Lowers the scores that have come true less often than they said. Their order stays.

A model that is trained by replay is too sure of its best guesses. So its chances are tallied
against what happened, at knots 1, ½, ¼ and so on, and read off the line between two knots.
"""

from streamlda.kernels.jit import vectors
from streamlda.kernels.jit.compiler import inline, routine
from streamlda.kernels.jit.vectors import LANES, Vector, load, store
from streamlda.kernels.structs import Array

ANYONE, NEWCOMER, FIRST = 0, 1, 2  # outcomes: the two catch-alls, then the shortlist
TALLIES = 2 * LANES  # at each knot, the hits that were expected; then those that came
_LOWEST = 2.0 ** (1 - LANES)
_MEMORY = 300  # expected hits at one knot, which settle it to within about 6%
_PRIOR = 3.0  # hits, as if they had gone as at the knot below
_LEAST_RISE = 1.05  # from knot to knot, so that no two scores become equal


@inline
def _nearness(chance: float) -> Vector:
    """The chance's share in each knot."""
    apart = vectors.rough_log2(vectors.splat(max(chance, _LOWEST))) + vectors.lane_numbers(0)
    return vectors.maximum(1 - vectors.maximum(apart, 0 - apart), 0)


@routine
def learn(tallies: Array, chances: Array, count: int, outcome: int) -> None:
    expected = vectors.splat(0)
    for chance in chances[FIRST:count]:
        expected += _nearness(chance) * chance
    kept = 1 - expected / _MEMORY
    hits = _nearness(chances[outcome]) * (outcome >= FIRST)
    store(tallies, 0, load(tallies, 0) * kept + expected)
    store(tallies, LANES, load(tallies, LANES) * kept + hits)


@routine
def fit(tallies: Array, curve: Array) -> None:
    """Write what a chance at each knot becomes. None is raised, so they still sum to 1 at most."""
    knot, ratio, below = _LOWEST, 1.0, 0.0
    for lane in range(LANES - 1, -1, -1):
        ratio = min((tallies[LANES + lane] + _PRIOR * ratio) / (tallies[lane] + _PRIOR), 1.0)
        curve[lane] = below = max(knot * ratio, below * _LEAST_RISE)
        knot *= 2


@inline
def apply(curve: Array, chance: float) -> float:
    lowered = vectors.total(_nearness(min(chance, 1.0)) * load(curve, 0))
    return float(lowered * min(chance / _LOWEST, 1.0))
