"""The API's description, made from the classes of its questions and answers."""

from importlib.metadata import version
from typing import Any

import msgspec

from streamlda.web.questions import PATHS

REFERENCE = "#/components/schemas/{name}"
OPERATIONS = {
    "/healthz": "503 if the stream is stuck.",
    "/readyz": "503 unless the answers are up to date.",
    "/metrics": "Metrics, in Prometheus's text format.",
}
REFUSED = {"422": {"description": "A bad parameter, with the cause in `detail`"}}


def description(has_token: bool) -> dict[str, Any]:
    gives, schemas = msgspec.json.schema_components(
        [question.gives for question in PATHS.values()], ref_template=REFERENCE
    )
    paths: dict[str, dict[str, Any]] = {}
    for (path, question), answer in zip(PATHS.items(), gives, strict=True):
        (form,) = msgspec.json.schema_components([question])[1].values()
        name, summary = question.__name__.lower(), form["description"]
        parameters = [
            {"name": field, "in": "query", "required": field in form["required"], "schema": schema}
            for field, schema in form["properties"].items()
        ]
        paths[path] = {"get": _operation(name, summary, answer) | {"parameters": parameters}}
        if "POST" in question.methods:
            body = {"requestBody": {"required": True, **_json(_one_or_many(form))}}
            paths[path]["post"] = _operation(f"post_{name}", summary, _one_or_many(answer)) | body
    for path, summary in OPERATIONS.items():
        paths[path] = {"get": {"description": summary, "responses": {"200": {"description": "OK"}}}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "streamlda", "version": version("streamlda")},
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"token": []}] * has_token,
    }


def _operation(name: str, summary: str, answer: object) -> dict[str, Any]:
    responses = {"200": {"description": "The answer", **_json(answer)}} | REFUSED
    return {"operationId": name, "description": summary, "responses": responses}


def _json(schema: object) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}


def _one_or_many(schema: object) -> dict[str, Any]:
    return {"oneOf": [schema, {"type": "array", "items": schema}]}
