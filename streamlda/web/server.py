"""Runs the application on a thread, beside a stream or for a saved model."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from ipaddress import ip_address
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING

import uvicorn

from streamlda.errors import StreamldaError
from streamlda.evaluation.rolling import RollingQuality
from streamlda.web.app import application
from streamlda.web.connection import Connection
from streamlda.web.desk import Desk, StreamDesk, at_rest
from streamlda.web.guard import TOKEN_VARIABLE
from streamlda.web.monitor import Monitor

if TYPE_CHECKING:
    from streamlda.engine import Engine
    from streamlda.runtime.runner import Runner

log = logging.getLogger(__name__)

SHORTEST_TOKEN = 16


@contextmanager
def serving(runner: "Runner", host: str, port: int, state: Path | None = None) -> Iterator[str]:
    """Serves a run, which must not have begun, and gives the URL. Port 0 picks a free one.

    `state` is the run's folder, for the page to say how it can be reopened.
    """
    with runner.shared.asking() as engine:
        quality = next((w for w in runner.watchers if isinstance(w, RollingQuality)), None)
        if quality is None:
            runner.watchers.append(quality := RollingQuality(engine))
        runner.watchers.append(monitor := Monitor(engine, quality, runner))
    with closing(StreamDesk(monitor, runner, state)) as desk, serving_at(desk, host, port) as url:
        try:
            yield url
        finally:
            desk.see_off()


def serving_saved(engine: "Engine", host: str, port: int) -> AbstractContextManager[str]:
    """Serves a model that nobody else is using, and gives the URL."""
    return serving_at(Desk(at_rest(engine)), host, port)


@contextmanager
def serving_at(desk: Desk, host: str, port: int) -> Iterator[str]:
    with listening(desk, host, port) as (listener, config, url):
        server = uvicorn.Server(config)
        thread = Thread(target=server.run, args=([listener],), name="http", daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def listening(
    desk: Desk, host: str, port: int
) -> Iterator[tuple[socket.socket, uvicorn.Config, str]]:
    """Gives the socket, what is to be served on it, and the URL."""
    token = _token()
    with _listen(host, port, token) as listener:
        address, port = listener.getsockname()[:2]
        name = f"[{address}]" if listener.family == socket.AF_INET6 else address
        config = uvicorn.Config(
            application(desk, ["localhost", host, name], token),
            http=Connection,
            loop="asyncio",
            ws="none",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        url = f"http://{name}:{port}"
        log.info(f"Serving the page and the API at {url}")
        yield listener, config, url


def _token() -> str | None:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if token and not (len(token) >= SHORTEST_TOKEN and token.isascii() and token.isprintable()):
        raise StreamldaError(f"{TOKEN_VARIABLE} needs {SHORTEST_TOKEN} or more ASCII characters")
    return token or None


def _listen(host: str, port: int, token: str | None) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not token and not ip_address(address[0]).is_loopback:
            raise StreamldaError(
                f"other machines can reach {host}, so it needs a token: set {TOKEN_VARIABLE}"
            )
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise StreamldaError(f"cannot serve on {host} port {port}: {error}") from None
    # Connections inherit this. Without it, an answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener
