"""Communities of users, by networkx's Louvain method."""

from typing import NamedTuple

import numpy as np

from streamlda.describing.describer import shown_rows
from streamlda.errors import InvalidQuestion
from streamlda.kernels.jit.compiler import kernel
from streamlda.kernels.structs import Array
from streamlda.policy import rules
from streamlda.policy.rules import Policy
from streamlda.results import Groups
from streamlda.state import State


class Graph(NamedTuple):
    """A copy, so that the engine can go on learning while Louvain runs."""

    names: list[str]
    ties: Array


def shown_graph(state: State, kind: str | None) -> Graph:
    """The ties between users who may be shown, and are in no block with each other."""
    kinds = state.directory.kinds
    if kind is not None and kind not in kinds:
        raise InvalidQuestion(f"no link has had the kind {kind!r:.40}")
    rows = state.ties.rows
    ties = rows[rows["kinds"] >> kinds[kind] & 1 == 1 if kind else rows["kinds"] != 0]
    kept = np.isin(ties["source"], shown_rows(state))
    _screen(state.policy, ties, kept)
    return Graph(state.directory.names.copy(), ties[kept])


@kernel
def _screen(policy: Policy, ties: Array, kept: Array) -> None:
    for place, tie in enumerate(ties):
        reader = rules.as_reader(policy, policy.users.keys[tie.source])
        kept[place] &= rules.may_name(policy, reader, tie.target)


def louvain(graph: Graph, resolution: float, seed: int) -> Groups:
    """Direction is ignored. A tie weighs log₂(1 + its links), so that no chatty pair rules."""
    import networkx as nx

    if not 0 < resolution < np.inf:
        raise InvalidQuestion(f"resolution must be above 0, but is {resolution}")
    ties, both_ways = graph.ties, nx.MultiGraph()  # Louvain adds up parallel edges
    weights = np.log2(1 + np.maximum(ties["links"], 1))
    both_ways.add_weighted_edges_from(
        zip(ties["source"].tolist(), ties["target"].tolist(), weights.tolist(), strict=True)
    )
    found = nx.community.louvain_communities(both_ways, resolution=resolution, seed=seed)
    degrees = dict(both_ways.degree(weight="weight"))
    return Groups(
        [graph.names[user] for user in sorted(members, key=lambda user: (-degrees[user], user))]
        for members in sorted(found, key=len, reverse=True)
    )
