"""Mastodon: statuses by themselves, as timelines give them, or in the streaming API's frames."""

from collections.abc import Set

import msgspec
from msgspec import Raw, Struct
from selectolax.lexbor import LexborHTMLParser

from streamlda.connectors.formats.posts import account, checked, linked, posted
from streamlda.connectors.recent import Recent
from streamlda.events import Account, Delete, Event, seconds

OPEN_TO_ALL = ("public", "unlisted")
MAX_TAGS = 5_000  # parsing nested HTML takes quadratic time


class _Account(Struct):
    id: str
    acct: str | None = None
    discoverable: bool | None = None
    limited: bool | None = None
    suspended: bool | None = None
    memorial: bool | None = None
    moved: dict[str, Raw] | None = None


class _Quote(Struct):
    quoted_status: "Status | None" = None


class Status(Struct):
    id: str
    account: _Account
    created_at: str
    visibility: str
    content: str = ""
    spoiler_text: str | None = None
    edited_at: str | None = None
    in_reply_to_account_id: str | None = None
    mentions: list[_Account] = []
    reblog: "Status | None" = None
    quote: _Quote | None = None


class _Frame(Struct):
    event: str | None = None
    payload: str = ""


parse_status = msgspec.json.Decoder(Status).decode
_frame = msgspec.json.Decoder(_Frame).decode


def recognises(keys: Set[str]) -> bool:
    return {"account", "visibility"} <= keys or (
        "event" in keys and keys <= {"event", "stream", "payload"}
    )


class Mastodon:
    """Only an account that has switched on `discoverable` may be suggested, and not if it is
    limited, suspended, a memorial or has moved.

    A mention does not tell, so an account known only from mentions is hidden until it posts.
    """

    def __init__(self) -> None:
        self._discoverable: Recent[str, bool] = Recent(200_000)

    def __call__(self, raw: bytes) -> list[Event]:
        frame = _frame(raw)
        if frame.event is None:
            return self.events(parse_status(raw))
        return self.streamed(frame.event, frame.payload.encode())

    def streamed(self, event: str, payload: bytes) -> list[Event]:
        if event == "delete":
            id = checked(payload.decode().strip('" '))  # of a post or a boost: it does not say
            return [Delete(id, "post"), Delete(id, "link")]
        return self.events(parse_status(payload)) if event in ("update", "status.update") else []

    def events(self, status: Status) -> list[Event]:
        author, time = status.account.id, seconds(status.edited_at or status.created_at)
        shared = status.reblog or (status.quote.quoted_status if status.quote else None)
        if shared and shared.visibility not in OPEN_TO_ALL:
            shared = None
        if status.visibility not in OPEN_TO_ALL or (status.reblog and not shared):
            return []
        events: list[Event] = [self._seen(each.account, time) for each in (status, shared) if each]
        if status.reblog:
            return events + linked(status.id, author, "repost", status.reblog.account.id, time)
        reply = status.in_reply_to_account_id
        named = {reply: None} if reply else {}
        for user, handle in (named | {each.id: each.acct for each in status.mentions}).items():
            if not self._discoverable.get(user):
                events.append(account(user, handle, time, discoverable=False))
        return events + posted(
            status.id,
            author,
            f"{status.spoiler_text or ''} {_words(status.content)}".strip(),
            time,
            reply=reply,
            quote=shared.account.id if shared else None,
            mentions=[each.id for each in status.mentions],
        )

    def _seen(self, user: _Account, time: float) -> Account:
        barred = user.limited or user.suspended or user.memorial or user.moved
        seen = account(user.id, user.acct, time, shown := bool(user.discoverable and not barred))
        self._discoverable.put(user.id, shown)
        return seen


def _words(content: str) -> str:
    """The text of a status's HTML, with its hashtags but not its mentions or links."""
    if content.count("<") > MAX_TAGS:
        raise ValueError(f"the status has more than {MAX_TAGS:,} HTML tags")
    page = LexborHTMLParser(content)
    has_quote = "quote-inline" in content
    # Walking the tree is quicker than setting up CSS selectors for each status.
    for node in reversed(list(page.root.traverse() if page.root else ())):
        if (tag := node.tag) in ("p", "br", "li", "blockquote", "pre"):
            node.insert_after(" ")
        is_quote = has_quote and "quote-inline" in (node.attributes.get("class") or "").split()
        if (is_quote or tag in ("a", "script", "style")) and not node.text().startswith("#"):
            node.replace_with(" ")
    return " ".join(page.text().split())
