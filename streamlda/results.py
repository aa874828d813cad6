"""What the engine answers with."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Struct, field, structs

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

Row = TypeVar("Row")

_REPR_LENGTH = 1500  # characters, which hold a list of 20 suggestions
_SHOWN_ROWS = 60  # in a notebook, as many as pandas shows whole


class Rows(list[Row]):
    """A list that makes a pandas frame, and whose `repr` is short. `print` shows all of it."""

    def __init__(self, rows: Iterable[Row] = (), of: type[Struct] | None = None) -> None:
        """`of` is the rows' class, which gives an empty frame its columns."""
        super().__init__(rows)
        self._of = of

    def to_frame(self) -> "pd.DataFrame":
        return self._frame(self)

    def _frame(self, rows: Sequence[Any]) -> "pd.DataFrame":
        of = type(rows[0]) if rows else self._of
        return _frame(list(map(structs.astuple, rows)), columns=of and of.__struct_fields__)

    def _repr_html_(self) -> str | None:
        with suppress(ImportError):
            table = self._frame(self[:_SHOWN_ROWS]).to_html(max_rows=_SHOWN_ROWS, index=False)
            return f"{table}<p>{len(self):,} in all</p>"
        return None

    def __str__(self) -> str:
        return super().__repr__()

    def __repr__(self) -> str:
        shown: list[str] = []
        room = _REPR_LENGTH
        for place, row in enumerate(self):
            text = repr(row)
            if len(text) > room:
                cut = "" if shown else f"{text[:room]} "
                return f"[{''.join(shown)}{cut}... {len(self) - place:,} more]"
            shown.append(f"{text}, ")
            room -= len(shown[-1])
        return str(self)


class Updates(Rows["Update"]):
    """In a frame, each suggestion has a row, and an empty list has one with no `target`."""

    def _frame(self, rows: Sequence["Update"]) -> "pd.DataFrame":
        flat = [
            (*structs.astuple(update)[:-1], *ranked)
            for update in rows
            for ranked in [(rank, *each) for rank, each in enumerate(update.suggestions, 1)]
            or [(None, None, None)]
        ]
        return _frame(flat, columns=[*Update.__struct_fields__[:-1], "rank", "target", "score"])


class Groups(Rows[list[str]]):
    """Lists of users, largest first. In a frame, each user has a row."""

    def _frame(self, rows: Sequence[list[str]]) -> "pd.DataFrame":
        flat = [(number, len(users), user) for number, users in enumerate(rows) for user in users]
        return _frame(flat, columns=["group", "size", "user"])


class Matrix(Struct, frozen=True, eq=False):
    """An array, with a label for each of its rows and columns."""

    values: "np.ndarray[Any, Any]"
    rows: list[Any]
    columns: list[Any]

    def to_frame(self) -> "pd.DataFrame":
        return _frame(self.values, index=self.rows, columns=self.columns)

    def __repr__(self) -> str:
        return f"<Matrix: {len(self.rows):,} rows, {len(self.columns):,} columns>"


def _frame(data: object, **labels: object) -> "pd.DataFrame":
    try:
        import pandas as pd
    except ImportError:
        raise ImportError("frames need pandas: pip install pandas") from None
    return pd.DataFrame(data, **labels)


class Suggestion(Struct, frozen=True, gc=False):
    """`score` is the probability that the next link goes to `target`."""

    target: str
    score: float

    def __iter__(self) -> Iterator[str | float]:
        return iter((self.target, self.score))


class Update(Struct, frozen=True, gc=False):
    """A list to publish, good until the `seq` in `expires`, or for ever if that is None.

    `user` is None on the popular list, and `kind` is None for any link. An empty list is a
    tombstone: the user has gone, or has nobody left to be suggested.
    """

    user: str | None
    kind: str | None
    time: float
    seq: int
    expires: int | None
    suggestions: list[Suggestion]


class ScoredLink(Struct, frozen=True, gc=False):
    """An arriving link, scored before it was learned. `position` is its index in the batch."""

    position: int
    source: str
    target: str
    kind: str
    time: float
    score: float
    affinity: float


class Topic(Struct, frozen=True):
    """`share` is the topic's part of all tokens; `words` are its most telling, best first."""

    number: int
    share: float
    words: list[str]


class TopicWord(Struct, frozen=True, gc=False):
    """`probability` is the word's in the topic, and `lift` its ratio to the word's in all text."""

    topic: int
    word: str
    probability: float
    lift: float


class TopicUser(Struct, frozen=True, gc=False):
    """`share` is the topic's part of the user's `tokens`."""

    user: str
    handle: str | None
    share: float
    tokens: int


class Outcome(Struct):
    """All that one batch gives a runner to write. `popular` and `topics` hold only changes."""

    updates: list[Update] = field(default_factory=list)
    popular: list[Update] = field(default_factory=list)
    links: list[ScoredLink] = field(default_factory=list)
    topics: list[Topic] = field(default_factory=list)
    refused: list[tuple[int, str]] = field(default_factory=list)  # index in the batch, and why


class Tie(Struct, frozen=True, gc=False):
    """All the links from one user to another."""

    source: str
    target: str
    links: int
    kinds: list[str]


class Profile(Struct, frozen=True):
    """What is known of one user. Contacts are the latest few, newest first."""

    user: str
    handle: str | None
    posts: int
    topics: list[float]  # share by topic number; all zero without text
    words: list[str]
    out_degree: int
    in_degree: int
    links_to: list[str]
    linked_from: list[str]
    clique_size: int
    clique: list[str]  # at most 50 of its members


class Explanation(Struct, frozen=True):
    """Why a pair has its score.

    `contributions` says what each group of features adds to the score's natural logarithm:
    `score == baseline * exp(sum(contributions.values()))`.
    """

    source: str
    target: str
    score: float
    baseline: float
    contributions: dict[str, float]
    affinity: float
    topics: list[Topic]  # here `share` is the smaller of the two users' shares
    words: list[str]
    contacts: list[str]


class Stats(Struct, frozen=True):
    """The engine's counters.

    `held`, `budgets` and `expired` have the keys users, words, tokens, posts, links and ties.
    They are about the active tier, so users and ties that expire are `dormant`. That has users,
    ties, links, bytes, most_bytes, and the users erased to keep within those.
    `ignored` has redelivered, self_link, unknown_target_post and forgotten. `seconds` is the time
    that this process spent on ingest, sampling, refits and scoring; it is not saved.
    """

    seq: int
    time: float
    held: dict[str, int]
    budgets: dict[str, int]
    expired: dict[str, int]
    dormant: dict[str, int]
    ignored: dict[str, int]
    refits: int
    drifts: int
    memory_bytes: int
    seconds: dict[str, float]
