"""Follows one file as it is read: makes its mark, and finds the items that earlier marks cover."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from pathlib import Path

import msgspec
import numpy as np
import xxhash
from numpy.typing import NDArray

from streamlda.connectors.chunks import Chunk, Item, Refused
from streamlda.connectors.files.layouts import opened
from streamlda.connectors.files.ordering import (
    EARLIEST,
    RECORD,
    Clock,
    Keyed,
    Keys,
    clock_from,
    is_refusal,
    placed,
)
from streamlda.connectors.files.positions import Mark
from streamlda.errors import StreamldaError
from streamlda.runtime.ports import ReadOptions
from streamlda.runtime.rejects import stop_at_refusal

# What may follow a whole line: its end, or another member of a gzip, bzip2, xz or zstd file.
_BREAKS = b"\n", b"\r", b"\x1f\x8b", b"BZh", b"\xfd7zX", b"\x28\xb5\x2f\xfd"

_encode_lines = msgspec.json.Encoder().encode_lines


class Tally:
    """An item that was read before loses its origin. It stays for now, as the roster needs it.

    Bytes settle whether a file is the same, since its events depend on the release that reads it
    and on the files read with it. Only a file with other bytes must show the same events.
    """

    def __init__(
        self, path: Path, options: ReadOptions, floor: float, saved: Sequence[Mark]
    ) -> None:
        size = path.stat().st_size
        contents = {
            each: _content(path, each, options) for each in {size, *(m.size for m in saved)}
        }
        self.mark = Mark(size, contents[size], floor)
        self.rewritten = [old for old in saved if old.content != contents[old.size]]
        self._saved = [old if old in self.rewritten else _untorn(old, path) for old in saved]
        self._path, self._keep_going = path, options.keep_going

    def marking(self, chunks: Iterable[Chunk], clock: Clock) -> Iterator[Keyed]:
        """A pass that fills in the mark, and ends in an error if the file has changed."""
        mark, digest = self.mark, 0
        digests = [0] * len(self.rewritten)
        for keys, chunk in self.keyed(chunks, clock):
            is_event = _are_events(chunk)
            digest += _digest(chunk.items, is_event)
            for number, old in enumerate(self.rewritten):
                digests[number] += _digest(chunk.items, is_event & (keys.imag < old.length))
            ends = (keys.imag // RECORD + 1) * RECORD
            mark.end = int(ends.max(initial=mark.end))
            mark.length = int(ends[is_event].max(initial=mark.length))
            mark.earliest = float(keys.real.min(initial=mark.earliest))
            if not (self._keep_going or is_event.all()):
                stop_at_refusal(reject for reject in chunk.batch().rejects if reject.origin)
            yield keys, chunk
        mark.digest, mark.dated = digest % 2**63, clock.latest > EARLIEST
        if [each % 2**63 for each in digests] != [old.digest for old in self.rewritten]:
            raise StreamldaError(
                f"{self._path} has changed: it no longer begins as it did when this state read it."
                " Put back the old content and reading options, give the new content another name,"
                " or use a new state folder"
            )

    def keyed(self, chunks: Iterable[Chunk], clock: Clock) -> Iterator[Keyed]:
        clocks = [clock_from(old.floor) for old in self._saved]
        for places, chunk in placed(chunks):
            for old, old_clock in zip(self._saved, clocks, strict=True):
                keys = old_clock.keys(chunk, places)
                known = within(old, keys, chunk) & (keys < complex(*old.until))
                if old.assumed:
                    known &= ~np.fromiter(map(is_refusal, chunk.items), bool)
                drop_origins(chunk, known)
            yield clock.keys(chunk, places), chunk


def within(mark: Mark, keys: Keys, chunk: Chunk) -> NDArray[np.bool_]:
    """Which items were in the file when it was marked."""
    found = keys.imag < mark.length
    return found if found.all() else found | ((keys.imag < mark.end) & ~_are_events(chunk))


def drop_origins(chunk: Chunk, which: NDArray[np.bool_]) -> None:
    for index in np.flatnonzero(which).tolist():
        chunk.origins[index] = ""


def _are_events(chunk: Chunk) -> NDArray[np.bool_]:
    if Refused not in map(type, chunk.items):
        return np.ones(len(chunk.items), bool)
    return np.array([type(item) is not Refused for item in chunk.items])


def _digest(items: Sequence[Item], which: NDArray[np.bool_]) -> int:
    """A sum, which does not depend on how the items were chunked."""
    lines = _encode_lines(items if which.all() else list(compress(items, which)))
    return sum(map(xxhash.xxh3_64_intdigest, lines.split(b"\n")[:-1]))


def _content(path: Path, size: int, options: ReadOptions) -> str:
    reading = options.format, options.encoding, options.time_format, sorted(options.columns.items())
    digest = xxhash.xxh3_64(ascii(reading).encode())
    given = [
        options.time_unit,
        options.time_zone,
        options.mapping and Path(options.mapping).read_bytes(),
    ]
    if any(given) or options.constants:
        digest.update(ascii([given, sorted(options.constants.items())]).encode())
    with opened(path, str(path)) as file:
        while block := file.read(min(2**20, size - file.tell())):
            digest.update(block)
    return digest.hexdigest()


def _untorn(mark: Mark, path: Path) -> Mark:
    """Half a row of a table can pass for a whole one. If it has since gone on, it is unread."""
    with opened(path, str(path)) as file:
        file.seek(max(mark.size - 2, 0))
        last, following = file.read(min(mark.size, 2)), file.read(4)
    if not following or following.startswith(_BREAKS) or b"\n" in last or last.endswith(b"\r"):
        return mark
    return msgspec.structs.replace(mark, length=min(mark.length, mark.end - RECORD))
