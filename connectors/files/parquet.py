"""Parquet tables of posts or of links."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, BinaryIO

import pyarrow
import pyarrow.parquet
from pyarrow import types

from streamlda.connectors.chunks import Chunk
from streamlda.connectors.formats import SURVEYED_ROWS, Decoder
from streamlda.connectors.formats.columns import Record
from streamlda.errors import StreamldaError


def read_parquet(raw: BinaryIO, name: str, decoder: Decoder) -> Iterator[Chunk]:
    try:
        file = pyarrow.parquet.ParquetFile(raw)
        header = file.schema_arrow.names
        for twice in filter(lambda column: header.count(column) > 1, header):
            raise StreamldaError(f"{name} has more than one column {twice!r}")
        batches = file.iter_batches(SURVEYED_ROWS, use_threads=False)
        yield from decoder.rows(header, enumerate(chain.from_iterable(map(_rows, batches)), 1))
    except (pyarrow.ArrowException, OSError, UnicodeError, OverflowError) as error:
        raise StreamldaError(f"cannot read {name} as Parquet: {error}") from None


def _rows(batch: Any) -> list[Record]:
    batch.validate(full=True)
    rows: list[Record] = pyarrow.table(
        list(map(_plain, batch.columns)), batch.schema.names
    ).to_pylist()
    return rows


def _plain(column: Any) -> Any:
    if types.is_timestamp(column.type):  # Python has no nanoseconds
        return column.cast(pyarrow.timestamp("us", column.type.tz and "UTC"), safe=False)
    if types.is_binary(column.type):  # as some writers store text
        with suppress(pyarrow.ArrowInvalid):
            return column.cast(pyarrow.string())
    return column
