"""Reddit's rules, which hold whatever tool saved the submissions and comments."""

import html
import re

import numpy as np

from streamlda.connectors.formats.cells import Person
from streamlda.connectors.formats.rows import Row

GONE = "[deleted]", "[removed]"
COMMENT, SUBMISSION = PREFIXES = "t1_", "t3_"
LONGEST_ID = 7  # in base 36

_QUOTED_LINE = re.compile(r"^ *>(?!!).*", re.MULTILINE)  # >! opens a spoiler, not a quotation
_MENTION = re.compile(r"(?<![\w/])/?[uU]/((?:\\?[_-]|[a-zA-Z\d]){3,20})", re.ASCII)


def item(row: Row) -> bool:
    """Users are their names. A comment replies to whoever wrote its parent, or else its thread."""
    if not (row.author and row.author.id):
        return bool(row.source or row.spoilt)
    is_submission = bool(row.title) and not row.reply_post
    row.reply_post = None if is_submission else _parent(row)
    row.id = row.id and _prefixed(SUBMISSION if is_submission else COMMENT, row.id)
    parts = row.title if is_submission else None, row.text
    text = html.unescape("\n".join([part for part in parts if part and part not in GONE]))
    if ">" in text:
        text = _QUOTED_LINE.sub("", text).strip()
    if "/" in text and (names := _MENTION.findall(text)):
        spellings = {name.lower(): name for name in (each.replace("\\", "") for each in names)}
        spellings.pop(row.author.id.lower(), None)
        row.mentions, text = list(map(Person, spellings.values())), _MENTION.sub("", text)
    row.text, row.post = text, None
    return True


def _parent(row: Row) -> str | None:
    parent, thread = row.reply_post, row.post and _prefixed(SUBMISSION, row.post)
    # Some dumps give the parent as a number, and none for a comment at the top.
    if parent and parent.isdecimal() and (parent[LONGEST_ID:] or not str(row.id).isdecimal()):
        parent = np.base_repr(int(parent), 36).lower()
    return thread if not parent or SUBMISSION + parent == thread else _prefixed(COMMENT, parent)


def _prefixed(prefix: str, id: str) -> str:
    return id if id.startswith(PREFIXES) else prefix + id
