"""Tells people from items, such as hashtags, by who acts, and learns which each kind links to.

Whoever has posted or linked is a person. Any other id is of the sort of the kind that first linked
to it. A kind links to items if its targets next to never act.
"""

from collections.abc import Sequence

import numpy as np

from streamlda.kernels.jit.compiler import inline, kernel, routine
from streamlda.kernels.structs import Struct, zeros
from streamlda.store.users import Users

PERSON, SORTS = 0, 64  # a set of sorts is a bit for each
EVERY_SORT = -1
_FEWEST_LINKS = 20  # of a kind, to ids already known, before it is judged
_RARE = 0.01  # a smaller share of a kind's links are taken for stray ones


class Sorts(Struct):
    def __init__(self, users: Users, predicted: Sequence[int]) -> None:
        self.dormant = users.dormant
        self.of_user = users.slab.column(self, "of_user", np.int8)
        self.links = zeros((SORTS, SORTS), np.int64)  # by the kind's own sort, and the target's
        self.totals = zeros(SORTS, np.int64)
        self.acted = zeros(SORTS, np.int64)  # ids of each sort that went on to act
        self.used = self.items = 0
        self.changed = False  # whether `items` has, unknown to the publisher
        self.predicted = np.array([min(kind + 1, SORTS - 1) for kind in predicted], np.int64)
        self.suggested = np.full(1 + len(predicted), EVERY_SORT)  # for any kind, then for each


@inline
def _of(sorts: Sorts, user: int) -> int:
    return int(sorts.of_user[user] if user >= 0 else sorts.dormant.rows[-user].sort)


@inline
def _set(sorts: Sorts, user: int, sort: int) -> None:
    if user >= 0:
        sorts.of_user[user] = sort
    else:
        sorts.dormant.rows[-user].sort = sort


@inline
def is_among(sorts: Sorts, user: int, wanted: int) -> bool:
    return bool(wanted >> _of(sorts, user) & 1)


@inline
def is_item(sorts: Sorts, user: int) -> bool:
    return is_among(sorts, user, sorts.items)


@inline
def acted(sorts: Sorts, user: int) -> None:
    sorts.acted[_of(sorts, user)] += _of(sorts, user) != PERSON
    _set(sorts, user, PERSON)


@inline
def linked(sorts: Sorts, kind: int, target: int, is_blank: bool) -> None:
    own = min(kind + 1, SORTS - 1)
    sorts.used |= 1 << own
    if is_blank:
        _set(sorts, target, own)
    else:  # that one just seen has not acted tells nothing
        sorts.links[own, _of(sorts, target)] += 1
        sorts.totals[own] += 1


@kernel
def judge(sorts: Sorts) -> None:
    """Work out which sorts are items, and which each list may hold."""
    items = 0
    for own, total in enumerate(sorts.totals):
        least = _RARE * total * (1 + (sorts.items >> own & 1))  # so that it does not flicker
        if total >= _FEWEST_LINKS and sorts.links[own, PERSON] + sorts.acted[own] < least:
            items |= 1 << own
    sorts.changed, sorts.items = sorts.changed | (items != sorts.items), items
    sorts.suggested[0] = 0 if items else EVERY_SORT
    for own in range(SORTS if items else 0):
        sorts.suggested[0] |= _linked_to(sorts, own) if sorts.used >> own & 1 else 0
    for number, own in enumerate(sorts.predicted):
        sorts.suggested[1 + number] = _linked_to(sorts, own) if items else EVERY_SORT


@routine
def _linked_to(sorts: Sorts, own: int) -> int:
    found = 1 << own if sorts.items >> own & 1 else ~sorts.items
    for sort in range(1, SORTS):
        found |= (sorts.links[own, sort] > _RARE * sorts.totals[own]) << sort
    return found
