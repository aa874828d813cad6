"""From a record to events: the same for files, live streams and Kafka messages."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import compress, islice
from typing import TypeVar

import msgspec
import numpy as np
from msgspec import Raw

from streamlda.connectors.chunks import ITEMS_AT_ONCE, RECORD, Chunk, Item, Refused
from streamlda.connectors.formats import bluesky, mastodon
from streamlda.connectors.formats.columns import Record
from streamlda.connectors.formats.json_repair import mended
from streamlda.connectors.formats.mapping import Mapping, check, read_mapping, recognised, shipped
from streamlda.connectors.formats.reading import Reading
from streamlda.connectors.formats.roster import Roster
from streamlda.connectors.formats.table import Table
from streamlda.connectors.formats.times import AmbiguousTime
from streamlda.connectors.recent import Recent
from streamlda.errors import InvalidEvent, InvalidSetting, StreamldaError
from streamlda.events import Event, Link, Unlink
from streamlda.refusals import refusal, says_no
from streamlda.runtime.ports import MAX_RECORD_BYTES, ReadOptions

T = TypeVar("T")
Mapper = Callable[[bytes], list[Event]]
Shape = tuple[str, frozenset[str]]  # a format, and a record's fields
Numbered = tuple[int, Record | Refused]

LAYOUTS = "csv", "tsv", "edges", "parquet"
SURVEYED_ROWS = 2_000  # of a table's first, for what no single cell tells
NOT_UTF8 = "the text is not UTF-8; name its encoding with --encoding, as in cp1252 or utf-16"
OWN_TYPES = {event.__struct_config__.tag for event in Event.__args__}
OWN_FIELDS = {"type"}.union(*(event.__struct_fields__ for event in Event.__args__))

_NODES = re.compile("(?i)node|vert(ex|ices)")

parse = msgspec.json.Decoder(Record).decode
_event = msgspec.json.Decoder(Event).decode
_fields = msgspec.json.Decoder(dict[str, Raw]).decode


class Decoder:
    """Turns one source's records into events, in the format that is named or recognised."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.roster = Roster()
        self.mastodon = mastodon.Mastodon()
        # These keep state between records, or need every microsecond. The rest are mappings.
        self._mappers: dict[str, Mapper] = {
            "events": self._own_events,
            "bluesky": bluesky.Bluesky(),
            "bluesky-likes": bluesky.Bluesky(likes=True),
            "mastodon": self.mastodon,
        }
        self._mappings = {name: each.under(options) for name, each in shipped().items()}
        self.named = options.format and options.format.lower()
        names = [*self._mappers, *self._mappings, "json", *LAYOUTS]
        if self.named and self.named not in names:
            raise InvalidSetting(f"unknown format {self.named!r}; choose from {', '.join(names)}")
        self._fixed = {"json": "table", **dict.fromkeys(LAYOUTS)}.get(self.named or "", self.named)
        if options.mapping:
            if self._fixed not in (None, "table"):
                raise InvalidSetting(f"give --mapping or --format {self._fixed}, but not both")
            self._fixed = "own"
            self._mappings["own"] = read_mapping(options.mapping).under(options)
        check(self._mappings["table"], options.constants)
        self._kind = options.constants.get("kind", "link").strip().lower()
        self._format_of = lru_cache(1_000)(self._find_format)
        self.begin_file("")

    def begin_file(self, name: str) -> None:
        """Each file's format is recognised afresh."""
        self.format = self._fixed
        self.reading = Reading(name)
        self._tables: Recent[Shape, Table] = Recent(1_000)
        self._readers: Recent[Shape, Callable[[Record], list[Event]]] = Recent(1_000)

    def decode(self, raw: bytes) -> list[Event]:
        """The events in one message, maybe none. Raises `InvalidEvent`."""
        try:
            events = _mapped(_unframed(raw), self._recognised)
        except (ValueError, AmbiguousTime) as error:
            raise InvalidEvent(str(error)) from None
        kept = self.roster.keeps(events)
        return events if kept is None else list(compress(events, kept))

    def items(self, raw: bytes, mapper: Mapper | None = None) -> Sequence[Item]:
        """A record's events, or its refusal. A platform's `mapper` stands in for the format's."""
        self.roster.needed |= mapper is not None
        try:
            return () if raw.isspace() else _mapped(raw, mapper or self._recognised)
        except ValueError as error:
            return [Refused.of(raw, error)]

    def chunk(self, lines: Sequence[bytes], name: str, first: int) -> Chunk:
        """The items in some lines of a file, of which the first has the number `first`."""
        is_plain = self.format in (None, "events") and not self.options.columns
        if is_plain and max(map(len, lines)) <= MAX_RECORD_BYTES:
            with suppress(ValueError, RecursionError):  # the usual case, at C's speed
                events = list(map(_event, lines))
                if not any(map(says_no, {event.kind for event in events if type(event) is Link})):
                    self._hold("events")
                    if self.options.constants:
                        events = list(map(self._with_kind, events, lines))
                    return Chunk(list(events), name, RECORD * np.arange(first, first + len(lines)))
        return _chunk(self.items, enumerate(lines, first), name)

    def document(self, record: Record, name: str, first: int) -> tuple[Chunk, int] | None:
        """The items of each record inside one, and how many those are. None if it has none."""
        format = self._fixed or self._format_of(frozenset(record))
        with suppress(LookupError, ValueError):
            inner = self._mappings[format].unpacked(record)
            if not inner or inner[0] is not record:
                rows = enumerate(inner, first)
                chunk = _chunk(lambda row: self._table_of(row, format).items(row), rows, name)
                return chunk, len(inner)
        return None

    def mapping_of(self, header: Collection[str]) -> Mapping:
        """For a table with these columns. A platform's name stands for its tables too."""
        hints = ["a_table_of_nodes"] if _NODES.search(self.reading.context["$file"]) else []
        found = recognised([*header, *hints], self.options, is_table=True) or shipped()["table"]
        named = self._mappings.get(self._fixed or "")
        if named and not (named.json_only and named.platform == found.platform):
            return named
        return self._mappings[found.name]

    def table(
        self, header: Sequence[str], mapping: Mapping, sample: Sequence[Record] = ()
    ) -> Table:
        return Table(header, mapping, self.options.constants, self.reading, sample)

    def rows(
        self,
        header: Sequence[str],
        rows: Iterator[Numbered],
        mapping: Mapping | None = None,
        live: bool = False,
    ) -> Iterator[Chunk]:
        """A table's items. Raises `StreamldaError` if its columns will not do."""
        name, some = self.reading.name, list(islice(rows, 1 if live else SURVEYED_ROWS))
        sample = [row for _, row in some if isinstance(row, dict)]
        try:
            table = self.table(header, mapping or self.mapping_of(header), sample)
        except AmbiguousTime as error:
            raise AmbiguousTime(f"{name}: {error}") from None
        if missing := table.missing():
            raise StreamldaError(f"{name}: {missing}")
        table.prepare(self.roster)
        while some:
            yield _chunk(table.items, some, name)
            some = list(islice(rows, 1 if live else ITEMS_AT_ONCE))

    def _recognised(self, raw: bytes) -> list[Event]:
        """A format holds until a record is plainly of another."""
        if mapper := self._mappers.get(held := self.format or ""):
            try:
                self._hold(held)
                return mapper(raw)
            except ValueError:
                if self._fixed or self._format_of(frozenset(_fields(raw))) in (held, "table"):
                    raise
        record = parse(raw)
        if read := self._readers.get(shape := (held, frozenset(record))):  # the usual case
            return read(record)
        found = self._fixed or self._format_of(shape[1])
        found = held if held and found == "table" else found
        if found in self._mappers:
            events = self._mappers[found](raw)
        else:
            nests = self._mappings[found].nesting(record)
            read = partial(self._nested, found) if nests else self._table_of(record, found).events
            events = read(record)
            if found == held:
                self._readers.put(shape, read)
        self._hold(found)
        return events

    def _nested(self, format: str, record: Record) -> list[Event]:
        events: list[Event] = []
        for each in self._mappings[format].unpacked(record):
            events += self._table_of(each, format).events(each)
        return events

    def _hold(self, format: str) -> None:
        self.format = format
        if format in self._mappers:
            self.reading.formats[format] = None
            self.roster.needed |= format != "events"

    def _find_format(self, keys: frozenset[str]) -> str:
        export = recognised(keys, self.options, is_table=False) or shipped()["table"]
        own = {
            "bluesky": bluesky.recognises(keys),
            "mastodon": mastodon.recognises(keys),
            "events": "type" in keys and "*" not in export.leave_out,
        }
        return export.name if self.options.columns else next(filter(own.get, own), export.name)

    def _table_of(self, record: Record, format: str) -> Table:
        if (table := self._tables.get(key := (format, frozenset(record)))) is None:
            self._tables.put(key, table := self.table(list(record), self._mappings[format]))
            table.prepare(self.roster)
        return table

    def _own_events(self, raw: bytes) -> list[Event]:
        try:
            event = self._with_kind(_event(raw), raw)
        except msgspec.ValidationError:
            record = parse(raw)  # which may say no in words of its own
            is_own = str(record.get("type")) in OWN_TYPES and record.keys() <= OWN_FIELDS
            if is_own or not self.table(list(record), self._mappings["table"]).says_no(record):
                raise
            return self._table_of(record, "table").events(record)
        if type(event) is Link and says_no(event.kind):
            return [refusal(event.kind, event.source, event.target, None, event.time) or event]
        return [event]

    def _with_kind(self, event: Event, raw: bytes) -> Event:
        if self._kind != "link" and isinstance(event, Link | Unlink) and "kind" not in _fields(raw):
            event.kind = self._kind
        return event


def _chunk(
    items: Callable[[T], Sequence[Item]], records: Iterable[tuple[int, T]], name: str
) -> Chunk:
    found = {}
    for number, record in records:
        try:
            found[number] = items(record)
        except AmbiguousTime as error:
            raise AmbiguousTime(f"{name}:{number}: {error}") from None
    return Chunk.of(list(found.values()), name, found)


def _unframed(raw: bytes) -> bytes:
    """A schema registry puts a zero and the schema's number before a message."""
    if raw[:1] == b"\0" and not raw[5:].lstrip().startswith(b"{"):
        raise ValueError(
            "the message is Avro or Protobuf, from a schema registry; only JSON is read"
        )
    return raw[5:] if raw[:1] == b"\0" else raw


def _mapped(raw: bytes, mapper: Mapper) -> list[Event]:
    """Whatever is wrong with a record, and cannot be mended, comes out as a ValueError."""
    if len(raw) > MAX_RECORD_BYTES:
        raise ValueError(f"the record is larger than {MAX_RECORD_BYTES >> 20} MiB")
    try:
        return mapper(raw)
    except RecursionError:
        raise ValueError("the record is nested too deeply") from None
    except UnicodeError:
        raise ValueError(NOT_UTF8) from None
    except OverflowError as error:
        raise ValueError(str(error)) from None
    except ValueError:
        if (repaired := mended(raw)) == raw:
            raise
    return _mapped(repaired, mapper)
