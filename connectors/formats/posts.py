"""The events that a post or a repost stands for, on any platform.

Events' constructors check no limits, so whatever comes from a record is checked on its way in.
"""

from collections.abc import Collection

from streamlda.events import MAX_ID_LENGTH, MAX_TEXT_LENGTH, Account, Event, Link, Post

Time = float | str | None


def checked(id: str) -> str:
    if 0 < len(id) <= MAX_ID_LENGTH:
        return id
    raise ValueError(f"an id is longer than {MAX_ID_LENGTH} characters" if id else "an id is empty")


def checked_text(text: str) -> str:
    if len(text) <= MAX_TEXT_LENGTH:
        return text
    raise ValueError(f"the text is longer than {MAX_TEXT_LENGTH:,} characters")


def posted(
    id: str | None,
    author: str,
    text: str,
    time: Time,
    reply: str | None = None,
    quote: str | None = None,
    mentions: Collection[str] = (),
) -> list[Event]:
    """A post, and the links that it carries."""
    post = Post(checked(author), checked_text(text), None if id is None else checked(id), time=time)
    return [post, *carried(id, author, post.time, reply, quote, dict.fromkeys(mentions))]


def carried(
    id: str | None,
    author: str,
    time: Time,
    reply: str | None,
    quote: str | None,
    mentions: Collection[str],
) -> list[Event]:
    """The links have ids if their post has, so a repeated record adds nothing.

    A reply names its addressee as a matter of course, which is not a mention as well.
    """
    links: list[Event] = []
    for kind, users in ("reply", [reply]), ("quote", [quote]), ("mention", mentions):
        for user in users:
            if user and user != author and (user != reply or kind != "mention"):
                own_id = id and checked(f"{id}/{kind}/{user}")
                links.append(Link(author, checked(user), kind, own_id, id, time=time))
    return links


def linked(id: str, user: str, kind: str, target: str, time: Time) -> list[Event]:
    """A repost, say, which is a link and no post: the words stay their author's."""
    if user == target:
        return []
    return [Link(checked(user), checked(target), kind, checked(id), time=time)]


def account(
    user: str,
    handle: str | None,
    time: Time,
    discoverable: bool | None = None,
    reason: str | None = None,
) -> Account:
    return Account(checked(user), handle and checked(handle), discoverable, reason, time=time)
