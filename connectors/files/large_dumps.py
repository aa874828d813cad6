"""Parquet dumps with more links than the active tier holds, which are read column by column."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from xxhash import xxh3_128_hexdigest

from streamlda.connectors.files.layouts import opened, read_file
from streamlda.connectors.files.listing import as_name
from streamlda.connectors.files.positions import Position
from streamlda.connectors.files.turns import DUMP, ask_for_kind, needs_kind, turn_of
from streamlda.connectors.formats import Decoder, cells
from streamlda.dump import Cells, Dump
from streamlda.errors import StreamldaError
from streamlda.events import Link
from streamlda.runtime.ports import Learner, ReadOptions

log = logging.getLogger(__name__)

_BATCH_ROWS = 2**19
_ENDS_BYTES = 2**20  # of each end of a file, for its digest; the last describes all the rest


def large_dumps(
    files: Mapping[str, Path],
    options: ReadOptions,
    learner: Learner,
    position: Any,
    more_than: int,
    packed: Collection[str],
) -> dict[str, Dump]:
    """By name. A file that the state has read row by row before is read so again."""
    saved = msgspec.convert(position or {}, Position).settled()
    found = {}
    for name, path in files.items():
        is_begun = as_name(path) in saved.files or any(
            as_name(path) in each for each in saved.counts
        )
        if not is_begun and (dump := _large_dump(path, name, options, more_than, packed)):
            found[name] = dump
            if dump.kind == "link" and dump.digest not in packed and needs_kind(options, learner):
                ask_for_kind(read_file(path, name, Decoder(options)), learner.kinds)
    return found


def _large_dump(
    path: Path, name: str, options: ReadOptions, more_than: int, packed: Collection[str]
) -> Dump | None:
    with opened(path, name) as raw:
        if not (start := raw.read(_ENDS_BYTES)).startswith(b"PAR1"):
            return None
        raw.seek(max(raw.seek(0, 2) - _ENDS_BYTES, 0))
        digest = xxh3_128_hexdigest(start + raw.read())
    first = list(islice(read_file(path, name, Decoder(options)), 1))
    links = [item for chunk in first for item in chunk.items if type(item) is Link]
    if turn_of(first) != DUMP or any(_plain(link, links[0].kind) != link for link in links):
        return None
    import pyarrow.parquet  # slow to import

    file = pyarrow.parquet.ParquetFile(path)
    if file.metadata.num_rows <= more_than and digest not in packed:
        return None
    ends = []
    with suppress(pyarrow.ArrowException, OSError):  # reading its rows will say what is wrong
        found = _columns_of(links, file)
        ends = found if digest in packed or _only_these_vary(found, file) else []
    if not ends:
        log.warning(
            f"{name} is read row by row. It would load far faster if only the columns of its "
            "sources and targets varied."
        )
        return None
    batches = partial(_batches, path, name, ends)
    return Dump(name, digest, links[0].kind, file.metadata.num_rows, batches, _as_id)


def _plain(link: Link, kind: str) -> Link:
    return Link(link.source, link.target, kind=kind, past=link.past)


def _as_id(cell: str) -> str | None:
    try:
        return cells.as_id(cell)
    except ValueError:
        return None


def _columns_of(links: list[Link], file: Any) -> list[str]:
    """The two whose first rows gave these links, however the options had them read."""
    sample = next(file.iter_batches(2 * len(links)))
    ids = {
        name: [_as_id(cell or "") for cell in _as_text(column).to_pylist()]
        for name, column in zip(sample.schema.names, sample.columns, strict=True)
        if _is_of(column, "integer", "string", "large_string", "binary", "dictionary")
    }
    wanted = [(link.source, link.target) for link in links]
    for source, sources in ids.items():
        for target, targets in ids.items():
            if list(filter(all, zip(sources, targets, strict=True)))[: len(wanted)] == wanted:
                return [source, target]
    return []


def _only_these_vary(ends: list[str], file: Any) -> bool:
    """Any other column might, further down, give a time, another kind or a refusal."""
    others = [name for name in file.schema_arrow.names if name not in ends]
    first = None
    for batch in file.iter_batches(_BATCH_ROWS, columns=others) if others else ():
        if any(_is_of(column, "nested") for column in batch.columns):
            return False
        values = [column.unique()[:2].to_pylist() for column in batch.columns]
        if values != (first := first or [each[:1] for each in values]):
            return False
    return True


def _is_of(column: Any, *kinds: str) -> bool:
    from pyarrow import types

    tests: list[Callable[[Any], bool]] = [getattr(types, f"is_{kind}") for kind in kinds]
    return any(test(column.type) for test in tests)


def _as_text(column: Any) -> Any:
    return column.cast("large_string").fill_null("")


def _batches(path: Path, name: str, ends: list[str]) -> Iterator[tuple[Cells, Cells]]:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(path, pre_buffer=False, buffer_size=_ENDS_BYTES)
        for batch in file.iter_batches(_BATCH_ROWS, columns=ends, use_threads=False):
            yield _cells(batch[ends[0]]), _cells(batch[ends[1]])
    except (pyarrow.ArrowException, OSError) as error:
        raise StreamldaError(f"cannot read {name} as Parquet: {error}") from None


def _cells(column: Any) -> Cells:
    column = _as_text(column)
    column.validate(full=True)
    _, ends, text = column.buffers()
    own = np.frombuffer(ends, np.int64)[column.offset :][: len(column) + 1]
    return Cells(own, np.frombuffer(text or b"", np.uint8))
