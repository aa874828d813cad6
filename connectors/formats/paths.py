"""Paths into records, in JMESPath, with a few functions of our own."""

import json
from collections.abc import Callable, Collection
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


_OWN: dict[str, Getter] = {
    "parse": parsed,
    "unescape_tweet": unescaped,
    "flatten_tweets": flattened,
}
_Functions: Any = type(
    "Functions",
    (Functions,),
    {f"_func_{name}": signature({"types": []})(lambda _, x, f=f: f(x)) for name, f in _OWN.items()},
)
_interpret = TreeInterpreter(jmespath.Options(custom_functions=_Functions())).visit


@lru_cache(maxsize=1_000)
def compiled(path: str, strict: bool = False, absent: frozenset[str] = frozenset()) -> Path:
    """What is no expression is names with dots between, which may hold spaces or hyphens.

    The records are known to lack the `absent` fields, so no time is spent on those.
    """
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
    return Path(_getter(tree, absent), _values(tree, "field"))


def holds(value: Any) -> bool:
    """JMESPath's truth, in which 0 is true."""
    return bool(value) or type(value) in (int, float)


def nothing(value: Any) -> None:
    return None


def _getter(node: Any, absent: Collection[str] = ()) -> Getter:
    """The library's interpreter takes microseconds a step, so the usual steps are closures."""
    name, children = node.get("value"), node["children"]
    match node["type"]:
        case "field" if name in absent:
            return nothing
        case "field":
            return lambda value: value.get(name) if type(value) is dict else None
        case "literal":
            return lambda _: name
        case "current":
            return lambda value: value
        case "subexpression":
            return reduce(_then, map(_getter, children[1:]), _getter(children[0], absent))
        case "or_expression":
            return reduce(_either, (_getter(child, absent) for child in children))
        case "function_expression" if name in _OWN and len(children) == 1:
            return _then(_getter(children[0], absent), _guarded(_OWN[name]))
    return _guarded(partial(_interpret, node))


def _guarded(step: Getter) -> Getter:
    def guarded(value: Any) -> Any:
        try:
            return step(value)
        except (TypeError, AttributeError, LookupError) as error:
            cause = f"the record has another shape than its mapping expects: {error}"
            raise ValueError(cause) from None

    return guarded


def _then(first: Getter, second: Getter) -> Getter:
    if first is nothing:
        return nothing
    return lambda value: None if (found := first(value)) is None else second(found)


def _either(first: Getter, second: Getter) -> Getter:
    def either(value: Any) -> Any:
        found = first(value)
        return found if found or (found is not None and holds(found)) else second(value)

    return second if first is nothing else either


def _values(node: Any, sort: str) -> frozenset[str]:
    children = (_values(child, sort) for child in node["children"] if isinstance(child, dict))
    return frozenset([node["value"]] if node["type"] == sort else []).union(*children)
