"""From what people call a user, an id or a handle, to the id."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from streamlda.errors import InvalidQuestion
from streamlda.events import Account, Event, Forget

if TYPE_CHECKING:
    from streamlda.engine import Engine

_SLACK = 1000  # handles, so that a small index is not built again and again


class Names:
    """An index of handles, so that an unknown name costs no search. The engine confirms a hit."""

    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._build()

    def identify(self, name: str | int) -> str:
        """An id wins over a handle, and one who has opted out has only an id.

        A name that is nobody's comes back as it is.
        """
        engine, name = self._engine, str(name)
        key = _key(name)
        if key not in self._users or name in engine:
            return name
        named = [
            user
            for user in self._users[key]
            if engine.may_show(user) and (handle := engine.handle(user)) and _key(handle) == key
        ]
        if len(named) > 1:
            ids = ", ".join(sorted(named)[:5])
            raise InvalidQuestion(f"several users are called {name!r}; give an id: {ids}")
        return named[0] if named else name

    def expect(self, events: Iterable[Event]) -> None:
        """Call before the engine learns the events."""
        if self._room < 0:  # drops the handles that have since changed or expired
            self._build()
        for event in events:
            if isinstance(event, Account) and event.handle:
                self._add(str(event.user), event.handle)
            elif isinstance(event, Forget):
                self._drop(str(event.user))

    def _build(self) -> None:
        handles = self._engine.handles()
        self._users: dict[str, set[str]] = {}
        self._room = 2 * len(handles) + _SLACK
        for user, handle in handles.items():
            self._add(user, handle)

    def _add(self, user: str, handle: str) -> None:
        if user not in (users := self._users.setdefault(_key(handle), set())):
            users.add(user)
            self._room -= 1

    def _drop(self, user: str) -> None:
        key = _key(self._engine.handle(user) or "")
        if others := self._users.pop(key, set()) - {user}:
            self._users[key] = others


def _key(handle: str) -> str:
    return handle.removeprefix("@").casefold()
