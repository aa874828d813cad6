"""The application: the API, the page, the metrics and the health checks, behind the guards."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.applications import Starlette
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from streamlda.web import guard, openapi, panels, questions
from streamlda.web.api import Api, json
from streamlda.web.desk import Desk
from streamlda.web.metrics import registry_of

STATIC = Path(__file__).with_name("static")
READY = "running", "finished", "saved"


def application(desk: Desk, hosts: list[str], token: str | None) -> ASGIApp:
    """With a token, it guards the data. Without, only requests addressed to `hosts` are heard."""
    app: ASGIApp = Api(_site(desk, bool(token)), desk, questions.PATHS | panels.PATHS)
    if token:
        app = guard.RequireToken(app, token)
    else:
        # A hostile site can point its own name at this machine, but then Host gives it away.
        app = TrustedHostMiddleware(app, hosts, www_redirect=False)
    app = guard.ProtectiveHeaders(app)
    return guard.Throttle(app, desk.bucket) if desk.bucket else app


def _site(desk: Desk, has_token: bool) -> Starlette:
    """All that never waits for the engine."""
    registry = registry_of(desk)

    @asynccontextmanager
    async def watching(app: Starlette) -> AsyncIterator[None]:
        task = asyncio.create_task(desk.watch())
        yield
        task.cancel()

    def check(passes: Callable[[str], bool]) -> Response:
        health = desk.health()
        return json(health, 200 if passes(health["state"]) else 503)

    def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    async def overview(request: Request) -> Response:
        return json(panels.overview(desk, all_topics="all" in request.query_params))

    routes = [
        _route("/", lambda: FileResponse(STATIC / "index.html")),
        _route("/healthz", lambda: check(lambda state: state != "stuck")),
        _route("/readyz", lambda: check(lambda state: state in READY)),
        _route("/metrics", metrics),
        _route("/openapi.json", lambda: json(openapi.description(has_token))),
        Route("/panels/overview", overview),
        Mount("/static", StaticFiles(directory=STATIC)),
    ]
    return Starlette(routes=routes, lifespan=watching)


def _route(path: str, respond: Callable[[], Response]) -> Route:
    async def endpoint(request: Request) -> Response:  # a plain function would get a thread
        return respond()

    return Route(path, endpoint)
