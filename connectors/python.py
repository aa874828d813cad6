"""Events for `Engine.learn_many`, from files, data frames and graphs."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, compress
from typing import Any, cast

import numpy as np

from streamlda.connectors.chunks import Chunk
from streamlda.connectors.files import open_source
from streamlda.connectors.files.graphs import graph_chunks
from streamlda.connectors.files.ordering import PAST, Clock, Keyed, clock_from, in_order
from streamlda.connectors.files.turns import in_turn, is_dated, make_past, turn_of
from streamlda.connectors.formats import Decoder
from streamlda.connectors.formats.reading import report
from streamlda.errors import InvalidEvent
from streamlda.events import Event
from streamlda.runtime.ports import ReadOptions


def from_files(
    *paths: str | os.PathLike[str],
    format: str | None = None,
    encoding: str | None = None,
    skip_invalid: bool = False,
    **reading: Any,
) -> Iterator[Event]:
    """What `streamlda run` would read from these files or folders, in time order.

    A bad record raises `InvalidEvent`, unless `skip_invalid` is set. The other keywords are those
    of `from_frame`.
    """
    options = _options(format=format, encoding=encoding, keep_going=skip_invalid, **reading)
    source = open_source([os.fspath(path) for path in paths], options)
    source.start(None)
    try:
        while (batch := source.read(timeout=1)) is not None:
            if batch.rejects and not skip_invalid:
                raise InvalidEvent(f"{batch.rejects[0].origin}: {batch.rejects[0].reason}")
            yield from batch.events
    finally:
        source.close()


def from_frame(*frames: Any, **reading: Any) -> list[Event]:
    """The posts and links in pandas frames, in time order. Columns are found as in a CSV file.

    The keywords are those of the flags: `columns={"author": "who"}`, `set={"kind": "follow"}`,
    `mapping`, `format`, `time_format`, `time_unit` and `time_zone`.
    """
    decoder, tables = Decoder(_options(**reading)), []
    for frame in frames:
        flat = frame.reset_index() if any(frame.index.names) else frame
        header = list(map(str, flat.columns))
        cells = flat.astype(object).where(flat.notna(), None).itertuples(index=False, name=None)
        rows = (dict(zip(header, row, strict=True)) for row in cells)
        decoder.begin_file("frame")
        tables.append(_listed(decoder.rows(header, enumerate(rows)), decoder))
    return _ordered(tables, decoder)


def from_graph(
    graph: Any, *, text: str = "text", kind: str = "kind", time: str = "time"
) -> list[Event]:
    """A networkx graph's edges as links (both ways, if undirected), and nodes' text as posts.

    `text`, `kind` and `time` name the attributes to read, where there are any.
    """
    decoder = Decoder(ReadOptions())
    decoder.begin_file("graph")
    chunks = graph_chunks(graph, decoder, {"text": text, "kind": kind, "time": time})
    return _ordered([_listed(table, decoder) for table in chunks], decoder)


def _options(
    columns: Mapping[str, str] | None = None,
    set: Mapping[str, str] | None = None,
    mapping: str | os.PathLike[str] | None = None,
    **others: Any,
) -> ReadOptions:
    path = None if mapping is None else os.fspath(mapping)
    return ReadOptions(
        columns=dict(columns or {}), constants=dict(set or {}), mapping=path, **others
    )


def _listed(chunks: Iterable[Chunk], decoder: Decoder) -> list[Chunk]:
    table = []
    for chunk in chunks:
        for reject in chunk.batch().rejects:
            raise InvalidEvent(f"{reject.origin}: {reject.reason}")
        decoder.roster.survey(chunk.items)
        decoder.reading.count(chunk)
        table.append(chunk)
    report([decoder.reading] if any(chunk.items for chunk in table) else [])
    return table


def _ordered(tables: list[list[Chunk]], decoder: Decoder) -> list[Event]:
    items = [item for part in in_order(_keyed(tables)) for item in part.items]
    kept = decoder.roster.keeps(items)
    return cast(list[Event], items if kept is None else list(compress(items, kept)))


def _keyed(tables: list[list[Chunk]]) -> Iterator[Keyed]:
    clock, first, dated = Clock(), 0, any(map(is_dated, chain(*tables)))
    for number, is_past in in_turn(dict(enumerate(map(turn_of, tables))), dated).items():
        clock = clock_from(PAST if is_past else clock.latest)
        for chunk in tables[number]:
            places = np.arange(first, first := first + len(chunk.items))
            keys = clock.keys(chunk).real + 1j * places
            if is_past:
                make_past(chunk)
            yield Keyed(keys, chunk.items, np.ones(len(keys), bool))
