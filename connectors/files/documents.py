"""JSON that is not a record a line: an array, indented objects, or an object around the records."""

import re
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Raw

from streamlda.connectors.chunks import ITEMS_AT_ONCE, Chunk
from streamlda.connectors.formats import Decoder, parse
from streamlda.connectors.formats.json_repair import mended
from streamlda.errors import StreamldaError

_ARCHIVE = re.compile(rb"\s*(window\.YTD|Grailbird)\.[\w.]+ *=")  # Twitter's, which is JavaScript
_OPENING = re.compile(rb'\s*(\[\s*(\{|\]\s*$)|\{\s*[\r\n]\s*")')
_ENVELOPE = re.compile(rb'\s*\{[^\n]*"(messages|weibo|nodes|links|edges)"\s*:\s*\[[^\n]*\s*\Z')
_BETWEEN = re.compile(rb"\n(?<=[}\]]\n)(?=[{\[])|\n(?<=[}\]]\r\n)(?=[{\[])")  # indented values

_array = msgspec.json.Decoder(list[Raw]).decode


def is_document(start: bytes, live: bool) -> bool:
    """Not if the later lines are records, and only the first is odd."""
    first, _, rest = start.strip().partition(b"\n")
    if first.rstrip().endswith((b"]", b"}")) and rest.lstrip().startswith(b"{"):
        return False
    return bool(
        _OPENING.match(start) or _ARCHIVE.match(start) or (not live and _ENVELOPE.match(start))
    )


def read_document(data: bytes, path: Path, decoder: Decoder) -> Iterator[Chunk]:
    """An origin is the record's number."""
    name, first = decoder.reading.name, 1
    if assignment := _ARCHIVE.match(data):
        data = data[assignment.end() :]
        decoder.reading.context["$owner"] = decoder.options.constants.get("author") or _owner(path)
    for value in _BETWEEN.split(mended(data)):
        try:
            is_array = value.lstrip().startswith(b"[")
            records = list(map(bytes, _array(value))) if is_array else [value]
            inner = None if is_array else decoder.document(parse(value), name, first)
        except (ValueError, RecursionError) as error:
            raise StreamldaError(f"cannot read {name} as a JSON document: {error}") from None
        if inner:
            yield inner[0]
        for start in range(0, 0 if inner else len(records), ITEMS_AT_ONCE):
            yield decoder.chunk(records[start : start + ITEMS_AT_ONCE], name, first + start)
        first += inner[1] if inner else len(records)


def _owner(path: Path) -> str:
    account = path.with_name("account.js")
    if account.is_file() and (found := re.search(rb'"accountId"\W+(\d+)', account.read_bytes())):
        return found[1].decode()
    raise StreamldaError(
        f"{path.name} does not say whose archive it is; keep account.js beside it, or give"
        " --set author=ID"
    )
