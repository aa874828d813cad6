"""The usual rules of thumb, as baselines to measure the ranker against."""

import math

import numpy as np

from streamlda.features.counters import COUNTERS
from streamlda.features.store import FeatureStore
from streamlda.graph import ties
from streamlda.graph.ties import IN, OUT
from streamlda.kernels import linked_lists
from streamlda.kernels.jit.compiler import inline, kernel
from streamlda.kernels.structs import Array

_POPULAR = [
    lane
    for lane, counter in enumerate(COUNTERS)
    if counter.signal == "received" and counter.events in (100, 600, 4e3, 3e4)
]
_MOST_HOPS = 2_000  # ties followed from any one user
# The first two are in the order of OUT and IN.
_BY_TIES = "last partner", "reciprocity", "adamic-adar", "common neighbours", "friends-of-friends"
_ADAMIC_ADAR, _COMMON, _FRIENDS = 2, 3, 4


def heuristic_scores(features: FeatureStore, source: int) -> dict[str, Array]:
    """Each heuristic's score for every row of users. With "chance", all are level."""
    activity = features.activity
    ages = features.clock.seq - activity.counted_at[:, 0]
    scores = {
        f"popular/{COUNTERS[lane].events:.0f}": activity.counts[:, lane]
        * np.exp2(-ages / COUNTERS[lane].events)
        for lane in _POPULAR
    }
    scores["last active"] = np.maximum(
        activity.histories["posted_at"], activity.histories["sent_at"]
    )
    by_ties = np.zeros((len(_BY_TIES), len(ages)))
    _walk(features, source, by_ties)
    return scores | dict(zip(_BY_TIES, by_ties, strict=True)) | {"chance": np.zeros(len(ages))}


@inline
def _counts_once(features: FeatureStore, tie: int, direction: int) -> bool:
    """A mutual pair is one neighbour, counted at its outgoing tie."""
    row = features.ties.rows[tie]
    return direction == OUT or not ties.find(features.ties, row.target, row.source)


@kernel
def _walk(features: FeatureStore, source: int, scores: Array) -> None:
    graph = features.ties
    for first in OUT, IN:
        tie = linked_lists.newest(ties.side(graph, first), source)
        for _ in range(min(ties.active_degree(graph, source, first), _MOST_HOPS)):
            middle = ties.far_end(graph, tie, first)
            scores[first, middle] = graph.rows[tie].seq
            if _counts_once(features, tie, first):
                neighbours = _spread(features, middle, scores[_COMMON], 1.0, IN)
                weight = 1 / math.log(max(neighbours, 2))
                _spread(features, middle, scores[_ADAMIC_ADAR], weight, IN)
            if first == OUT:
                _spread(features, middle, scores[_FRIENDS], 1.0, OUT)
            tie = linked_lists.older(ties.side(graph, first), tie)


@inline
def _spread(features: FeatureStore, user: int, scores: Array, weight: float, last: int) -> int:
    """Add `weight` to the user's neighbours, by ties OUT and, if it is `last`, IN. Count them."""
    graph, count = features.ties, 0
    for direction in range(OUT, last + 1):
        tie = linked_lists.newest(ties.side(graph, direction), user)
        for _ in range(min(ties.active_degree(graph, user, direction), _MOST_HOPS)):
            if _counts_once(features, tie, direction):
                scores[ties.far_end(graph, tie, direction)] += weight
                count += 1
            tie = linked_lists.older(ties.side(graph, direction), tie)
    return count
