"""What a stream has said about its accounts."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

from msgspec.structs import replace

from streamlda.connectors.chunks import Chunk, Item
from streamlda.connectors.formats.kinds import Kinds
from streamlda.connectors.recent import Recent
from streamlda.events import Account, Forget, Id, Link, Post

REMEMBERED = 200_000
NAMING = "mention", "reply", "quote", "repost"  # the kinds whose targets may come from a text


class Roster:
    """Drops `account` events that are no news, and finds the ids of users named as `@handle`.

    Platforms' mappings need both. A stream of plain events is left exactly as it is.
    """

    def __init__(self) -> None:
        self.needed = False
        self.has_consent = False  # of a table, where each row's time counts against late ones
        self.by_name = False  # whether users are names, which a mention may spell in any case
        self.kinds = Kinds()
        self._told: Recent[Id, Account] = Recent(REMEMBERED)
        self._ids: Recent[str, Id] = Recent(REMEMBERED)  # by `@handle` or name, in lower case

    def survey(self, chunk: Chunk) -> None:
        """Note names ahead of a replay, for those who are mentioned before they first post."""
        for item in chunk.items if self.needed else ():
            if type(item) is Account:
                self._note(item.handle, item.user)
            elif self.by_name and isinstance(item, Post | Link):
                self._note_name(item.author if isinstance(item, Post) else item.source)

    def tidy(self, chunk: Chunk) -> Chunk:
        if (kept := self.keeps(chunk.items)) is None:
            return chunk
        return Chunk(list(compress(chunk.items, kept)), list(compress(chunk.origins, kept)))

    def keeps(self, items: Sequence[Item]) -> list[bool] | None:
        """Whether each item is worth passing on, or None if all are. Puts links right in place."""
        self.kinds.match(items)
        if not self.needed:
            return None
        kept = [True] * len(items)
        told, id_of = self._told.get, self._ids.get
        # An opt-out is always repeated: the engine may have let the user expire since.
        repeated = (False, True) if self.has_consent else (False,)
        for place, item in enumerate(items):
            if type(item) is Link:
                if type(target := item.target) is str and target[0] == "@":
                    named = id_of(target[1:].lower(), target) if self.by_name else target
                    item.target = id_of(target.lower(), named)
                elif self.by_name and type(target) is str and item.kind in NAMING:
                    item.target = id_of(target.lower()) or self._note_name(target)
            elif self.by_name and type(item) is Post:
                self._note_name(item.author)
            elif type(item) is Account:
                last: Any = told(item.user)
                if last and None not in (item.time, last.time) and item.time < last.time:
                    continue  # late, so the engine goes on holding what it was last told
                if (
                    last
                    and replace(last, time=item.time) == item
                    and item.discoverable not in repeated
                ):
                    kept[place] = False
                else:
                    self._told.put(item.user, item)
                    self._note(item.handle, item.user)
            elif type(item) is Forget:
                self._told.pop(item.user, None)
        return kept

    def _note(self, handle: str | None, user: Id) -> None:
        if handle:
            self._ids.put(f"@{handle}".lower(), user)

    def _note_name(self, user: Id) -> Id:
        if type(user) is str and not user.isdecimal():
            self._ids.put(user.lower(), user)
        return user
