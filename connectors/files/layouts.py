"""How records lie in a file: JSON lines or a document, server-sent events, a table or a graph."""

import codecs
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np

from streamlda.connectors.chunks import CUT, RECORD, Chunk, Refused
from streamlda.connectors.files.delimited import find_header, read_delimited
from streamlda.connectors.files.documents import is_document, read_document
from streamlda.connectors.files.graphs import GRAPHS, read_graph
from streamlda.connectors.formats import NOT_UTF8, Decoder
from streamlda.connectors.formats.mapping import data_file
from streamlda.connectors.lines import BLOCK_BYTES, read_blocks, split_lines
from streamlda.connectors.sse import EventStream
from streamlda.errors import StreamldaError

HOPELESS = 1_000  # records refused before any is accepted
MAX_WHOLE_BYTES = 256 * 2**20  # of a file that must be held in memory
GROWING_SECONDS = 3_600  # a file that has not changed for longer is taken to be finished
GARBLED = "the line begins with neither `event:` nor `data:`"

_STREAM_START = re.compile(rb"\s*(event:|data:|:\)|:thump)")
_STREAMED_EVENT = re.compile(rb"\nevent:.*\ndata:")


def read_file(path: Path, name: str, decoder: Decoder) -> Iterator[Chunk]:
    with opened(path, name) as file:
        is_parquet = decoder.named == "parquet" or file.read(4) == b"PAR1"
        file.seek(0)
        if is_parquet:
            from streamlda.connectors.files.parquet import read_parquet  # slow to import

            decoder.begin_file(name)
            decoder.reading.layout, chunks = "Parquet", read_parquet(file, name, decoder)
        else:
            chunks = read_stream(file, name, decoder, path)
        yield from chunks if decoder.options.keep_going else _unless_hopeless(chunks)


@contextmanager
def opened(path: Path, name: str) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise StreamldaError(f"cannot read {name}: {error.strerror or error}") from None


def read_stream(
    file: BinaryIO, name: str, decoder: Decoder, path: Path | None = None
) -> Iterator[Chunk]:
    """With no `path`, it is live, and its layout is told from as little as one line."""
    decoder.begin_file(name)
    is_cut, last = False, 0

    def blocks() -> Iterator[bytes]:
        nonlocal is_cut
        waiting = b""  # where a file is cut off, its last line is too
        try:
            for block in read_blocks(file, name, decoder.options.encoding):
                lines, end, rest = (waiting + block).rpartition(b"\n")
                whole, waiting = (lines + end, rest) if end else (rest, b"")
                yield whole
            yield from filter(None, [waiting])
        except EOFError:
            is_cut = True

    start = b""
    for block in (rest := blocks()):
        start += block
        if start.strip() and (len(start) >= BLOCK_BYTES or (not path and b"\n" in start.lstrip())):
            break
    if (start := start.removeprefix(codecs.BOM_UTF8)).strip():
        for chunk in _read(start, chain([start], rest), decoder, path):
            last = chunk.places[-1] // RECORD if chunk.items else last
            yield chunk
    if is_cut:
        cut = Refused("", "the compressed file is cut off here")
        yield Chunk([cut], name, np.array([(last + 1) * RECORD + CUT]))


def _read(
    start: bytes, blocks: Iterator[bytes], decoder: Decoder, path: Path | None
) -> Iterator[Chunk]:
    reading, live = decoder.reading, path is None
    name, suffixes = reading.name, set(Path(reading.name.lower()).suffixes)
    for layout, (opening, _) in GRAPHS.items():
        if re.match(opening, start) and decoder.named != "edges":
            reading.layout = layout
            return read_graph(_whole(blocks, name), layout, name, decoder)
    _refuse_unsupported(start, name, decoder)
    is_table = decoder.named in ("csv", "tsv", "edges") or suffixes & {".csv", ".tsv"}
    if not is_table and (_STREAM_START.match(start) or _STREAMED_EVENT.search(start)):
        reading.layout, reading.formats["mastodon"] = "event stream", None
        return _read_event_stream(split_lines(blocks), name, decoder)
    if not is_table and is_document(start, live):
        reading.layout = "JSON"
        return read_document(_whole(blocks, name), path or Path(name), decoder)
    lines = split_lines(blocks)
    head = next(lines)
    is_json = live or suffixes & {".json", ".jsonl", ".ndjson"} or b"\n{" in b"\n" + start.lstrip()
    if is_table or not is_json or find_header(head, decoder):
        is_fresh = bool(path and time.time() - path.stat().st_mtime < GROWING_SECONDS)
        rest = chain.from_iterable(lines)
        if not live and len(start) < BLOCK_BYTES:  # a last line with no end comes by itself
            head += rest
        return read_delimited(head, rest, decoder, live, is_fresh and decoder.options.resumable)
    reading.layout = "JSON Lines"
    return _read_json_lines(chain([head], lines), name, decoder)


def _refuse_unsupported(start: bytes, name: str, decoder: Decoder) -> None:
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise StreamldaError(f"{name}: {NOT_UTF8}")
    text = start[:2_000].decode("latin-1")
    for format, (opening, hint) in data_file("_unsupported").items():
        if not decoder.named and re.match(opening, text):
            raise StreamldaError(f"{name} is {format}, which is not supported{hint and ': '}{hint}")


def _whole(blocks: Iterable[bytes], name: str) -> bytes:
    data = bytearray()
    for block in blocks:
        data += block
        if len(data) > MAX_WHOLE_BYTES:
            raise StreamldaError(
                f"{name} must be read whole, and is over {MAX_WHOLE_BYTES >> 20} MiB; write it with"
                " one record or edge a line, as `jq -c '.[]'` does for a JSON array"
            )
    return bytes(data)


def _read_json_lines(blocks: Iterable[list[bytes]], name: str, decoder: Decoder) -> Iterator[Chunk]:
    number = 1
    for lines in blocks:
        yield decoder.chunk(lines, name, number)
        number += len(lines)


def _read_event_stream(
    blocks: Iterable[list[bytes]], name: str, decoder: Decoder
) -> Iterator[Chunk]:
    stream = EventStream()
    for lines in chain(blocks, [[b"\n"]]):
        records, numbers = [], []
        for number, event, data in stream.feed(lines):
            mapper = partial(decoder.mastodon.streamed, event) if event else None
            records.append(
                [Refused.of(data, GARBLED)] if event is None else decoder.items(data, mapper)
            )
            numbers.append(number)
        yield Chunk.of(records, name, numbers)


def _unless_hopeless(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """Stops early on a file in the wrong format, rather than read and sort all its rejects."""
    refused, example = 0, ""
    for chunk in chunks:
        yield chunk
        for item, origin in zip(chunk.items, chunk.origins, strict=True):
            if not isinstance(item, Refused):
                yield from chunks
                return
            refused, example = refused + 1, example or f"{origin}: {item.reason}"
            if refused == HOPELESS:
                raise StreamldaError(
                    f"none of the first {HOPELESS:,} records can be read; {example}"
                )
