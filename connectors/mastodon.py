"""Mastodon, live, from a server's streaming API, catching up through its timelines."""

import logging
import os
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import Annotated, Any
from urllib.parse import quote, unquote, urlsplit

import httpx
import msgspec
from msgspec import Meta, Raw, Struct

from streamlda.connectors.chunks import Refused, batch_of, located
from streamlda.connectors.formats import Decoder
from streamlda.connectors.lines import split_lines
from streamlda.connectors.recent import Recent
from streamlda.connectors.service import (
    Interrupted,
    Service,
    is_loopback,
    parse_address,
    requested_wait,
)
from streamlda.connectors.sse import EventStream
from streamlda.errors import InvalidSetting, StreamldaError
from streamlda.runtime.ports import MAX_RECORD_BYTES, Batch, ReadOptions

log = logging.getLogger(__name__)

TOKEN = "STREAMLDA_MASTODON_TOKEN"
SPARE_REQUESTS = 10  # of the rate limit, left for the account's other apps
PAGE = 40  # statuses
MOST_PAGES = 250  # of a catch-up: a busy timeline grows faster than the rate limit lets us read
MOST_PAGES_WHILE_STREAMING = 5

_MALFORMED = ValueError, LookupError, TypeError, AttributeError


class Options(Struct, frozen=True):
    timeout: Annotated[float, Meta(gt=0, le=3600)] = 60.0  # servers send a heartbeat every 15 s


class Feed(Struct):
    """One stream's two addresses, and the settings by which a server may disable it."""

    stream: str
    timeline: str
    setting: str = ""
    origins: tuple[str, ...] = ("local", "remote")


class _Version(Struct, frozen=True):
    id: Annotated[str, Meta(max_length=100)]
    content: str = ""
    edited_at: Annotated[str, Meta(max_length=100)] | None = None


class _Denied(StreamldaError):
    """The server will not serve this address, whoever asks."""


class MastodonStream(Service):
    """The position is the id of the newest status."""

    def __init__(self, name: str, host: str, feed: Feed, token: str, options: Options) -> None:
        super().__init__(name, host)
        self._feed = feed
        self._scheme = "http" if is_loopback(host) else "https"
        self._client = partial(
            httpx.Client,
            base_url=f"{self._scheme}://{host}",
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=options.timeout,
            trust_env=not is_loopback(host),
        )
        self._decoder = Decoder(ReadOptions())
        self._newest: str | None = None
        self._seen: Recent[int, None] = Recent(100_000)

    def resume(self, position: Any) -> None:
        self._newest = position

    def session(self) -> Generator[Batch, None, None]:
        try:
            with self._client() as client:
                configuration = self._configuration(client)
                self._check_access(client, configuration)
                url = f"{self._scheme}://{self._streaming_host(configuration)}/api/v1/streaming/"
                # A long catch-up would leave the stream unread, so it comes first. A second,
                # short one covers the moments before the stream was open.
                caught_up = yield from self._catch_up(client, streaming=False)
                with closing(self._get(client, url + self._feed.stream)) as response:
                    if "text/event-stream" not in response.headers.get("Content-Type", ""):
                        raise Interrupted("the answer is not an event stream")
                    self.reached = True
                    if caught_up:
                        yield from self._catch_up(client, streaming=True)
                    yield from self._streamed(response)
        except httpx.ReadTimeout:
            raise Interrupted("the server has gone silent") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Interrupted(error) from None

    def _configuration(self, client: httpx.Client) -> Any:
        with suppress(_Denied, *_MALFORMED):
            instance = msgspec.json.decode(_body(self._get(client, "/api/v2/instance")))
            return instance["configuration"]
        return None

    def _streaming_host(self, configuration: Any) -> str:
        with suppress(*_MALFORMED):
            return str(urlsplit(configuration["urls"]["streaming"]).netloc or self.host)
        return self.host

    def _check_access(self, client: httpx.Client, configuration: Any) -> None:
        """A disabled feed is not refused: it is empty, and its stream has only heartbeats."""
        disabled = []
        with suppress(*_MALFORMED):
            access = configuration["timelines_access"][self._feed.setting]
            disabled = [origin for origin in self._feed.origins if access.get(origin) == "disabled"]
        if len(disabled) == len(self._feed.origins):
            with suppress(_Denied, ValueError, RecursionError):
                if self._page(client, "0")[0]:  # the token's role may still be allowed it
                    return
            raise StreamldaError(
                f"{self.host} has disabled the feed {self.name}: follow /user or /list/ID, or"
                " another server"
            )
        if disabled and not self.reached:
            log.warning(f"{self.host} has disabled the {disabled[0]} posts of this feed.")

    def _streamed(self, response: httpx.Response) -> Iterator[Batch]:
        stream = EventStream()
        for lines in split_lines(response.iter_bytes()):
            if self.closed.is_set():
                return
            for _, event, payload in stream.feed(lines):
                if event is not None:  # a client must pass over fields that it does not know
                    yield self._batch(event, payload)

    def _catch_up(self, client: httpx.Client, streaming: bool) -> Generator[Batch, None, bool]:
        """The statuses since the newest, oldest first. False if that leaves a gap."""
        cause: object = "the timeline is too far ahead"
        for _ in range(MOST_PAGES_WHILE_STREAMING if streaming else MOST_PAGES):
            if not (since := self._newest) or self.closed.is_set():
                return True
            try:
                page, headers = self._page(client, since)
            except (_Denied, ValueError, RecursionError) as error:
                cause = error
                break
            for status in reversed(page):
                yield self._batch("update", bytes(status))
            # A busy timeline never gives an empty page, and filters may thin out a full one.
            if len(page) < PAGE // 2 or self._newest == since:
                return True
            left = headers.get("X-RateLimit-Remaining", "")
            if left.isdecimal() and int(left) <= SPARE_REQUESTS and not streaming:
                self.closed.wait(requested_wait(headers))
        log.warning(f"Gap in the stream: cannot catch up after status {self._newest}: {cause}")
        return False

    def _page(self, client: httpx.Client, since: str) -> tuple[list[Raw], httpx.Headers]:
        url = httpx.URL(f"/api/v1/timelines/{self._feed.timeline}")
        response = self._get(client, url.copy_merge_params({"min_id": since, "limit": PAGE}))
        return msgspec.json.decode(_body(response), type=list[Raw]), response.headers

    def _batch(self, event: str, payload: bytes) -> Batch:
        place = payload[:40].decode(errors="replace") if event == "delete" else event[:40]
        if event in ("update", "status.update"):
            with suppress(ValueError, RecursionError):  # the decoder says what is wrong
                status = msgspec.json.decode(payload, type=_Version)
                if event == "update":
                    self._newest = max(self._newest or "", status.id, key=lambda id: (len(id), id))
                if (key := hash(status)) in self._seen:
                    return Batch(position=self._newest)
                self._seen.put(key, None)
                place = "@".join(filter(None, (status.id, status.edited_at)))
        items = self._decoder.items(payload, partial(self._decoder.mastodon.streamed, event))
        # A status that cannot be read may be a private one, so its text is not passed on.
        kept = [Refused("", item.reason) if isinstance(item, Refused) else item for item in items]
        news = self._decoder.roster.tidy(*located(kept, f"{self.host}:{place}"))
        return batch_of(*news, self._newest)

    def _get(self, client: httpx.Client, url: str | httpx.URL) -> httpx.Response:
        """A good response, still unread. Redirects are not followed: the token stays put."""
        response = client.send(client.build_request("GET", url), stream=True)
        if (status := response.status_code) == 200:
            return response
        response.close()
        if status == 429 or status >= 500:
            raise Interrupted(f"HTTP {status}", requested_wait(response.headers))
        if status == 401:
            raise StreamldaError(
                f"{self.host} refused access (HTTP 401): set {TOKEN} to a user's token with the"
                " scope read:statuses"
            )
        raise _Denied(f"{self.host} answered HTTP {status} for {response.url.path}")


def open_source(locations: Sequence[str], options: ReadOptions) -> MastodonStream:
    host, path, chosen = parse_address(locations, Options)
    path = path or "public"
    if not host or not (feed := _feed(path)):
        raise InvalidSetting(
            "the source should be mastodon://HOST, and then maybe /public/local, /public/remote,"
            " /hashtag/TAG, /user or /list/ID"
        )
    token = os.environ.get(TOKEN, "").strip()
    if not re.fullmatch(r"[!-~]*", token):  # or httpx would quote it in an error
        raise InvalidSetting(f"{TOKEN} has spaces or other characters that no token has")
    return MastodonStream(f"mastodon://{host}/{path}", host, feed, token, chosen)


def _feed(path: str) -> Feed | None:
    match [quote(unquote(part).lstrip("#"), safe="") for part in path.split("/")]:
        case ["public"]:
            return Feed("public", "public", "live_feeds")
        case ["public", "local" | "remote" as where]:
            return Feed(f"public/{where}", f"public?{where}=true", "live_feeds", (where,))
        case ["hashtag", tag]:
            return Feed(f"hashtag?tag={tag}", f"tag/{tag}", "hashtag_feeds")
        case ["user"]:
            return Feed("user", "home")
        case ["list", number]:
            return Feed(f"list?list={number}", f"list/{number}")
    return None


def _body(response: httpx.Response) -> bytes:
    body = bytearray()
    with closing(response):
        for block in response.iter_bytes():
            body += block
            if len(body) > MAX_RECORD_BYTES:
                raise ValueError(f"the answer is larger than {MAX_RECORD_BYTES >> 20} MiB")
    return bytes(body)
