"""Finding users by part of a name, as people type it."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import chain

from streamlda.store.directory import Directory

_ACCENTS = dict.fromkeys(range(0x300, 0x370))
_RANKED = 1000  # partial matches; any more follow in no order


def matches(directory: Directory, text: str) -> Iterator[str]:
    """Ids, some twice. The best come first: a whole name, a word, a beginning, any part."""
    names, wanted = directory.names, _plain(text.removeprefix("@") or text)
    word = re.compile(rf"(?<![^\W_]){re.escape(wanted)}(?![^\W_])")
    ranked: list[tuple[tuple[bool, bool, bool, int], str]] = []
    rest = []
    for user, label in chain(enumerate(names), directory.handles.items()):
        if label and wanted in (plain := _plain(label).removeprefix("@")):
            if plain == wanted or len(ranked) < _RANKED:
                misses = label != text, not word.search(plain), not plain.startswith(wanted)
                ranked.append(((*misses, len(plain)), names[user]))
            else:
                rest.append(names[user])
    ranked.sort(key=lambda match: match[0])
    return chain((name for _, name in ranked), rest)


def _plain(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = unicodedata.normalize("NFKD", text).translate(_ACCENTS)
    return unicodedata.normalize("NFC", bare).casefold()
