"""Bluesky, live, from a Jetstream server."""

import logging
from collections import deque
from collections.abc import Generator, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

import xxhash
from msgspec import Meta, Struct
from msgspec.structs import replace
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect
from websockets.typing import Subprotocol

from streamlda.connectors.chunks import batch_of, located
from streamlda.connectors.formats import Decoder
from streamlda.connectors.formats.bluesky import Bluesky, Message, parse
from streamlda.connectors.recent import Recent
from streamlda.connectors.service import (
    Interrupted,
    Service,
    is_loopback,
    parse_address,
    requested_wait,
)
from streamlda.errors import InvalidSetting, StreamldaError
from streamlda.events import Event
from streamlda.runtime.ports import MAX_RECORD_BYTES, Batch, ReadOptions

log = logging.getLogger(__name__)

HOSTS = {1: "jetstream1.us-east.bsky.network", 2: "jetstream.us-east.bsky.network"}
PATHS = {1: "subscribe", 2: "xrpc/network.bsky.jetstream.subscribeEvents"}
REWIND = 5.0  # seconds; times are not quite in order, and servers' clocks differ


class Options(Struct, frozen=True):
    version: Literal[1, 2] | None = None
    likes: bool = False
    language: str = ""
    account: str = ""
    timeout: Annotated[float, Meta(gt=0, le=3600)] = 60.0


class Cursor:
    """How far the stream has been read: a time, which any server of either protocol accepts.

    The last few messages are kept with it, as hashes, to tell exactly where a rewind ends.
    """

    def __init__(self) -> None:
        self.last: deque[tuple[float, int]] = deque(maxlen=64)
        self._seen: Recent[int, None] = Recent(100_000)
        self._rewound_from: tuple[float, float] | None = None

    def restore(self, position: Any) -> None:
        for moment, key in position:
            self.last.append((moment, key))
            self._seen.put(key, None)

    def rewind(self) -> int | None:
        """The cursor to connect with, in microseconds."""
        if not self.last:
            return None
        self._rewound_from = self.last[0][0], self.last[-1][0]
        return round((self.last[-1][0] - REWIND) * 1e6)

    def advance(self, message: Message) -> bool:
        """False for a repeat."""
        moment, commit = message.moment, message.commit or message
        parts = commit.collection, commit.rkey, commit.rev, commit.operation
        others = moment, message.identity, message.account
        name = repr((message.did, parts if commit.rev else (parts, others)))
        key = xxhash.xxh3_64_intdigest(name.encode()) >> 12  # small enough for any JSON reader
        if key in self._seen or (self._rewound_from and moment < self._rewound_from[0]):
            return False
        if self._rewound_from and moment > self._rewound_from[1]:
            self._rewound_from = None
        self._seen.put(key, None)
        self.last.append((moment, key))
        return True


class Jetstream(Service):
    """Its name leaves out the host, so a state can move to another server."""

    def __init__(self, host: str, options: Options) -> None:
        self._version: int = options.version or 2
        super().__init__("bluesky://", host or HOSTS[self._version])
        self._options = options
        accounts = _listed(options.account)
        if not all(account.startswith("did:") for account in accounts):
            raise InvalidSetting("name accounts by DID, as in account=did:plc:…, not by handle")
        self._mapping = Bluesky(options.likes, _listed(options.language), accounts)
        self._decoder = Decoder(ReadOptions())
        self._cursor = Cursor()
        self._awaited: float | None = None  # the time that a rewind should reach back to

    def url(self, cursor: int | None = None) -> str:
        # The server's filter by account would also drop others' deletions, opt-outs and blocks.
        name = "wantedCollections" if self._version == 1 else "collections"
        query: dict[str, Any] = {name: self._mapping.collections}
        query["cursor"] = [] if cursor is None else cursor
        scheme = "ws" if is_loopback(self.host) else "wss"
        return f"{scheme}://{self.host}/{PATHS[self._version]}?{urlencode(query, doseq=True)}"

    def resume(self, position: Any) -> None:
        self._cursor.restore(position)

    def session(self) -> Generator[Batch, None, None]:
        self._awaited = self._cursor.last[-1][0] if self._cursor.last else None
        try:
            with self._connect(self._cursor.rewind()) as socket:
                self.reached = True
                while True:
                    yield self._batch(socket.recv(self._options.timeout, decode=False))
        except TimeoutError:
            raise Interrupted("the server has gone silent") from None
        except (OSError, WebSocketException) as error:
            raise Interrupted(error) from None

    def _connect(self, cursor: int | None) -> ClientConnection:
        try:
            socket: ClientConnection = connect(
                self.url(cursor),
                subprotocols=[Subprotocol("xrpc.v1.json")] if self._version == 2 else None,
                proxy=None if is_loopback(self.host) else True,
                max_size=2 * MAX_RECORD_BYTES,
                close_timeout=1,
            )
            return socket
        except InvalidStatus as error:
            response = error.response
        status, body = response.status_code, response.body[:200].decode(errors="replace")
        if status == 404 and self._version == 2 and not (self._options.version or self.reached):
            self._version = 1
            return self._connect(cursor)
        if "CursorTooOld" in body and cursor is not None:
            return self._connect(None)
        if status == 429 or status >= 500:
            raise Interrupted(f"HTTP {status}", requested_wait(response.headers))
        raise StreamldaError(f"{self.host} refused the subscription: HTTP {status} {body!r}")

    def _batch(self, raw: bytes) -> Batch:
        items = self._decoder.items(raw, self._events)
        moment, key = self._cursor.last[-1] if self._cursor.last else (0, 0)
        origin = f"bluesky:{moment * 1e6:.0f}-{key & 0xFFFF:04x}"
        return batch_of(*located(items, origin), tuple(self._cursor.last) or None)

    def _events(self, raw: bytes) -> list[Event]:
        message = parse(raw)
        if message.error:
            raise Interrupted(f"the server reports {message.error!r:.80}")
        if message.name:  # such as OutdatedCursor, whose gap the next message shows
            return []
        if self._awaited is not None and message.moment > self._awaited + REWIND:
            log.warning(
                f"Gap in the stream: {self.host} no longer has the events from "
                f"{_clock(self._awaited)} to {_clock(message.moment)}."
            )
        self._awaited = None
        events = self._mapping.events(message)
        return events if self._cursor.advance(message) else []


def open_source(locations: Sequence[str], options: ReadOptions) -> Jetstream:
    host, path, chosen = parse_address(locations, Options)
    for version in 1, 2:
        if path == PATHS[version]:
            chosen = replace(chosen, version=version)
    if path and path not in PATHS.values():
        raise InvalidSetting("the source should look like bluesky:// or bluesky://HOST")
    return Jetstream(host, chosen)


def _listed(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _clock(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M:%S} UTC"
