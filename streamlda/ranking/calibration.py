"""Makes scores say how often they have come true. Their order stays.

A model that is trained by replay is too sure of its best guesses. So its chances are tallied
against what happened, at knots 1, ½, ¼ and so on, and read off the line between two knots.
"""

from streamlda.kernels.jit import vectors
from streamlda.kernels.jit.compiler import inline, kernel, routine
from streamlda.kernels.jit.vectors import LANES, Vector, load, store
from streamlda.kernels.structs import Array

ANYONE, NEWCOMER, FIRST = 0, 1, 2  # outcomes: the two catch-alls, then the shortlist
# At each knot: the hits that were expected, those that came, and the share to add to a chance.
_EXPECTED, _HITS, _CHANGE, TALLIES = range(0, 4 * LANES, LANES)
_LOWEST = 2.0 ** (1 - LANES)
_MEMORY = 300  # expected hits at one knot, which settle it to within about 6%
_RECENT = 4  # a young model changes fast, so only the last quarter or so of the stream counts
_PRIOR = 3.0  # hits, as if they had gone as at the knot below
_LEAST_RISE = 1.05  # from knot to knot, so that no two scores become equal


@inline
def _nearness(chance: float) -> Vector:
    """The chance's share in each knot."""
    apart = vectors.rough_log2(vectors.splat(min(max(chance, _LOWEST), 1.0)))
    apart += vectors.lane_numbers(0)
    return vectors.maximum(1 - vectors.maximum(apart, 0 - apart), 0)


@routine
def learn(tallies: Array, chances: Array, floor: float, outcome: int) -> None:
    """It takes effect at the next `fit`, so that a step's links are all scored alike."""
    expected = vectors.splat(0)
    for chance in chances[FIRST:]:
        expected += _nearness(chance + floor) * (chance + floor)
    kept = 1 - expected / _MEMORY
    hits = _nearness(chances[outcome] + floor) * (outcome >= FIRST)
    store(tallies, _EXPECTED, load(tallies, _EXPECTED) * kept + expected)
    store(tallies, _HITS, load(tallies, _HITS) * kept + hits)


@kernel
def fit(all_tallies: Array, growth: float) -> None:
    """`growth` is the share of the stream that has come since the last time."""
    for tallies in all_tallies:
        for start in _EXPECTED, _HITS:
            store(tallies, start, load(tallies, start) / (1 + _RECENT * growth))
        knot, ratio, below = _LOWEST, 1.0, 0.0
        for lane in range(LANES - 1, -1, -1):
            ratio = (tallies[_HITS + lane] + _PRIOR * ratio) / (tallies[_EXPECTED + lane] + _PRIOR)
            below = max(knot * ratio, below * _LEAST_RISE)
            tallies[_CHANGE + lane] = below / knot - 1
            knot *= 2


@routine
def set_curve(tallies: Array, chances: Array, floor: float, others: int, curve: Array) -> None:
    """Write what a chance at each knot becomes, such that the shortlist's, and those of so many
    `others` at the floor, still sum to 1 at most.
    """
    values = vectors.rough_exp2(0 - vectors.lane_numbers(0)) * (1 + load(tallies, _CHANGE))
    shares = vectors.splat(0)
    for chance in chances[FIRST:]:
        shares += _shares(chance + floor)
    room = max(1 - floor * others, 1e-6)
    store(curve, 0, values / max(vectors.total(shares * values) / room, 1.0))


@inline
def _shares(chance: float) -> Vector:
    return _nearness(chance) * min(chance / _LOWEST, 1.0)


@inline
def apply(curve: Array, chance: float) -> float:
    return float(vectors.total(_shares(chance) * load(curve, 0)))
