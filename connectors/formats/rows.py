"""A row is a record's cells under the names of a mapping's fields. This turns it into events."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import Annotated, Any, cast

import msgspec
from msgspec import Struct

from streamlda.connectors.formats import cells
from streamlda.connectors.formats.cells import Person
from streamlda.connectors.formats.posts import carried, checked
from streamlda.errors import InvalidEvent
from streamlda.events import (
    MAX_KIND_LENGTH,
    Account,
    Delete,
    Dismiss,
    Event,
    Forget,
    Link,
    Post,
    Unlink,
)
from streamlda.refusals import refusal

RETRACTIONS = {"unlink", "delete", "forget"}
OTHER_TYPES = {*RETRACTIONS, "block", "account"}
NO_KINDS = {None, "post", "link", "directed", "undirected"}

# Each sort of field, with what cleans a cell for it.
Id = Annotated[str | None, cells.as_id]
Ids = Annotated[Sequence[str], cells.as_ids]
User = Annotated[Person | None, cells.as_person]
Users = Annotated[Sequence[Person], cells.as_people]
Word = Annotated[str | None, cells.as_word]
Text = Annotated[str | None, cells.as_text]
Flag = Annotated[bool | None, cells.as_flag]


class Row(Struct, gc=False):
    """docs/mappings.md says what each field means."""

    author: User = None
    source: User = None
    user: User = None
    target: Users = ()
    reply: Users = ()
    quote: Users = ()
    repost: Users = ()
    mentions: Annotated[Sequence[Person] | None, cells.as_names] = None
    text: Text = None
    title: Text = None
    time: Annotated[float | None, float] = None  # which a binding reads by its column's own rules
    type: Word = None
    kind: Word = None
    reason: Word = None
    of: Word = None
    id: Id = None
    post: Id = None
    target_post: Id = None
    reply_post: Id = None
    quote_post: Id = None
    repost_post: Id = None
    handle: Id = None
    reply_handle: Id = None
    quote_handle: Id = None
    repost_handle: Id = None
    mention_handles: Ids = ()
    replaces: Ids = ()
    discoverable: Flag = None
    undirected: Flag = None
    is_repost: Flag = None
    weight: Annotated[bool | None, cells.is_negative] = None  # nothing else of it counts

    usual_kind: str = "link"  # for a link that states none
    actions: Sequence[Any] = ()  # other cells that may hold a word like `block`
    people: Sequence[Person] = ()  # everyone named, in the order of the mapping's fields
    spoilt: ValueError | None = None  # why a cell was left out


FIELDS: dict[str, Callable[[Any], Any]] = {
    name: sort.__metadata__[0]
    for name, sort in Row.__annotations__.items()
    if hasattr(sort, "__metadata__")
} | dict.fromkeys(("date", "zone"), cells.as_word)
PEOPLE = {f for f in FIELDS if FIELDS[f] in (cells.as_person, cells.as_people, cells.as_names)}
# Each gives the handles of the users in another field.
HANDLES = {"handle": "author", "mention_handles": "mentions"}
HANDLES |= {f"{name}_handle": name for name in ("reply", "quote", "repost")}


def events(row: Row) -> list[Event]:
    """A row with a text is a post, one with a target is a link, and one with both is both.

    A `type` may name any event; otherwise it is taken for the kind of link. A row with a word like
    `unfollow` is the event that the word means, and nothing else.
    """
    label = row.type and row.type.lower()
    if (label or row.kind or row.actions) and label not in RETRACTIONS:
        # An event's own type settles it, but `account` and `block` may yet have an action.
        words = row.actions if label in OTHER_TYPES else (*row.actions, row.type, row.kind)
        for word in filter(is_refusal, words):
            return _refusals(str(word), row)
    if label in OTHER_TYPES:
        return _others(label, row)
    is_post = label == "post" or (label != "link" and row.text is not None)
    if row.discoverable is not None and not (row.text or row.target or row.target_post):
        is_post = label == "post"
    person = (row.author or row.source) if is_post else (row.source or row.author)
    if not (user := person and (person.id or _name(person))):
        if row.replaces and not is_post:
            return _superseded(row)
        raise row.spoilt or ValueError("the row has no author or source")
    found = _accounts(row, user)
    if is_post:
        found.append(Post(user, row.text or "", row.id, time=row.time))
    if row.reply or row.quote or row.mentions:
        reply = _name(row.reply[0]) if row.reply else None
        quote = _name(row.quote[0]) if row.quote else None
        mentions = _names([*row.reply[1:], *(row.mentions or ())])
        found += carried(row.id, user, row.time, reply, quote, mentions)
    if row.repost or row.repost_post or row.reply_post or row.quote_post:
        found += _references(row, user, is_post)
    if row.target or row.target_post:
        found += _links(row, user, label, is_post)
    elif not (found or row.is_repost or row.repost):
        raise row.spoilt or ValueError("the row has neither a text nor a target")
    return found + _superseded(row) if row.replaces else found


def is_refusal(cell: Any) -> bool:
    return type(cell) is str and _is_refusal_word(cell)


@lru_cache(maxsize=1_000)
def _is_refusal_word(word: str) -> bool:
    try:
        return refusal(word, None) is not None
    except InvalidEvent:
        return True


def _name(person: Person | None) -> str | None:
    """The roster may yet find the id of someone who is known only by their handle."""
    return (person.id or checked(f"@{person.handle}")) if person else None


def _names(people: Sequence[Person]) -> list[str]:
    return list({name: None for person in people if (name := person.id or _name(person))})


def _accounts(row: Row, user: str) -> list[Event]:
    found: dict[str | tuple[str, str], Event] = {}
    for person in row.people:
        if person.handle and person.id:
            found[person.id] = Account(person.id, person.handle, time=row.time)
        if person.protected and person.id:
            hidden = Account(person.id, None, False, "protected", time=row.time)
            found[person.id, "protected"] = hidden
    if row.discoverable is not None:
        handle = next((person.handle for person in row.people if person.id == user), None)
        found[user] = Account(user, handle, row.discoverable, time=row.time)
    return [*found.values()] if found else []


def _references(row: Row, user: str, is_post: bool) -> list[Event]:
    """A repost, and the links to posts whose authors the row does not name."""
    found: list[Event] = []
    for kind, people, post in (
        ("reply", (), None if row.reply else row.reply_post),
        ("quote", (), None if row.quote else row.quote_post),
        ("repost", row.repost, None if row.repost else row.repost_post),
    ):
        if (target := _name(people[0]) if people else None) != user and (target or post):
            # A bare repost goes by its own id, which is what its deletion will name.
            id = row.id and (checked(f"{row.id}/{kind}") if is_post or post else row.id)
            carrier = row.id if is_post or post else None
            found.append(Link(user, target, kind, id, carrier, post, time=row.time))
    return found


def _links(row: Row, user: str, label: str | None, is_post: bool) -> list[Event]:
    word = row.kind or (None if label in NO_KINDS else label)
    kind = _kind(word) if word else row.usual_kind
    post, time = row.id if is_post else row.post, row.time
    if not row.target:
        id = row.id and (checked(f"{row.id}/{row.target_post}") if is_post else row.id)
        return [Link(user, None, kind, id, post, row.target_post, time=time)]

    def link(source: str, target: str, id: str | None) -> Event:
        if row.weight:  # distrust is no tie
            return Dismiss(source, target, time=time)
        return Link(source, target, kind, id, post, time=time)

    found = []
    for target in _names(row.target):
        id = row.id and (checked(f"{row.id}/{target}") if is_post or row.target[1:] else row.id)
        found.append(link(user, target, id))
        if row.undirected or label == "undirected":
            found.append(link(target, user, None))
    return found


def _superseded(row: Row) -> list[Event]:
    """An edit is a post with a new id, which is the one that a later deletion will name."""
    earlier = takewhile(lambda id: id != row.id, row.replaces[:-1])
    return [Delete(id, time=row.time) for id in earlier]


def _refusals(word: str, row: Row) -> list[Event]:
    if row.spoilt:
        raise row.spoilt
    user = _name((row.source or row.author) if row.target else (row.author or row.source))
    targets: Sequence[str | None] = _names(row.target)
    found = [
        cast(Event, refusal(word, user, target, row.post or row.id, row.time))
        for target in targets or [None]
    ]
    for event in found:
        if type(event) is Unlink and row.kind and not is_refusal(row.kind):
            event.kind = _kind(row.kind)
        elif type(event) is Unlink and event.kind == "link":
            event.kind = row.usual_kind
    if user and row.discoverable is False and type(found[0]) is not Forget:
        found += _accounts(row, user)
    return found


def _others(label: str, row: Row) -> list[Event]:
    if row.spoilt:
        raise row.spoilt
    person = row.user or row.author or row.source
    handle = person and (person.handle or (row.author and row.author.handle))
    if label == "account" and person and not handle and row.discoverable is None:
        return []
    given = {
        "type": label,
        "id": row.id,
        "user": _name(person),
        "source": _name(row.source or row.author),
        "handle": handle,
        "kind": _kind(row.kind) if row.kind else row.usual_kind,
        "of": row.of and row.of.lower(),
        "discoverable": row.discoverable,
        "reason": row.reason and row.reason[:MAX_KIND_LENGTH],
        "time": row.time,
    }
    fields = {name: cell for name, cell in given.items() if cell is not None}
    each = [fields | {"target": target} for target in _names(row.target)]
    return [msgspec.convert(event, Event) for event in each or [fields]]


def _kind(word: str) -> str:
    if len(word) > MAX_KIND_LENGTH:
        raise ValueError(f"the kind {word!r:.40} is longer than {MAX_KIND_LENGTH} characters")
    return word.lower()
