"""Bluesky, as Jetstream sends it: the `/subscribe` protocol (1) and `subscribeEvents` (2)."""

import math
import re
from collections.abc import Collection, Set

import msgspec
from msgspec import Raw, Struct, field

from streamlda.connectors.formats.posts import account, checked, linked, posted
from streamlda.connectors.recent import Recent
from streamlda.events import Block, Delete, Event, Forget, Link, Member, Post, seconds

POST = "app.bsky.feed.post"
BLOCK = "app.bsky.graph.block"
LIST_BLOCK = "app.bsky.graph.listblock"
LIST_ITEM = "app.bsky.graph.listitem"
PROFILE = "app.bsky.actor.profile"
DECLARATION = "app.bsky.actor.contentVisibilityDeclaration"
LIKE = "app.bsky.feed.like"
LINK_KINDS = {"app.bsky.feed.repost": "repost", "app.bsky.graph.follow": "follow", LIKE: "like"}
OPT_OUTS = {PROFILE: "no-unauthenticated", DECLARATION: "no-recommendations"}  # the reasons
OLD = 86_400  # seconds; a record's key may come from a phone whose clock is hours out

_TID = re.compile("[2-7a-j][2-7a-z]{12}")
_TID_DIGITS = str.maketrans("234567abcdefghijklmnopqrstuvwxyz", "0123456789abcdefghijklmnopqrstuv")


class _Commit(Struct):
    operation: str = ""
    collection: str = ""
    rkey: str = ""
    rev: str = ""
    record: Raw = Raw(b"null")  # its shape depends on the collection


class _Identity(Struct):
    handle: str | None = None


class _Status(Struct):
    active: bool
    status: str | None = None


class Message(_Commit, kw_only=True):
    """One thing that happened to an account. Protocol 1 nests the commit; protocol 2 does not."""

    did: str = ""
    time_us: int | None = None
    time: str | None = None
    commit: _Commit | None = None
    identity: _Identity | None = None
    account: _Status | None = None
    sync: _Commit | None = None  # which has only a revision
    payload: "Message | None" = None
    name: str | None = None  # of a notice about the stream
    error: str | None = None

    @property
    def moment(self) -> float:
        """When Jetstream saw it. A record's `createdAt` is only its author's claim."""
        if self.time_us is None and self.time is None:
            raise ValueError("a Jetstream message needs `time_us` or `time`")
        return seconds(self.time_us or self.time or 0)


class _Reference(Struct):
    uri: str = ""
    record: "_Reference | None" = None  # an embed with media wraps the quoted post once more


class _Reply(Struct):
    parent: _Reference


class _Feature(Struct):
    did: str | None = None
    uri: str | None = None


class _Span(Struct):
    start: int = field(name="byteStart")
    end: int = field(name="byteEnd")


class _Facet(Struct):
    features: list[_Feature] = []
    index: _Span | None = None


class _Post(Struct):
    text: str
    langs: list[str] | None = None
    facets: list[_Facet] | None = None
    reply: _Reply | None = None
    embed: _Reference | None = None


class _Subject(Struct):
    subject: str | _Reference


class _Block(Struct):
    subject: str


class _ListItem(Struct):
    subject: str
    list: str


class _Label(Struct):
    val: str = ""


class _Labels(Struct):
    values: list[_Label] = []


class _Profile(Struct):
    labels: _Labels | None = None


class _Declaration(Struct):
    hide: bool = field(name="hideFromAlgorithmicRecommendations")


_message = msgspec.json.Decoder(Message).decode
_post = msgspec.json.Decoder(_Post).decode
_subject = msgspec.json.Decoder(_Subject).decode


def recognises(keys: Set[str]) -> bool:
    return {"did", "time_us"} <= keys or {"$type", "payload"} <= keys or {"$type", "error"} <= keys


def parse(raw: bytes) -> Message:
    message = _message(raw)
    return message.payload or message


class Bluesky:
    """Users are DIDs. Every record's id is its URI, which is all that a deletion gives."""

    def __init__(
        self, likes: bool = False, languages: Collection[str] = (), accounts: Collection[str] = ()
    ) -> None:
        """With `accounts`, all that is kept of anyone else is what bars a suggestion."""
        activity = [POST, *(name for name in LINK_KINDS if likes or name != LIKE)]
        self.collections = [*activity, BLOCK, LIST_BLOCK, LIST_ITEM, *OPT_OUTS]
        self._languages = set(map(_language, languages))
        self._accounts = set(accounts)
        self._synced: Recent[str, tuple[str, float]] = Recent(10_000)  # revision and time

    def __call__(self, raw: bytes) -> list[Event]:
        return self.events(parse(raw))

    def events(self, message: Message) -> list[Event]:
        user, commit = message.did, message.commit or message
        if not user:
            if message.error or message.name:
                return []
            raise ValueError("a Jetstream message needs a `did`")
        time = message.moment
        chosen = not self._accounts or user in self._accounts
        if (collection := commit.collection) in self.collections:
            if collection == POST or collection in LINK_KINDS:
                return self._acted(user, commit, time) if chosen else []
            return (_opted if collection in OPT_OUTS else _blocked)(user, commit, time)
        if message.sync:
            self._synced.put(checked(user), (message.sync.rev, time))
        elif message.identity and message.identity.handle not in (None, "handle.invalid"):
            return [account(user, message.identity.handle, time)] if chosen else []
        elif message.account and message.account.status == "deleted":
            return [Forget(user=checked(user), time=time)]
        elif message.account and message.account.status not in ("throttled", "desynchronized"):
            return [account(user, None, time, discoverable=message.account.active)]
        return []

    def _acted(self, user: str, commit: _Commit, time: float) -> list[Event]:
        uri, kind = _uri(user, commit), LINK_KINDS.get(commit.collection)
        if commit.operation == "delete":
            return [Delete(id=uri, of="link" if kind else "post", time=time)]
        if kind:
            subject = _subject(commit.record).subject
            target = subject if isinstance(subject, str) else _author(subject)
            events = [] if target is None else linked(uri, user, kind, target, time)
        else:
            events = self._posted(user, uri, _post(commit.record), time)
        if commit.operation == "create" and self._is_past(user, commit, time):
            for event in events:
                if isinstance(event, Post | Link):
                    event.past = True
        return events

    def _is_past(self, user: str, commit: _Commit, time: float) -> bool:
        """After a `#sync`, all the account's records come again, with its revision or its time.

        A reader that started after the `#sync` can still tell by the age of a record's key.
        """
        if (sync := self._synced.get(user)) and (commit.rev == sync[0] or time == sync[1]):
            return True
        return _tid_seconds(commit.rev) - _tid_seconds(commit.rkey) > OLD

    def _posted(self, user: str, uri: str, post: _Post, time: float) -> list[Event]:
        if self._languages and self._languages.isdisjoint(map(_language, post.langs or ())):
            return []
        features = [feature for facet in post.facets or () for feature in facet.features]
        quoted = post.embed.record if post.embed else None
        return posted(
            uri,
            user,
            _words(post),
            time,
            reply=_author(post.reply.parent) if post.reply else None,
            quote=_author(quoted.record or quoted) if quoted else None,
            mentions=[feature.did for feature in features if feature.did],
        )


def _blocked(user: str, commit: _Commit, time: float) -> list[Event]:
    uri, collection = _uri(user, commit), commit.collection
    if commit.operation == "delete":
        return [Delete(id=uri, of="member" if collection == LIST_ITEM else "block", time=time)]
    if collection == LIST_ITEM:
        item = msgspec.json.decode(commit.record, type=_ListItem)
        if not item.list.startswith(f"at://{user}/"):  # only its owner can add to a list
            return []
        return [Member(checked(item.list), checked(item.subject), uri, time=time)]
    subject = checked(msgspec.json.decode(commit.record, type=_Block).subject)
    if collection == LIST_BLOCK:
        return [Block(user, id=uri, target_list=subject, time=time)]
    return [] if subject == user else [Block(user, subject, uri, time=time)]


def _opted(user: str, commit: _Commit, time: float) -> list[Event]:
    if commit.rkey != "self":  # the only record of its collection that counts
        return []
    if commit.operation == "delete":
        hidden = False
    elif commit.collection == DECLARATION:
        hidden = msgspec.json.decode(commit.record, type=_Declaration).hide
    else:
        labels = msgspec.json.decode(commit.record, type=_Profile).labels or _Labels()
        hidden = _Label("!no-unauthenticated") in labels.values
    return [account(user, None, time, not hidden, OPT_OUTS[commit.collection])]


def _uri(user: str, commit: _Commit) -> str:
    return checked(f"at://{user}/{commit.collection}/{commit.rkey}")


def _tid_seconds(key: str) -> float:
    """When a timestamp identifier was made: microseconds above ten other bits. Otherwise NaN."""
    return (int(key.translate(_TID_DIGITS), 32) >> 10) / 1e6 if _TID.fullmatch(key) else math.nan


def _author(reference: _Reference) -> str | None:
    """Who wrote the post at a URI. None for a feed, a list or anything else."""
    did, found, _ = reference.uri.removeprefix("at://").partition(f"/{POST}/")
    return did if found else None


def _words(post: _Post) -> str:
    """The text less its handles and links, which Bluesky shows with no `https://` to go by."""
    if not post.facets:
        return post.text
    text = bytearray(post.text.encode())
    for facet in post.facets:
        if facet.index and any(feature.did or feature.uri for feature in facet.features):
            span = slice(facet.index.start, facet.index.end)
            text[span] = b" " * len(text[span])
    return " ".join(text.decode(errors="ignore").split())


def _language(tag: str) -> str:
    return tag.partition("-")[0].lower()
