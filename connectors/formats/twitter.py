"""Twitter's rules, which hold whatever tool saved the tweets."""

import html
import json
import re
from contextlib import suppress
from typing import Any

from streamlda.connectors.formats.cells import Person
from streamlda.connectors.formats.rows import Row

_RETWEET = re.compile(r"RT @(\w{1,20})", re.ASCII)
_MENTION = re.compile(r"(?<![\w@/])@(\w{1,20})(?![\w@])", re.ASCII)
_PROFILE = re.compile(r"(?:https?://(?:\w+\.)?(?:twitter|x)\.com/|@)(\w+).*")
_GUARDED_ID = re.compile(r"x\d+")  # rtweet's x keeps a spreadsheet from rounding it


def tweet(row: Row) -> bool:
    """A retweet's words are not the retweeter's. Users go by id, or all by name if authors do."""
    if not (author := row.author or row.source):
        return True
    if row.id and row.id[0] == "x" and _GUARDED_ID.fullmatch(row.id):
        _unguard(row)
    text = row.text or ""
    credit = text[:2] == "RT" and _RETWEET.match(text)
    if credit or row.is_repost or row.repost or row.repost_post:
        row.text, row.is_repost, row.reply_post, row.quote_post = None, True, None, None
        if credit and not (row.repost or row.target):
            listed = [person for person in row.mentions or () if person.handle == credit[1]]
            row.repost = listed[:1] or [Person(None, credit[1])]
        elif credit and row.repost and not row.repost[0].handle:
            row.repost[0].handle = credit[1]
        row.reply = row.quote = row.mentions = ()
        row.people = [author, *row.repost]
    elif row.text is not None:
        row.text = html.unescape(text) if "&" in text else text
        if row.mentions is None and not row.target and "@" in text:
            row.mentions = [Person(None, name) for name in _MENTION.findall(text)]
            if (row.reply or row.reply_post) and text.startswith("@") and row.mentions:
                row.reply = row.reply or [Person(None)]
                _name_addressee(row.reply[0], row.mentions[0], author)
    people = [author, *row.reply, *row.quote, *row.repost, *(row.mentions or ())]
    for person in people:
        if not (person.id and person.id.isdecimal()):
            _settle_names(*people)
            break
    if len(row.reply) > 1:  # twint may list the author first
        row.reply = [person for person in row.reply if person.id != author.id]
    return True


def _name_addressee(addressee: Person, first_named: Person, author: Person) -> None:
    """A reply begins with its addressee's handle, unless it goes on the author's own thread."""
    if addressee.id != author.id and not addressee.handle:
        addressee.handle = first_named.handle


def _unguard(row: Row) -> None:
    for person in row.people:
        if person.id and _GUARDED_ID.fullmatch(person.id):
            person.id = person.id[1:]
    for field in "id", "reply_post", "quote_post", "repost_post":
        setattr(row, field, (getattr(row, field) or "").removeprefix("x") or None)


def _settle_names(author: Person, *others: Person) -> None:
    is_numbered = bool(author.id and author.id.isdecimal())
    for person in author, *others:
        if profile := _PROFILE.fullmatch(person.id or ""):
            person.id, person.handle = None, person.handle or profile[1]
        elif is_numbered and person.id and not person.id.isdecimal():
            person.id, person.handle = None, person.id
    if by_name := not is_numbered and not (author.id and author.handle):
        for person in author, *others:
            person.id, person.handle = person.handle or person.id, None
    known = {(p.id if by_name else p.handle or "").lower(): p.id for p in (*others, author) if p.id}
    for person in others:
        if by_name or not person.id:
            person.id = known.get((person.id or person.handle or "").lower())


def unescaped(text: Any) -> Any:
    """twarc-csv escapes line breaks, and its first releases wrote each text as a JSON string."""
    with suppress(ValueError):
        if str(text).startswith('"'):
            return json.loads(text)
    return text.replace("\\n", "\n") if isinstance(text, str) else text


def flattened(page: dict[str, Any]) -> list[dict[str, Any]]:
    """The tweets of an API v2 response, each with its users, and its references by their type."""
    data = page.get("data", [] if page.keys() & {"meta", "errors"} and "id" not in page else page)
    includes = page.get("includes") or {}
    users = {user.get("id"): user for user in includes.get("users", ())}
    # Pages are newest first, which matters where tweets have no time or share one.
    tweets = data[::-1] if isinstance(data, list) else [data]
    authors = {each["id"]: each.get("author_id") for each in includes.get("tweets", ())}
    by_name: dict[str, Any] = {}
    for tweet in tweets:
        references = tweet.get("referenced_tweets", ())
        for each in tweet, *references:
            if id := each.get("author_id") or authors.get(each.get("id")):
                own = each.get("author")
                each["author"] = {"id": id} | own if own else users.get(id) or {"id": id}
        for each in references:
            tweet[each["type"]] = each
        for user in (tweet.get("entities") or {}).get("mentions", ()):
            if "id" not in user:  # early responses name a mention without it
                by_name = by_name or {u.get("username", "").lower(): u for u in users.values()}
                user.update(by_name.get(user["username"].lower(), {}))
    return tweets
