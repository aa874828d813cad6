"""Paths into records, in JMESPath, with a few functions of our own."""

import json
from collections.abc import Callable
from functools import lru_cache, partial, reduce
from typing import Any, NamedTuple

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions, signature
from jmespath.visitor import TreeInterpreter

from streamlda.connectors.formats.cells import parsed
from streamlda.connectors.formats.twitter import flattened, unescaped

Getter = Callable[[Any], Any]


class Path(NamedTuple):
    get: Getter
    names: frozenset[str]  # of the fields that it looks at, at any depth


class _Functions(Functions):  # type: ignore[misc]
    _func_parse = signature({"types": []})(lambda _, cell: parsed(cell))
    _func_unescape_tweet = signature({"types": []})(lambda _, text: unescaped(text))
    _func_flatten_tweets = signature({"types": ["object"]})(lambda _, page: flattened(page))


_interpret = TreeInterpreter(jmespath.Options(custom_functions=_Functions())).visit


@lru_cache(maxsize=1_000)
def compiled(path: str, strict: bool = False) -> Path:
    """What is no expression is names with dots between, which may hold spaces or hyphens."""
    try:
        tree = jmespath.compile(path).parsed
    except JMESPathError:
        if strict:
            raise
        tree = jmespath.compile(".".join(map(json.dumps, path.split(".")))).parsed
    for name in _values(tree, "function_expression") - _Functions.FUNCTION_TABLE.keys():
        if strict:
            raise ValueError(f"JMESPath has no function {name!r}")
        return compiled(json.dumps(path))  # a column such as `time(s)`
    return Path(_getter(tree), _values(tree, "field"))


def holds(value: Any) -> bool:
    """JMESPath's truth, in which 0 is true."""
    return bool(value) or type(value) in (int, float)


def _getter(node: Any) -> Getter:
    """The library's interpreter takes microseconds a step, so the usual steps are closures."""
    if node["type"] == "field":
        name = node["value"]
        return lambda value: value.get(name) if type(value) is dict else None
    if node["type"] == "literal":
        return lambda _: node["value"]
    if join := {"subexpression": _then, "or_expression": _either}.get(node["type"]):
        return reduce(join, map(_getter, node["children"]))
    return partial(_interpreted, node)


def _interpreted(node: Any, value: Any) -> Any:
    try:
        return _interpret(node, value)
    except (TypeError, AttributeError, LookupError) as error:
        raise ValueError(
            f"the record has another shape than its mapping expects: {error}"
        ) from None


def _then(first: Getter, second: Getter) -> Getter:
    return lambda value: None if (found := first(value)) is None else second(found)


def _either(first: Getter, second: Getter) -> Getter:
    def either(value: Any) -> Any:
        found = first(value)
        return found if found or (found is not None and holds(found)) else second(value)

    return either


def _values(node: Any, sort: str) -> frozenset[str]:
    children = (_values(child, sort) for child in node["children"] if isinstance(child, dict))
    return frozenset([node["value"]] if node["type"] == sort else []).union(*children)
