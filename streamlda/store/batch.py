"""Events as rows of numbers, which is how compiled code reads them. Ids become 64-bit hashes."""

import math
import struct
from collections.abc import Mapping, Sequence

import numpy as np
from xxhash import xxh3_64_intdigest as digest

from streamlda.events import (
    MAX_ATTRIBUTES,
    Account,
    Block,
    Delete,
    Dismiss,
    Event,
    Forget,
    Link,
    Member,
    Post,
    Unblock,
    Unlink,
)
from streamlda.kernels.jit.compiler import inline
from streamlda.kernels.structs import Array, Record, record
from streamlda.refusals import says_no

Name = str | int | None

POST, LINK, UNLINK, BLOCK, DELETE, FORGET, ACCOUNT, DISMISS, UNBLOCK = range(1, 10)
FOLDED, REDELIVERED, SELF_LINK, UNKNOWN_TARGET_POST, REFUSED, FORGOTTEN = range(6)
OF_USER, OF_LIST, ON_LIST = range(3)  # the sorts of BLOCK; the last is a list's member
ACTOR, OTHER, NEW_TIE = range(3)  # what folding notes of each event
MAX_KINDS = 64
UNKNOWN_KIND = -1
_TYPES = {"post": POST, "link": LINK, "block": BLOCK, "member": BLOCK}
_MEMBER_ID = 0x2545F491  # keeps members' ids apart from blocks'

EVENT = record(
    type=np.int8,
    status=np.int8,
    # A link's kind, a block's sort, the type that a delete is of, whether a post asks, or an
    # account's consent.
    kind=np.int8,
    past=np.bool_,
    version=np.int32,  # hash of a post's text; whether an account makes its user known
    actor=np.int64,
    other=np.int64,  # a target, a list, or an account's reason
    id=np.int64,
    post=np.int64,
    target_post=np.int64,
    time=np.float64,
)
_pack = struct.Struct("=bxb?I5Qd").pack


def key_of(name: str | int) -> int:
    return (digest(str(name).encode(errors="surrogatepass")) ^ 2**63) - 2**63


@inline
def time_key(event: Record) -> int:
    """The event's time as an integer to hash."""
    return int(np.float64(event.time).view(np.int64))


def encode(
    events: Sequence[Event], kinds: dict[str, int], attributes: set[str]
) -> tuple[Array, list[tuple[int, str]]]:
    """The rows, and the events refused with why. `kinds` and `attributes` gain any new ones."""
    rows: list[bytes] = []
    refused = []
    for event in events:
        try:
            rows.append(_encode(event, kinds, attributes))
        except ValueError as error:
            reason = "an id is not valid Unicode" if isinstance(error, UnicodeError) else str(error)
            refused.append((len(rows), reason))
            rows.append(bytes([0, REFUSED]).ljust(EVENT.itemsize, b"\0"))
    return np.frombuffer(bytearray().join(rows), EVENT), refused


def _key(name: Name) -> int:
    return 0 if name is None else digest(str(name).encode())


def _encode(event: Event, kinds: dict[str, int], attributes: set[str]) -> bytes:
    time = math.nan if event.time is None else event.time
    if isinstance(event, Post):
        text, author = event.text, _key(event.author)
        version = digest(text.encode(errors="surrogatepass")) >> 32 or 1
        asks = "?" in text or "？" in text
        return _pack(POST, asks, event.past, version, author, 0, _key(event.id), 0, 0, time)
    if isinstance(event, Link):
        source, target, post = _key(event.source), _key(event.target), _key(event.post)
        target_post, key = 0 if target else _key(event.target_post), _key(event.id)
        if post and not key:  # the same link from the same post is a redelivery, id or no id
            key = _key(f"{source} {target} {target_post} {post} {time} {event.kind}")
        kind = kinds[event.kind] if event.kind in kinds else number_of_kind(event.kind, kinds)
        return _pack(LINK, kind, event.past, 0, source, target, key, post, target_post, time)
    if isinstance(event, Account) and event.attributes:
        _add_attributes(event.attributes, attributes)
    sort, kind, version, actor, other, key = _fields(event, kinds)
    return _pack(sort, kind, False, version, _key(actor), _key(other), key, 0, 0, time)


def _add_attributes(given: Mapping[str, object], attributes: set[str]) -> None:
    names = {name for name, value in given.items() if value is not None}
    "".join(names).encode()  # they will be saved
    if len(attributes | names) > MAX_ATTRIBUTES:
        new = min(names - attributes)
        raise ValueError(f"attribute {new!r} is past the limit of {MAX_ATTRIBUTES} names")
    attributes |= names


def number_of_kind(kind: str, kinds: dict[str, int]) -> int:
    """`kinds` gains it, if it is new."""
    if kind in kinds:
        return kinds[kind]
    if len(kinds) == MAX_KINDS:
        raise ValueError(f"kind {kind!r} is past the limit of {MAX_KINDS} kinds of link")
    if says_no(kind):
        raise ValueError(
            f"kind {kind!r} says no, so it is not learned as a link: send a block, unblock, "
            "dismiss, unlink, delete, forget or account event, or name the kind otherwise"
        )
    return kinds.setdefault(kind, len(kinds))


def _fields(event: Event, kinds: dict[str, int]) -> tuple[int, int, int, Name, Name, int]:
    """The type, kind, version, actor, other and id of an event that is no post or link."""
    match event:
        case Unlink():
            return UNLINK, kinds.get(event.kind, UNKNOWN_KIND), 0, event.source, event.target, 0
        case Dismiss():
            return DISMISS, 0, 0, event.source, event.target, 0
        case Unblock():
            return UNBLOCK, OF_USER, 0, event.source, event.target, 0
        case Block(target=None):
            return BLOCK, OF_LIST, 0, event.source, event.target_list, _key(event.id)
        case Block():
            return BLOCK, OF_USER, 0, event.source, event.target, _key(event.id)
        case Member():
            key = 0 if event.id is None else _key(event.id) ^ _MEMBER_ID
            return BLOCK, ON_LIST, 0, event.user, event.list, key
        case Delete():
            key = _key(event.id) ^ _MEMBER_ID * (event.of == "member")
            return DELETE, _TYPES[event.of], 0, None, None, key
        case Forget():
            return FORGET, 0, 0, event.user, None, 0
    assert isinstance(event, Account)
    (event.handle or "").encode()  # it will be saved
    consent = -1 if event.discoverable is None else event.discoverable
    makes_known = event.handle is not None or event.reason is None or bool(event.attributes)
    return ACCOUNT, consent, makes_known, event.user, event.reason, 0
