"""A product's own rules: accounts' attributes, and the filter that one list is made under."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np

from streamlda.errors import InvalidQuestion
from streamlda.events import MAX_ATTRIBUTES, Value
from streamlda.kernels.jit.compiler import inline, routine
from streamlda.kernels.slabs import Lookup, Slab
from streamlda.kernels.structs import Array, Scratch, Struct, zeros
from streamlda.store.batch import key_of
from streamlda.store.users import Users

MAX_VALUES = 32  # that a question may accept for one attribute
NO_LIMIT = 2**31

Where = Mapping[str, Value | Iterable[Value]]


def value_key(column: int, value: Value | None) -> int:
    """Never 0, which stands for no value. A number or a truth value equals its JSON as a string."""
    text = str(value).lower() if isinstance(value, bool) else value
    return 0 if value is None else key_of(f"{column} {text}") >> 32 or 1


class Attributes(Struct):
    def __init__(self, people: Users, lists_each: int) -> None:
        users, self.dormant = people.slab, people.dormant
        self.values = users.column(self, "values", np.int32, MAX_ATTRIBUTES)
        self.exposures = users.column(self, "exposures", np.int32, lists_each)  # lists that name


class Filter(Scratch):
    """Off, until something is required of it."""

    def __init__(self, attributes: Attributes, users: Slab) -> None:
        self.attributes = attributes
        self.is_on = False
        self.accepted = zeros((MAX_ATTRIBUTES, MAX_VALUES), np.int32)  # each row ends at a zero
        self.excluded = Lookup(users, np.bool_, attributes.dormant.slab)
        self.list_number = 0
        self.most_exposed = NO_LIMIT

    def require(self, where: Where, columns: Mapping[str, int], excluded: Array) -> None:
        self.is_on, self.excluded.values[excluded] = True, True
        if not isinstance(where, Mapping):
            raise InvalidQuestion("`where` should map attributes to values, as in {'lang': 'en'}")
        for name, given in where.items():
            if name not in columns:
                known = ", ".join(columns) or "none"
                raise InvalidQuestion(f"no account has the attribute {name!r:.40}; known: {known}")
            is_several = isinstance(given, Iterable) and not isinstance(
                given, str | bytes | Mapping
            )
            values: list[Any] = list(islice(given, MAX_VALUES + 1)) if is_several else [given]  # type: ignore[arg-type]
            if not 0 < len(values) <= MAX_VALUES or not all(isinstance(v, Value) for v in values):
                raise InvalidQuestion(
                    f"`where` needs 1 to {MAX_VALUES} strings, integers or booleans for {name!r}"
                )
            keys = [value_key(columns[name], value) for value in values]
            self.accepted[columns[name], : len(keys)] = keys

    def clear(self, excluded: Array) -> None:
        self.is_on, self.accepted[:], self.excluded.values[excluded] = False, 0, False


@routine
def require_match(own: Filter, reader: int, columns: Array) -> None:
    """Accept only the reader's value, in each of those columns where they have one."""
    for column in columns:
        own.accepted[column, 0] = own.attributes.values[reader, column]


@inline
def accepts(own: Filter, user: int) -> bool:
    return not own.is_on or _passes(own, user)


@routine
def _passes(own: Filter, user: int) -> bool:
    if own.excluded.values[user]:
        return False
    held, dormant = own.attributes.values, own.attributes.dormant.rows
    for column, accepted in enumerate(own.accepted):
        place, value = 0, held[user, column] if user >= 0 else dormant[-user].attributes[column]
        while place < MAX_VALUES and accepted[place] and accepted[place] != value:
            place += 1
        if accepted[0] and (place == MAX_VALUES or not accepted[place]):
            return False
    if user < 0:  # the lists that name someone dormant are not counted
        return own.most_exposed == NO_LIMIT
    return bool(own.attributes.exposures[user, own.list_number] < own.most_exposed)
