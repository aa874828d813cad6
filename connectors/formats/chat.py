"""The markup of Slack and Discord, in which `<@ID>` is a mention."""

import html
import re

from streamlda.connectors.formats.cells import Person
from streamlda.connectors.formats.rows import Row

_MENTION = re.compile(r"<@!?(\w{1,30})(?:\|[^<>]*)?>")
_MARKUP = re.compile(r"<(?:[@#!]|a?:\w+:|t:|https?:|mailto:)[^<>]*>|(?<!\w):[a-z][a-z\d_+-]*:")


def message(row: Row) -> bool:
    if row.text is not None:
        # Discord lists a reply's addressee among the mentions, though the text does not name them.
        listed = (row.mentions or ()) if "@" in row.text else ()
        row.mentions = [*listed, *map(Person, _MENTION.findall(row.text))]
        row.text = " ".join(html.unescape(_MARKUP.sub(" ", row.text)).split())
    return True
