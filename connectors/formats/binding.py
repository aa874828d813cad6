"""One rule, bound to one set of columns: it cleans a record's cells into a row."""

import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import zip_longest
from typing import Any

from streamlda.connectors.formats import rows
from streamlda.connectors.formats.cells import Person, Spoilt, as_flag, as_id, as_people, written
from streamlda.connectors.formats.columns import CONTENT, Columns, Record, located
from streamlda.connectors.formats.mapping import FIELDS, HANDLES, PLATFORMS, Mapping, Rule, plain
from streamlda.connectors.formats.paths import Getter, compiled, holds
from streamlda.connectors.formats.reading import Reading
from streamlda.connectors.formats.rows import Row, is_refusal
from streamlda.connectors.formats.times import Times, with_date, with_zone
from streamlda.errors import InvalidEvent
from streamlda.events import Event
from streamlda.refusals import UnclearRefusal

KINDS_BY_COLUMN = {"follow": "follow", "reply": "reply", "parent": "reply"}
USERS = {"author", "source", "user"}
LISTS = {"target", "reply", "quote", "repost", "mentions"}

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
                paths["time"] = partial(
                    _joined, join, paths.get("time", _nothing), paths.pop(field)
                )
        self._paths = paths
        self._cells = [(field, get, self._cleaner(field)) for field, get in paths.items()]
        given: dict[str, Any] = {**constants, **rule.set}
        self._constants = [
            (f, given[f], self._cleaner(f)) for f in given if f != "kind" or f in rule.set
        ]
        self.fields = {*paths, *given}

        self._condition = None
        if isinstance(rule.when, str):
            self._condition = (located(rule.when, header) or compiled(rule.when)).get
        self.tests = [
            (name, path.get if (path := located(name, header)) else _nothing, _spellings(values))
            for name, values in ({} if isinstance(rule.when, str) else rule.when).items()
        ]
        aim = plain(found.get("target", found.get("target_post", "")))
        implied = (kind for word, kind in KINDS_BY_COLUMN.items() if word in aim)
        # JSON leaves out a default only if it is the same object, and 0.1.0's digests lack it.
        self._usual_kind = sys.intern(next(implied, constants.get("kind", "link").strip().lower()))
        self._heading = [aim] if is_refusal(aim) else []  # as in `blocked_id`
        self._is_of_accounts = "discoverable" in paths and self.fields.isdisjoint(CONTENT)
        # Where a text may stand beside a link, an empty one is no post.
        self._keeps_empty = "text" in found and not ("source" in found and aim)
        self._handles = sorted(self.fields & HANDLES.keys())
        owners = (HANDLES.get(field, field) for field in (*paths, *given))
        self._people = [field for field in dict.fromkeys(owners) if field in USERS | LISTS]
        self._seen: set[str] = set()  # the fields that have had a value

    def _cleaner(self, field: str) -> Callable[[Any], Any]:
        columns, mapping = self.columns, self._mapping
        column = columns.found.get(field, "")
        if field == "time":
            times = Times(mapping.time_format, mapping.time_zone, mapping.time_unit)
            with suppress(ValueError):  # the row is rejected in its turn
                cells = map(self._paths.get("time", _nothing), columns.sample)
                times.survey(column, cells)
            return times
        if field == "mentions":
            return partial(as_people, separator=r"[\s,;|]")
        sources = columns.found.get("source", columns.found.get("author", ""))
        if field in LISTS and not re.search("[,;|]", "".join(columns.cells(sources))):
            is_free = _RECIPIENTS.search(plain(column))
            return partial(as_people, separator="[,;|]" if is_free else _PLAINLY_BETWEEN)
        return FIELDS[field]

    def is_enough(self) -> bool:
        """Whether someone acts, with a text, a link, consent or a word for what they did."""
        has_word = self.columns.actions or self.fields & {"type", "kind"}
        # In `user_id,event,said`, the unknown column might be a text that is yet to be named.
        is_of_actions = has_word and set(self.columns.unused()) <= set(self.columns.actions)
        has_content = self.fields & {*CONTENT, "discoverable"} or is_of_actions
        is_typed = any(field == "type" for field, _, _ in self._constants)
        return is_typed or self._ignores or bool(self.fields & {"author", "source"} and has_content)

    def applies(self, record: Record) -> bool:
        if self._condition:
            return holds(self._condition(record))
        tests = self.tests
        return not tests or all(written(get(record)).lower() in values for _, get, values in tests)

    def says_no(self, record: Record) -> bool:
        words = [get(record) for field, get in self._paths.items() if field in ("type", "kind")]
        words += [value for field, value, _ in self._constants if field == "type"]
        words += [*self._heading, *map(record.get, self.columns.actions)]
        consent = self._paths.get("discoverable", _nothing)(record)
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
        cells: dict[str, Any] = {}
        spoilt = None
        for field, get, clean in self._cells:
            if (cell := get(record)) is not None:
                try:
                    if (cell := clean(cell)) is not None:
                        cells[field] = cell
                except Spoilt as error:
                    spoilt = error
        if not self._seen.issuperset(cells):
            self._tell(cells)
        for field, value, clean in self._constants:
            if cells.get(field) in (None, []):
                cells[field] = clean(value)
        for field in self._handles:
            _give_handles(cells, HANDLES[field], cells.pop(field, None))
        people: list[Person] = []
        for field in self._people:
            if cell := cells.get(field):
                people += cell if field in LISTS else [cell]
        row = Row(**cells, usual_kind=self._usual_kind, people=people, spoilt=spoilt)
        self._finish(row, record)
        return row

    def _finish(self, row: Row, record: Record) -> None:
        text = row.text if self._platform else row.text and row.text.strip()
        # A row with no text, id or time, where others have them, is likelier a total than a post.
        is_post = row.id or row.time is not None or self.fields.isdisjoint(("id", "time"))
        row.text = text or ("" if self._keeps_empty and is_post else None)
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

    def _tell(self, cells: dict[str, Any]) -> None:
        """Note how the first record was read, and any field that only a later one fills."""
        if not self._seen:
            self._reading.add(self._mapping, self.columns)
        self._seen.update(cells, ["date", "zone"] * ("time" in cells))
        self._reading.filled.update(self.columns.found.get(field, "") for field in self._seen)


def _joined(join: Callable[[Any, Any], Any], first: Getter, second: Getter, record: Record) -> Any:
    return join(first(record), second(record))


def _give_handles(cells: dict[str, Any], owner: str, handles: Any) -> None:
    if handles and owner in LISTS:
        pairs = zip_longest(cells.get(owner, ()), handles if type(handles) is list else [handles])
        cells[owner] = [Person(each and each.id, handle) for each, handle in pairs]
    elif handles and (person := cells.get("author") or cells.get("source") or cells.get("user")):
        person.handle = handles


def _spellings(values: Any) -> set[str]:
    return {written(value).lower() for value in (values if type(values) is list else [values])}


def _withholds(cell: Any, if_unclear: bool) -> bool:
    try:
        return as_flag(cell) is False
    except ValueError:
        return if_unclear


def _nothing(record: Record) -> None:
    return None
