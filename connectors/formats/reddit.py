"""Reddit's rules, which hold whatever tool saved the submissions and comments."""

import html
import re

import numpy as np

from streamlda.connectors.formats.cells import Person
from streamlda.connectors.formats.posts import checked
from streamlda.connectors.formats.rows import Row

GONE = "[deleted]", "[removed]"
COMMENT, SUBMISSION = PREFIXES = "t1_", "t3_"
LONGEST_ID = 7  # in base 36

_QUOTED_LINE = re.compile(r"^ *>(?!!).*", re.MULTILINE)  # >! opens a spoiler, not a quotation
_THREAD = re.compile(r"/comments/(\w+)")
_PLACE = re.compile(r"\d{1,4}(_\d+)*")  # RedditExtractoR's 2_1 is the first reply to comment 2
_MENTION = re.compile(r"(?<![\w/])/?[uU]/((?:\\?[_-]|[a-zA-Z\d]){3,20})", re.ASCII)


def item(row: Row) -> bool:
    """Users are their names. A comment replies to whoever wrote its parent, or else its thread."""
    if not (row.author and row.author.id) or row.author.id == "deleted":
        return bool(row.source or (row.spoilt and not row.author))
    if row.text is None and row.title is None:
        return True
    thread = row.post
    if thread and "/" in thread:
        thread = found[1] if (found := _THREAD.search(thread)) else None
        if thread and row.id and _PLACE.fullmatch(row.id):
            above = row.id.rpartition("_")[0]
            row.id, row.reply_post = f"{thread}_{row.id}", above and f"{thread}_{above}"
    if is_submission := bool(row.title or (thread and thread == row.id)) and not row.reply_post:
        row.id = _prefixed(SUBMISSION, row.id or thread)
    else:
        row.id, row.reply_post = _prefixed(COMMENT, row.id), _parent(row, thread)
    parts = row.title if is_submission else None, row.text
    text = html.unescape("\n".join([part for part in parts if part and part not in GONE]))
    if ">" in text:
        text = _QUOTED_LINE.sub("", text).strip()
    if "/" in text and (names := _MENTION.findall(text)):
        spellings = {name.lower(): name for name in (each.replace("\\", "") for each in names)}
        spellings.pop(row.author.id.lower(), None)
        row.mentions, text = list(map(Person, spellings.values())), _MENTION.sub("", text)
    row.text, row.post = text, None
    row.type = None if row.type == "link" else row.type  # a submission may be of that sort
    return True


def _parent(row: Row, thread: str | None) -> str | None:
    parent, thread = row.reply_post or "0", _prefixed(SUBMISSION, thread)
    # Some dumps give the parent as a number, and 0 or none for a comment at the top.
    if parent.isdecimal() and (parent[LONGEST_ID:] or not str(row.id).isdecimal()):
        parent = np.base_repr(int(parent), 36).lower()
    return thread if parent == "0" or SUBMISSION + parent == thread else _prefixed(COMMENT, parent)


def _prefixed(prefix: str, id: str | None) -> str | None:
    return id if not id or id.startswith(PREFIXES) else checked(prefix + id)
