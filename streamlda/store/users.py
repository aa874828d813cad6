"""The active users: a row for each, found by the hash of their id."""

import numpy as np

from streamlda.dormant import vertices
from streamlda.dormant.vertices import Vertices
from streamlda.kernels import linked_lists, slabs, table
from streamlda.kernels.jit.compiler import inline, kernel, routine
from streamlda.kernels.linked_lists import LinkedLists
from streamlda.kernels.slabs import ASIDE, USED, Slab
from streamlda.kernels.structs import Scratch, Struct, zeros
from streamlda.kernels.table import Table
from streamlda.store.batch import key_of

# What happened to a user during the current step.
WROTE, LOST_TEXT, LINKED, RETRACTED, WISHED, LEFT, WOKE = 1, 2, 4, 8, 16, 32, 64


class Touched(Scratch):
    def __init__(self, slab: Slab) -> None:
        self.count = 0
        self.users = zeros(0, np.int32)
        self.changes = slab.column(self, "changes", np.uint8)


class Users(Struct):
    def __init__(self) -> None:
        self.slab = Slab()  # in order of last appearance; those who have just left are set aside
        self.table = Table()
        self.keys = self.slab.column(self, "keys", np.int64)
        # Users with no post and at most one tie. A flood of new ids makes room among these.
        self.bystanders = LinkedLists(self.slab, Slab())
        self.is_bystander = self.slab.column(self, "is_bystander", np.bool_)
        self.touched = Touched(self.slab)
        self.dormant = Vertices(self.slab)

    def reserve(self, rows: int) -> None:
        for part in self.slab, self.table:
            part.reserve(rows)
        if len(self.touched.users) < len(self.keys):
            self.touched.users = zeros(2 * len(self.keys), np.int32)

    def find(self, user: str | int) -> int:
        """The user's row, or 0."""
        return table.find(self.table, key_of(user))

    def number(self, user: str | int) -> int:
        """The user's row, or minus their vertex if they are dormant, or 0."""
        return number(self, key_of(user))


@kernel
def number(users: Users, key: int) -> int:
    return table.find(users.table, key) or -vertices.find(users.dormant, key)


@inline
def row_of(user: int) -> int:
    """Where to read about a user of either tier. Someone dormant reads as zeros."""
    return max(user, 0)


@inline
def key_at(users: Users, user: int) -> int:
    return int(users.keys[user] if user >= 0 else users.dormant.rows[-user].key)


@inline
def count(users: Users) -> int:
    """In both tiers."""
    return users.table.size + linked_lists.length(users.dormant.slab, vertices.ASLEEP)


@inline
def places(users: Users) -> int:
    """To draw from, with `at`."""
    return len(users.keys) + len(users.dormant.rows) - 1


@inline
def at(users: Users, place: int) -> int:
    """Each user's number is at one place. The others give a number that is nobody's."""
    vertex = place - len(users.keys) + 1
    return place if vertex < 1 else -vertex * (not users.dormant.row_of[vertex])


@routine
def admit(users: Users, key: int) -> int:
    """The user's row, made if need be. They become the last to expire."""
    user = table.find(users.table, key)
    if user:
        linked_lists.renew(users.slab, USED, user)
        if users.is_bystander[user]:
            linked_lists.renew(users.bystanders, 0, user)
    else:
        user = slabs.take(users.slab)
        table.put(users.table, key, user)
        linked_lists.attach(users.bystanders, 0, user)
        users.keys[user], users.is_bystander[user] = key, True
    return user


@routine
def establish(users: Users, user: int) -> None:
    if users.is_bystander[user]:
        linked_lists.detach(users.bystanders, 0, user)
        users.is_bystander[user] = False


@routine
def retire(users: Users, user: int) -> None:
    """The user can no longer be found. Their row is released when the step ends."""
    table.discard(users.table, users.keys[user])
    establish(users, user)
    slabs.shift(users.slab, user, USED, ASIDE)
    touch(users, user, LEFT)


@routine
def touch(users: Users, user: int, change: int) -> None:
    touched = users.touched
    if not touched.changes[user]:
        touched.users[touched.count] = user
        touched.count += 1
    touched.changes[user] |= change


@kernel
def clear_touched(users: Users) -> None:
    for user in users.touched.users[: users.touched.count]:
        users.touched.changes[user] = 0
    users.touched.count = 0
