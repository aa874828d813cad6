"""One rule, bound to one set of columns: it cleans a record's cells into a row."""

import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from streamlda.connectors.formats import rows
from streamlda.connectors.formats.cells import Person, Spoilt, as_flag, as_id, as_people, written
from streamlda.connectors.formats.columns import CONTENT, Columns, Record, located
from streamlda.connectors.formats.mapping import PLATFORMS, Mapping, Rule, plain
from streamlda.connectors.formats.paths import Getter, compiled, nothing
from streamlda.connectors.formats.reading import Reading
from streamlda.connectors.formats.rows import FIELDS, HANDLES, PEOPLE, Row, is_refusal
from streamlda.connectors.formats.times import Times, with_date, with_zone
from streamlda.errors import InvalidEvent
from streamlda.events import Event
from streamlda.refusals import UnclearRefusal

KINDS_BY_COLUMN = {"follow": "follow", "reply": "reply", "parent": "reply"}

_BLANK = Row()
_RECIPIENTS = re.compile(r"^to$|recipient|receiver|targets")
# Under any other name, a comma may be part of a name, or of a number.
_PLAINLY_BETWEEN = r"[;|]|(?<=\d),(?= \d|\d{4})|,(?= *@)"


class Binding:
    def __init__(
        self,
        columns: Columns,
        mapping: Mapping,
        rule: Rule,
        constants: dict[str, str],
        reading: Reading,
    ) -> None:
        self.columns, self.goes_on, self._ignores = columns, rule.goes_on, rule.ignore
        self._mapping, self._reading = mapping, reading
        self._platform = PLATFORMS.get(mapping.platform or "")
        header, found = columns.header, dict(columns.found)
        self._subject = found.pop("subject", None)
        if found.get("handle") in (found.get("author"), found.get("source")):
            found.pop("handle", None)
        paths = {field: path.get for field in found if (path := located(found[field], header))}
        for field, join in ("date", with_date), ("zone", with_zone):
            if field in paths:
                paths["time"] = _joined(join, paths.get("time", nothing), paths.pop(field))
        self._paths = paths
        self._cells = [
            (sys.intern(field), get, self._cleaner(field))
            for field, get in paths.items()
            if get is not nothing
        ]
        given: dict[str, Any] = {**constants, **rule.set}
        self._constants = [
            (f, given[f], self._cleaner(f)) for f in given if f != "kind" or f in rule.set
        ]
        self.fields = {*paths, *given}

        self.condition: Getter | None = None  # of a record, for the rule to apply
        self.tests = [
            (name, path.get if (path := located(name, header)) else nothing, _spellings(values))
            for name, values in ({} if isinstance(rule.when, str) else rule.when).items()
        ]
        if isinstance(rule.when, str):
            names = compiled(rule.when).names
            self.condition = (located(rule.when, header) or compiled(rule.when, absent=names)).get
        elif self.tests:
            self.condition = self._passes
        aim = plain(found.get("target", found.get("target_post", "")))
        implied = (kind for word, kind in KINDS_BY_COLUMN.items() if word in aim)
        # JSON leaves out a default only if it is the same object, and 0.1.0's digests lack it.
        self._usual_kind = sys.intern(next(implied, constants.get("kind", "link").strip().lower()))
        self._heading = [aim] if is_refusal(aim) else []  # as in `blocked_id`
        self._is_of_accounts = "discoverable" in paths and self.fields.isdisjoint(CONTENT)
        # Where a text may stand beside a link, an empty one is no post.
        self._keeps_empty = "text" in found and not ("source" in found and aim)
        self._is_bare = self.fields.isdisjoint(("id", "time"))
        is_worded = columns.actions or self._heading or self._subject
        self._is_special = bool(is_worded or self._is_of_accounts or mapping.target_prefix)
        filled = [field for field, _, _ in (*self._cells, *self._constants)]
        self._handles = sorted(HANDLES.keys() & filled)
        owners = dict.fromkeys(HANDLES.get(field, field) for field in filled)
        self._people = [f for f in owners if f in PEOPLE]
        # What is yet to be noted: that the rule is used, and that each path asked for is filled.
        self._untold = {"", *(field for field in found if found[field] in mapping.asked)}

    def _cleaner(self, field: str) -> Getter:
        columns, mapping = self.columns, self._mapping
        column = columns.found.get(field, "")
        if field == "time":
            times = Times(mapping.time_format, mapping.time_zone, mapping.time_unit)
            with suppress(ValueError):  # the row is rejected in its turn
                times.survey(column, map(self._paths.get("time", nothing), columns.sample))
            return times.read
        sources = columns.found.get("source", columns.found.get("author", ""))
        if FIELDS[field] is as_people and not re.search("[,;|]", "".join(columns.cells(sources))):
            separator = "[,;|]" if _RECIPIENTS.search(plain(column)) else _PLAINLY_BETWEEN
            return lambda cell: as_people(cell, separator)
        return FIELDS[field]

    def is_enough(self) -> bool:
        """Whether someone acts, with a text, a link, consent or a word for what they did."""
        has_word = self.columns.actions or self.fields & {"type", "kind"}
        # In `user_id,event,said`, the unknown column might be a text that is yet to be named.
        is_of_actions = has_word and set(self.columns.unused()) <= set(self.columns.actions)
        has_content = self.fields & {*CONTENT, "discoverable"} or is_of_actions
        is_typed = any(field == "type" for field, _, _ in self._constants)
        return is_typed or self._ignores or bool(self.fields & {"author", "source"} and has_content)

    def _passes(self, record: Record) -> bool:
        return all(written(get(record)).lower() in values for _, get, values in self.tests)

    def says_no(self, record: Record) -> bool:
        words = [get(record) for field, get in self._paths.items() if field in ("type", "kind")]
        words += [value for field, value, _ in self._constants if field == "type"]
        words += [*self._heading, *map(record.get, self.columns.actions)]
        consent = self._paths.get("discoverable", nothing)(record)
        return any(map(is_refusal, words)) or _withholds(consent, if_unclear=True)

    def may_say_no(self, cells: Sequence[str]) -> bool:
        """Of a broken row, in which there is no telling which cell is which."""
        has_words = self.columns.actions or self.tests or self.fields & {"type", "kind"}
        withholds = "discoverable" in self.fields and any(_withholds(c, False) for c in cells)
        return bool(self.says_no({}) or withholds or (has_words and any(map(is_refusal, cells))))

    def events(self, record: Record) -> list[Event]:
        if self._ignores:
            return []
        try:
            row = self._row(record)
            if self._platform and not self._platform(row) and not self.says_no(record):
                return []
            found = rows.events(row)
        except (ValueError, OverflowError) as error:
            if not isinstance(error, InvalidEvent) and self.says_no(record):
                raise UnclearRefusal(f"{error}; mend the record, or give --column") from None
            raise
        if row.spoilt:
            self._reading.notes["rows that lost a rounded or unreadable id"] += 1
        if row.weight and row.target:
            self._reading.notes["negative weights, read as dismissals and not as ties"] += 1
        return found

    def _row(self, record: Record) -> Row:
        """This runs for every record, so all that the columns can settle was settled before."""
        row = Row()
        for field, get, clean in self._cells:
            if (cell := get(record)) is not None:
                try:
                    setattr(row, field, clean(cell))
                except Spoilt as error:
                    row.spoilt = error
        if self._untold:
            self._tell(row)
        for field, value, clean in self._constants:
            if getattr(row, field) in (None, (), []):
                setattr(row, field, clean(value))
        for field in self._handles:
            if handles := getattr(row, field):
                _give_handles(row, HANDLES[field], handles)
        people: list[Person] = []
        for field in self._people:
            if cell := getattr(row, field):
                people += cell if type(cell) is list else (cell,)
        row.people, row.usual_kind = people, self._usual_kind
        row.text = row.text if self._platform else row.text and row.text.strip()
        if not row.text:
            # With no text, id or time, where others have them, it is likelier a total than a post.
            is_post = row.id or row.time is not None or self._is_bare
            row.text = "" if self._keeps_empty and is_post else None
        if self._is_special:
            self._finish(row, record)
        return row

    def _finish(self, row: Row, record: Record) -> None:
        if self.columns.actions or self._heading:
            row.actions = [
                *map(record.get, self.columns.actions),
                *self._heading[: len(row.target)],
            ]
        if self._subject and not row.post and self.says_no(record):
            row.post = as_id(record.get(self._subject))
        if self._is_of_accounts:
            found = self.columns.found
            if "id" in found and found.get("handle", "") == found.get("author"):
                raise UnclearRefusal(
                    "is the user the id or the name? Say which with --column author=NAME"
                )
            row.type = row.type or "account"
        if prefix := self._mapping.target_prefix:
            row.target = [Person(as_id(f"{prefix}{each.id}")) for each in row.target]

    def _tell(self, row: Row) -> None:
        if "" in self._untold:
            self._reading.add(self._mapping, self.columns)
            self._untold.remove("")
        for field in list(self._untold):
            own = "time" if field in ("date", "zone") else field
            if getattr(row, own) is not getattr(_BLANK, own):
                self._untold.remove(field)
                self._reading.filled.add(self.columns.found[field])


def _joined(join: Callable[[Any, Any], Any], first: Getter, second: Getter) -> Getter:
    return lambda record: join(first(record), second(record))


def _give_handles(row: Row, owner: str, handles: Any) -> None:
    if owner != "author":
        users = getattr(row, owner) or ()
        pairs = zip_longest(users, handles if type(handles) is list else [handles])
        setattr(row, owner, [Person(each and each.id, handle) for each, handle in pairs])
    elif person := row.author or row.source or row.user:
        person.handle = handles


def _spellings(values: Any) -> set[str]:
    return {written(value).lower() for value in (values if type(values) is list else [values])}


def _withholds(cell: Any, if_unclear: bool) -> bool:
    try:
        return as_flag(cell) is False
    except ValueError:
        return if_unclear
