"""The one place that says who may be shown to whom. Every output asks it."""

import math
from collections.abc import Sequence

import numpy as np

from streamlda.kernels import table
from streamlda.kernels.jit.compiler import inline, kernel, routine
from streamlda.kernels.random import scramble
from streamlda.kernels.structs import Array, Record, Struct
from streamlda.kernels.table import Table
from streamlda.policy import blocks, wishes
from streamlda.policy.blocks import Blocks
from streamlda.policy.filters import Attributes
from streamlda.policy.sorts import Sorts
from streamlda.policy.wishes import Wishes
from streamlda.store.clock import Clock
from streamlda.store.users import Users, key_at

HIDDEN = 1  # shown to nobody
RESTRICTED = 2  # in a block, on a list, or has dismissed someone
WAS_FORGOTTEN = 4


class Policy(Struct):
    """Wishes are kept by the hashes of ids, so they hold for users who have no row."""

    def __init__(self, users: Users, clock: Clock, predicted: Sequence[int]) -> None:
        self.users = users
        self.sorts = Sorts(users, predicted)
        self.attributes = Attributes(users, 1 + len(predicted))
        self.blocks = Blocks()
        self.erasures = Wishes(clock)  # lifted when the user returns
        self.consents = Wishes(clock)  # opt-outs by reason; the times of unblocks and attributes
        self.dismissals = Wishes(clock)
        self.flags = Table()  # HIDDEN for the plain opt-out, plus RESTRICTED for each restriction
        self.reasons = Table()  # how many named reasons hide the user
        self.marks = users.slab.column(self, "marks", np.uint8)  # all that in brief, by row
        self.follows = 0  # a bit for each kind of link whose deletion is a dismissal

    def reserve(self, events: int) -> None:
        for part in self.blocks, self.erasures.ids, self.consents.ids, self.dismissals.ids:
            part.reserve(events)
        self.reasons.reserve(events)
        self.flags.reserve(2 * events)


@inline
def pair_key(source: int, other: int) -> int:
    return scramble(source) ^ other


@routine
def mark(policy: Policy, user: int) -> None:
    """Work out a row's marks."""
    policy.marks[user] = _marks_of(policy, policy.users.keys[user])


@routine
def _marks_of(policy: Policy, key: int) -> int:
    flags = table.find(policy.flags, key)
    hidden = flags & HIDDEN or table.find(policy.reasons, key)
    forgotten = wishes.time_of(policy.erasures, key) > -math.inf
    marks = HIDDEN * (hidden != 0) | RESTRICTED * (flags >= RESTRICTED)
    return marks | WAS_FORGOTTEN * forgotten


@routine
def is_erased(policy: Policy, key: int, time: float, is_own_act: bool) -> bool:
    """Whether an event of this time, by or about this user, must be ignored."""
    if not policy.erasures.ids.table.size:
        return False
    user = table.find(policy.users.table, key)
    if user and not policy.marks[user] & WAS_FORGOTTEN:
        return False
    is_gone = not is_own_act and wishes.stands(policy.erasures, key)
    return is_gone or time <= wishes.time_of(policy.erasures, key)


@inline
def ignores_link(policy: Policy, link: Record, target_key: int) -> bool:
    by_source = is_erased(policy, link.actor, link.time, not link.past)
    return by_source or is_erased(policy, target_key, link.time, False)


@inline
def as_reader(policy: Policy, key: int) -> int:
    """The reader to ask about: 0, who is anyone, unless there are rules for this one."""
    return key if table.find(policy.flags, key) >= RESTRICTED else 0


@inline
def may_name(policy: Policy, reader: int, user: int) -> bool:
    """Whether the user, of either tier, may appear in anything that is made for the reader."""
    key = key_at(policy.users, user)
    marks = policy.marks[user] if user >= 0 else _marks_of(policy, key)
    if not key or marks & HIDDEN:
        return False
    return not (reader and marks & RESTRICTED and blocks.between(policy.blocks, reader, key))


@inline
def may_suggest(policy: Policy, reader: int, user: int) -> bool:
    if not may_name(policy, reader, user):
        return False
    return not (
        reader and wishes.stands(policy.dismissals, pair_key(reader, key_at(policy.users, user)))
    )


@kernel
def screen(policy: Policy, reader_key: int, users: Array, suggesting: bool) -> None:
    """Put 0 in place of each user who may not be suggested, or only named, to the reader."""
    reader = as_reader(policy, reader_key)
    for place, user in enumerate(users):
        if not (
            may_suggest(policy, reader, user) if suggesting else may_name(policy, reader, user)
        ):
            users[place] = 0
