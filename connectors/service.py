"""What the live services have in common: their addresses, and staying connected."""

import logging
import random
import re
import time
from abc import abstractmethod
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing, suppress
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar
from urllib.parse import parse_qsl

import msgspec

from streamlda.connectors.live import LiveSource
from streamlda.errors import InvalidSetting, StreamldaError
from streamlda.events import seconds
from streamlda.runtime.ports import Batch

log = logging.getLogger(__name__)

BACKLOG = 100_000  # messages: minutes of the whole of Bluesky
FIRST_PAUSE = 0.5
LONGEST_PAUSE = 60.0
LONGEST_WAIT = 900.0  # however long a server asks for

Options = TypeVar("Options", bound=msgspec.Struct)

_URL = re.compile(r"(\w+)://((?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::\d{1,5})?)?(/[^?]*)?(?:\?(.*))?")
_LOOPBACK = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?")


def parse_address(locations: Sequence[str], options: type[Options]) -> tuple[str, str, Options]:
    """The host, path and options. Errors do not repeat the URL, which may hold a secret."""
    if len(locations) > 1:
        raise InvalidSetting("one run follows one live stream; `streamlda copy` can join several")
    if not (found := _URL.fullmatch(locations[0])):
        raise InvalidSetting("the source should look like SERVICE://HOST/STREAM?OPTION=VALUE")
    query: dict[str, str] = {}
    for name, value in parse_qsl(found[4] or "", keep_blank_values=True):
        if name not in options.__struct_fields__:
            known = ", ".join(options.__struct_fields__)
            raise InvalidSetting(f"{found[1]} has no option {name[:20]!r}; it has {known}")
        query[name] = f"{query[name]},{value}" if name in query else value
    try:
        checked = msgspec.convert(query, options, strict=False)
    except msgspec.ValidationError as error:
        raise InvalidSetting(f"bad {found[1]} option: {error}") from None
    return (found[2] or "").lower(), (found[3] or "").strip("/"), checked


def is_loopback(host: str) -> bool:
    """Only this machine is spoken to without TLS, and without any proxy."""
    return bool(_LOOPBACK.fullmatch(host))


class Interrupted(Exception):
    """The connection failed in a way that may pass. `wait` is what the server asked for."""

    def __init__(self, cause: object, wait: float | None = None) -> None:
        super().__init__(str(cause) or type(cause).__name__)
        self.wait = wait


def requested_wait(headers: Mapping[str, str]) -> float:
    """Seconds until a rate limit lifts, by the server's own clock where it gives that."""
    wait, after = 0.0, headers.get("Retry-After", "")
    with suppress(ValueError):
        date = headers.get("Date")
        now = parsedate_to_datetime(date).timestamp() if date else time.time()
        if after:
            wait = (
                int(after) if after.isdecimal() else parsedate_to_datetime(after).timestamp() - now
            )
        else:
            wait = seconds(headers.get("X-RateLimit-Reset", "")) - now
    return min(max(wait, 0.0), LONGEST_WAIT)


class Service(LiveSource):
    """Reconnects for ever, with back-off, once the server has been reached at all."""

    def __init__(self, name: str, host: str) -> None:
        super().__init__(name, BACKLOG)
        self.host = host
        self.reached = False

    @abstractmethod
    def resume(self, position: Any) -> None:
        """Take up a saved position."""

    @abstractmethod
    def session(self) -> Generator[Batch, None, None]:
        """One connection's batches, from where the last left off. May raise `Interrupted`."""

    def receive(self, position: Any) -> Generator[Batch, None, None]:
        if position is not None:
            self.resume(position)
        pause = FIRST_PAUSE
        while not self.closed.is_set():
            began = time.monotonic()
            failure = Interrupted("the server closed the connection")
            try:
                with closing(self.session()) as session:
                    yield from session
            except Interrupted as error:
                if not self.reached and error.wait is None:
                    raise StreamldaError(f"cannot reach {self.host}: {error}") from None
                failure = error
            if time.monotonic() - began > LONGEST_PAUSE:
                pause = FIRST_PAUSE
            wait = max(failure.wait or 0, pause * random.uniform(0.5, 1))
            pause = min(2 * pause, LONGEST_PAUSE)
            if not self.closed.is_set():
                log.warning(f"{self.host}: {failure}. Trying again in {wait:.1f} s.")
            self.closed.wait(wait)
