"""Reads questions from requests, and sends their answers as JSON."""

from collections.abc import Mapping
from functools import cache
from typing import Any
from urllib.parse import parse_qsl

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from streamlda.errors import InvalidQuestion, StreamldaError
from streamlda.web.desk import Desk, Unavailable
from streamlda.web.monitor import Monitor
from streamlda.web.questions import MOST_READERS, Question, Score, Unknown

MOST_BODY_BYTES = 2**20
RULES = "where", "exclude", "among"


def json(answer: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(answer), status, headers, "application/json")


class Api:
    """Answers on its own paths, ahead of the router, which costs as much as a suggestion."""

    def __init__(self, app: ASGIApp, desk: Desk, paths: Mapping[str, type[Question]]) -> None:
        self._app, self._desk, self._paths = app, desk, paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        form = self._paths.get(scope.get("path", ""))
        app = await self._respond(form, scope, receive) if form else self._app
        await app(scope, receive, send)

    async def _respond(self, form: type[Question], scope: Scope, receive: Receive) -> Response:
        try:
            asked = await _read(form, scope, receive)
            return json(await self._desk.ask(lambda monitor: _answer(asked, monitor)))
        except HTTPException as error:
            return json({"detail": error.detail}, error.status_code, error.headers)
        except StreamldaError as error:
            return json({"detail": str(error)}, 422)
        except Unknown as error:
            return json({"detail": str(error)}, 404)
        except Unavailable as error:
            return json({"detail": str(error)}, 503, {"retry-after": "5"})
        except ClientDisconnect:
            return Response(status_code=400)


def _answer(asked: Question | list[Question], monitor: Monitor) -> object:
    if isinstance(asked, Question):
        return asked.answer(monitor)
    found = []
    for place, question in enumerate(asked):
        try:
            found.append(question.answer(monitor))
        except StreamldaError as error:
            raise InvalidQuestion(f"{error} - at `$[{place}]`") from None
    return found


async def _read(form: type[Question], scope: Scope, receive: Receive) -> Question | list[Question]:
    if scope["method"] not in form.methods:
        raise HTTPException(405, headers={"allow": ", ".join(form.methods)})
    asked: Question | list[Question]
    try:
        if scope["method"] == "GET":
            asked = msgspec.convert(_parameters(form, scope["query_string"]), form, strict=False)
        elif scope["query_string"]:
            raise InvalidQuestion("a POST takes its parameters in the body, and none in the URL")
        else:
            asked = _decoder(form).decode(await _body(scope, receive))
    except (msgspec.DecodeError, UnicodeError) as error:
        known = f"; it may have {', '.join(form.__struct_fields__)}"
        raise InvalidQuestion(f"{error!s:.200}{known * ('unknown field' in str(error))}") from None
    batch = [asked] if isinstance(asked, Question) else asked
    if max(len(batch), sum(question.readers for question in batch)) > MOST_READERS:
        raise InvalidQuestion(f"a request may hold {MOST_READERS} questions, or sources, in all")
    return asked


@cache
def _decoder(form: Any) -> msgspec.json.Decoder[Question | list[Question]]:
    return msgspec.json.Decoder(form | list[form])


def _parameters(form: type[Question], query: bytes) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for name, value in parse_qsl(query.decode(), keep_blank_values=True):
        if name in RULES or (form is Score and name in ("source", "target")):
            given.setdefault(name, []).append(value)
        elif name in given:
            raise InvalidQuestion(f"{name!r:.40} is given twice")
        else:
            given[name] = value
    return given


async def _body(scope: Scope, receive: Receive) -> bytearray:
    request, body = Request(scope, receive), bytearray()
    if int(request.headers.get("content-length", 0)) <= MOST_BODY_BYTES:
        async for part in request.stream():
            body += part
            if len(body) > MOST_BODY_BYTES:
                break
        else:
            return body
    raise HTTPException(413, f"a body may have {MOST_BODY_BYTES:,} bytes")
