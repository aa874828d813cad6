"""One source's candidates, each with the features that were summed while finding them."""

from collections.abc import Sequence

import numpy as np

from streamlda.dormant import vertices
from streamlda.features import retrieved
from streamlda.graph import ties
from streamlda.graph.ties import CONTACTS, OUT
from streamlda.kernels.jit import vectors
from streamlda.kernels.jit.compiler import inline, routine
from streamlda.kernels.jit.vectors import LANES, store
from streamlda.kernels.recents import INTERACTION
from streamlda.kernels.slabs import Lookup
from streamlda.kernels.structs import Array, Scratch, zeros
from streamlda.policy import rules
from streamlda.policy.rules import Policy
from streamlda.policy.sorts import EVERY_SORT, is_among
from streamlda.retrieval.indexes import Indexes
from streamlda.settings import FeatureGroup

SLOTS = 8192  # more than the candidate sources and the popular pool can fill together
CONTACTS_SOURCE = list(retrieved.SOURCES).index("contacts")


class Candidates(Scratch):
    """Slot 0 stands for everyone who was not found, and has no retrieved features."""

    def __init__(self, indexes: Indexes, policy: Policy, hidden: Sequence[FeatureGroup]) -> None:
        self.features = indexes.features
        self.indexes = indexes
        self.policy = policy
        self.enabled = np.array([each.group not in hidden for each in retrieved.SOURCES.values()])
        self.source = 0  # a row; 0 for someone unknown or dormant
        self.origin = 0  # the source's number, which the walks start from
        self.reader = 0  # the source, as the policy knows them
        self.excluded_kinds = 0  # of a tie from the source
        self.sorts = EVERY_SORT
        self.count = 1
        self.users = zeros(SLOTS, np.int32)  # numbers
        self.retrieved = zeros((SLOTS, retrieved.WIDTH), np.float32)
        self.rows = zeros(SLOTS, np.int32)  # where the ranker has described each, if it has
        self.is_contact = zeros((SLOTS, 2), np.bool_)  # by direction
        self.reached = zeros(SLOTS + LANES, np.float32)  # a walk's chances of being at each
        self.chosen = zeros(SLOTS + 1, np.int32)
        self.hops = zeros((3, CONTACTS), INTERACTION)  # the contacts that a walk is going through
        users = indexes.features.users
        self.slot_of = Lookup(users.slab, np.uint16, users.dormant.slab)


@routine
def clear(candidates: Candidates) -> None:
    for slot in range(candidates.count):
        candidates.slot_of.values[candidates.users[slot]] = 0
        candidates.rows[slot] = 0
        candidates.is_contact[slot, 0] = candidates.is_contact[slot, 1] = False
        for start in range(0, retrieved.WIDTH, LANES):
            store(candidates.retrieved[slot], start, vectors.splat(0))
    candidates.count = 1


@inline
def slot_of(candidates: Candidates, user: int) -> int:
    return int(candidates.slot_of.values[user])


@inline
def include(candidates: Candidates, user: int) -> int:
    """The user's slot, made if need be. There is no branch: it could not be predicted."""
    slot, count = slot_of(candidates, user), candidates.count
    candidates.count = count + (slot == 0)
    slot += count * (slot == 0)
    candidates.slot_of.values[user], candidates.users[np.uint32(slot)] = slot, user
    return slot


@inline
def contacts_of(candidates: Candidates, user: int, direction: int, most: int, hop: int) -> Array:
    """The user's latest, in both tiers. They last until the next call for the same `hop`."""
    return ties.latest(candidates.features.ties, user, direction, most, candidates.hops[hop])


@inline
def passing_through(
    candidates: Candidates, user: int, direction: int, most: int, hop: int
) -> Array:
    """As `contacts_of`, for a walk that will go on from each. Their lists start loading."""
    graph, found = candidates.features.ties, contacts_of(candidates, user, direction, most, hop)
    if vertices.exist(graph.vertices):
        for is_second in False, True:
            for contact in found:
                ties.fetch_dormant(graph, contact.user, is_second)
    return found


@inline
def tie_with(candidates: Candidates, target: int, direction: int) -> int:
    """The active tie from the source (OUT) or to them (IN). Contacts rule out most lookups."""
    graph, source = candidates.features.ties, candidates.source
    contacts = graph.targets[source] if direction == OUT else graph.sources[source]
    all_found = candidates.enabled[CONTACTS_SOURCE] and not contacts[CONTACTS - 1].user
    if all_found and not candidates.is_contact[slot_of(candidates, target), direction]:
        return 0
    if direction == OUT:
        return ties.find(graph, source, target)
    return ties.find(graph, target, source)


@inline
def is_eligible(candidates: Candidates, target: int) -> bool:
    """Whether the policy allows the target, who is of a wanted sort, and is not yet tied."""
    policy, excluded = candidates.policy, candidates.excluded_kinds
    if target == candidates.origin or not rules.may_suggest(policy, candidates.reader, target):
        return False
    if candidates.sorts != EVERY_SORT and not is_among(policy.sorts, target, candidates.sorts):
        return False
    if not excluded:
        return True
    graph = candidates.features.ties
    kinds = graph.rows[tie_with(candidates, target, OUT)].kinds
    return not (kinds or ties.dormant_summary(graph, candidates.origin, target).kinds) & excluded
