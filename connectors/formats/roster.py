"""What a stream has said about its accounts."""

from collections.abc import Sequence
from itertools import compress
from operator import attrgetter
from typing import Any

from streamlda.connectors.chunks import Item, Located
from streamlda.connectors.formats.kinds import Kinds
from streamlda.connectors.recent import Recent
from streamlda.events import Account, Forget, Id, Link, Post

REMEMBERED = 200_000
NAMING = "mention", "reply", "quote", "repost"  # the kinds whose targets may come from a text

_says = attrgetter(*(field for field in Account.__struct_fields__ if field not in ("user", "time")))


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

    def survey(self, items: Sequence[Item]) -> None:
        """Note names ahead of a replay, for those who are mentioned before they first post."""
        if self.needed:
            handles = {item.handle: item.user for item in items if type(item) is Account}
            for handle, user in handles.items():
                self._note(handle, user)
        if self.by_name:
            users = [item.author for item in items if type(item) is Post]
            users += [item.source for item in items if type(item) is Link]
            for user in dict.fromkeys(users):
                self._note_name(user)

    def tidy(self, items: list[Item], origins: list[str]) -> Located:
        if (kept := self.keeps(items)) is None:
            return items, origins
        return list(compress(items, kept)), list(compress(origins, kept))

    def keeps(self, items: Sequence[Item]) -> list[bool] | None:
        """Whether each item is worth passing on, or None if all are. Puts links right in place."""
        self.kinds.match(items)
        if not self.needed:
            return None
        kept = [True] * len(items)
        told, id_of, by_name = self._told.get, self._ids.get, self.by_name
        # An opt-out is always repeated: the engine may have let the user expire since.
        repeated = (False, True) if self.has_consent else (False,)
        for place, item in enumerate(items):
            if type(item) is Account:
                last: Any = told(item.user)
                if last and not (last.time is None or item.time is None) and item.time < last.time:
                    continue  # late, so the engine goes on holding what it was last told
                if last and item.discoverable not in repeated and _says(item) == _says(last):
                    kept[place] = False
                    continue
                self._told.put(item.user, item)
                self._note(item.handle, item.user)
            elif type(item) is Link and type(target := item.target) is str:
                if target[0] == "@":
                    named = id_of(target[1:].lower(), target) if by_name else target
                    item.target = id_of(target.lower(), named)
                elif by_name and item.kind in NAMING and not target.isdecimal():
                    item.target = id_of(target.lower()) or self._note_name(target)
            elif by_name and type(item) is Post:
                self._note_name(item.author)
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
