"""What was understood of one file, and what is in doubt."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from streamlda.connectors.chunks import Chunk
from streamlda.connectors.formats.columns import Columns
from streamlda.connectors.formats.mapping import Mapping
from streamlda.events import Link

log = logging.getLogger(__name__)

MOST_COLUMNS = 1_000  # a stream's objects may have ever new keys
MOST_CHARACTERS = 120  # of the fields, on the one line that a run gives

_HANDLE = re.compile(r"(?<!\w)@\w")


class Reading:
    def __init__(self, name: str = "") -> None:
        self.name, self.layout = name, ""
        self.context = {"$file": Path(name).name.partition(".")[0]}  # what a mapping may ask of it
        self.formats: dict[str, None] = {}  # these three are sets that keep their order
        self.fields: dict[tuple[str, str], None] = {}
        self.unused: dict[str, None] = {}
        self.filled: set[str] = set()  # the paths that have given a value
        self.notes: Counter[str] = Counter()  # with the number of rows, or 0 if of the whole file
        self.counts: Counter[str] = Counter()  # by type of event
        self.kinds: Counter[str] = Counter()
        self.span: tuple[float, ...] = ()
        self._has_handles = False
        self.ignored = 0  # records
        self._asked: set[tuple[str, str]] = set()
        self.doubts: dict[str, dict[str, None]] = {"time": {}, "target": {}}

    def add(self, mapping: Mapping, columns: Columns) -> None:
        if len(self.unused) > MOST_COLUMNS:
            return
        self.formats[mapping.name] = None
        idle = ("subject", columns.found.get("subject")), ("handle", columns.found.get("author"))
        self.fields |= dict.fromkeys(each for each in columns.found.items() if each not in idle)
        self.unused |= dict.fromkeys(columns.others())
        self._asked |= {each for each in columns.found.items() if each[1] in mapping.asked}
        self.notes.update(dict.fromkeys(columns.notes, 0))
        self.doubts["time"] |= dict.fromkeys(columns.time_like())
        texts = [] if mapping.platform else columns.cells(columns.found.get("text", ""))
        self._has_handles |= sum(map(bool, map(_HANDLE.search, texts))) > len(texts) / 10
        self.doubts["target"] |= dict.fromkeys(columns.link_like())

    def count(self, chunk: Chunk) -> None:
        for shape, count in Counter(map(type, chunk.items)).items():
            self.counts[shape.__name__.lower()] += count
        self.kinds.update([item.kind for item in chunk.items if type(item) is Link])
        times: list[Any] = [item.time for item in chunk.items if item.time is not None]
        times += self.span
        self.span = (min(times), max(times)) if times else ()

    @property
    def format(self) -> str:
        return " ".join([*(name for name in self.formats if name != "table"), self.layout])

    def warnings(self) -> Iterator[str]:
        if not self.counts and not self.ignored:
            yield "it holds no events" if self.layout else "it is empty"
        for note, rows in self.notes.items():
            yield f"{note}: {rows:,}" if rows else note
        for field, path in sorted(self._asked):
            if path not in self.filled:
                yield f"no record has a value for {field} at {path!r}"
        if self._has_handles and not self.kinds:
            yield "no links were read; if the texts' @names are mentions, give --format tweets"
        for field, what, found in ("time", "times", self.span), ("target", "links", self.kinds):
            if (columns := list(self.doubts[field])) and not found:
                yield (
                    f"no {what} were read, though {' or '.join(map(repr, columns[:3]))} may hold"
                    f" them; if so, name the column with --column {field}=NAME"
                )


def report(readings: Sequence[Reading]) -> None:
    """Log one line for all the files, and each doubt once."""
    what = readings[0].name if len(readings) == 1 else f"{len(readings):,} files"
    how = ", ".join(dict.fromkeys(each.format for each in readings if each.layout))
    fields = dict.fromkeys(f"{field}={name}" for each in readings for field, name in each.fields)
    how += f" ({', '.join(fields)})" if 0 < len("".join(fields)) <= MOST_CHARACTERS else ""
    if counts := sum((each.counts for each in readings), Counter[str]()):
        span = spanned([time for each in readings for time in each.span])
        log.info(f"Reading {what} as {how}: {counted(counts)}; {span}.")
    if counts.keys() == {"account"} and any("nodes" in each.formats for each in readings):
        log.warning(f"{what}: taken for a graph's nodes, so no posts or links were read.")
    files: dict[str, list[str]] = {}
    for reading in readings:
        for warning in reading.warnings():
            files.setdefault(warning, []).append(reading.name)
    for warning, (name, *others) in files.items():
        log.warning(f"{name}{f' and {len(others):,} more' if others else ''}: {warning}.")


def counted(counts: Counter[str]) -> str:
    plural = {"refused": "bad records", "dismiss": "dismissals"}
    named = ((count, plural.get(name, f"{name}s")) for name, count in counts.most_common())
    return ", ".join(f"{count:,} {name[:-1] if count == 1 else name}" for count, name in named)


def spanned(times: Sequence[float]) -> str:
    if not times:
        return "no times"
    # Years before the first do not print.
    first, last = (
        datetime(1970, 1, 1) + timedelta(0, max(t, -6e10)) for t in (min(times), max(times))
    )
    return f"{first:%Y-%m-%d %H:%M:%S} to {last:%Y-%m-%d %H:%M:%S} UTC"
