"""Follows one file as it is read: makes its mark, and finds the items that earlier marks cover."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
import numpy as np
import xxhash

from streamlda.connectors.chunks import RECORD, Chunk, Refused
from streamlda.connectors.files.layouts import opened
from streamlda.connectors.files.ordering import EARLIEST, Clock, Keyed, Mask, clock_from, is_refusal
from streamlda.connectors.files.positions import Mark
from streamlda.errors import StreamldaError
from streamlda.runtime.ports import ReadOptions
from streamlda.runtime.rejects import stop_at_refusal

# What may follow a whole line: its end, or another member of a gzip, bzip2, xz or zstd file.
_BREAKS = b"\n", b"\r", b"\x1f\x8b", b"BZh", b"\xfd7zX", b"\x28\xb5\x2f\xfd"

_encode_lines = msgspec.json.Encoder().encode_lines


class Tally:
    """Bytes settle whether a file is the same, since its events depend on the release that reads it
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

    def marking(self, chunks: Iterable[Chunk], clock: Clock) -> Iterator[tuple[Chunk, Keyed]]:
        """A pass that fills in the mark, and ends in an error if the file has changed."""
        mark, digest = self.mark, xxhash.xxh3_64()
        digests = [xxhash.xxh3_64() for _ in self.rewritten]
        for chunk, keyed in self.keyed(chunks, clock):
            is_event = _are_events(chunk)
            digest.update(_encoded(chunk, is_event))
            for old, its_digest in zip(self.rewritten, digests, strict=True):
                its_digest.update(_encoded(chunk, is_event & (chunk.places < old.length)))
            ends = (chunk.places | (RECORD - 1)) + 1
            mark.end = int(ends.max(initial=mark.end))
            mark.length = int(ends[is_event].max(initial=mark.length))
            mark.earliest = float(keyed.keys.real.min(initial=mark.earliest))
            if not (self._keep_going or is_event.all()):
                stop_at_refusal(chunk.only(keyed.unread & ~is_event).batch().rejects)
            yield chunk, keyed
        mark.digest, mark.dated = digest.intdigest() >> 1, clock.latest > EARLIEST
        if [each.intdigest() >> 1 for each in digests] != [old.digest for old in self.rewritten]:
            raise StreamldaError(
                f"{self._path} has changed: it no longer begins as it did when this state read it."
                " Put back the old content and reading options, give the new content another name,"
                " or use a new state folder"
            )

    def keyed(self, chunks: Iterable[Chunk], clock: Clock) -> Iterator[tuple[Chunk, Keyed]]:
        clocks = [clock_from(old.floor) for old in self._saved]
        for chunk in filter(lambda chunk: chunk.items, chunks):
            unread = np.ones(len(chunk.items), bool)
            for old, old_clock in zip(self._saved, clocks, strict=True):
                known = within(old, chunk) & (old_clock.keys(chunk) < complex(*old.until))
                if old.assumed:
                    known &= ~np.fromiter(map(is_refusal, chunk.items), bool)
                unread &= ~known
            yield chunk, Keyed(clock.keys(chunk), chunk.items, unread)


def within(mark: Mark, chunk: Chunk) -> Mask:
    """Which items were in the file when it was marked."""
    found = chunk.places < mark.length
    return found if found.all() else found | ((chunk.places < mark.end) & ~_are_events(chunk))


def _are_events(chunk: Chunk) -> Mask:
    if Refused not in map(type, chunk.items):
        return np.ones(len(chunk.items), bool)
    return np.array([type(item) is not Refused for item in chunk.items])


def _encoded(chunk: Chunk, which: Mask) -> bytes:
    return _encode_lines((chunk if which.all() else chunk.only(which)).items)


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
