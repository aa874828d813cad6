"""A mapping, applied to the records that have one set of columns."""

import json
from collections.abc import Sequence

from streamlda.connectors.chunks import Item, Refused
from streamlda.connectors.formats.binding import Binding
from streamlda.connectors.formats.columns import Columns, Record, located
from streamlda.connectors.formats.mapping import Mapping
from streamlda.connectors.formats.paths import holds, nothing
from streamlda.connectors.formats.reading import Reading
from streamlda.connectors.formats.roster import Roster
from streamlda.connectors.formats.rows import HANDLES, is_refusal
from streamlda.events import Event
from streamlda.refusals import UnclearRefusal

SEPARATORS = ",\t;| "


class Table:
    """`constants` are for the fields that a record leaves empty."""

    def __init__(
        self,
        header: Sequence[str],
        mapping: Mapping,
        constants: dict[str, str],
        reading: Reading,
        sample: Sequence[Record] = (),
    ) -> None:
        self.header, self.mapping, self._reading = header, mapping, reading
        rules = mapping.merged_rules()
        paths = "".join(path for rule in rules for path in rule.fields.values())
        self._context = {name: value for name, value in reading.context.items() if name in paths}
        header = [*header, *self._context]
        self.rules = [
            Binding(Columns(header, mapping, rule, sample), mapping, rule, constants, reading)
            for rule in rules
        ]
        self._possible = [rule for rule in self.rules if rule.condition is not nothing]
        self._names = f"{', '.join(self.header)!r:.200}"
        self.lacks = None if any(rule.is_enough() for rule in self.rules) else self._lack()

    def _lack(self) -> str:
        if any("text" in rule.fields for rule in self.rules):
            return (
                f"found a text but no author among {self._names}; name the column with --column"
                " author=NAME, or give --set author=NAME if it is all one account's"
            )
        return (
            f"found neither an author and a text nor a source and a target among {self._names};"
            " name them with --column, as in --column author=NAME --column text=NAME"
        )

    def missing(self) -> str | None:
        """Why a table with these columns cannot be read. JSON objects may each lack some."""
        for rule in self.rules:
            for field, name in rule.columns.found.items():
                if name in self.mapping.asked and not located(name, self.header):
                    return f"there is no column {name!r} for the {field} among {self._names}"
        return self.lacks

    def prepare(self, roster: Roster) -> None:
        """Tell the roster what these records need of it."""
        fields = set().union(*(rule.fields for rule in self.rules))
        roster.needed |= bool(self.mapping.platform or fields & HANDLES.keys())
        roster.by_name |= self.mapping.platform in ("twitter", "reddit")
        roster.has_consent |= "discoverable" in fields and not self.mapping.platform
        roster.kinds.needed = True

    def says_no(self, record: Record) -> bool:
        return any(rule.says_no(record) for rule in self.rules)

    def events(self, record: Record) -> list[Event]:
        """Raises ValueError for a record that is no event."""
        if self.lacks and "type" not in record and not self.says_no(record):
            raise ValueError(self.lacks)
        if self._context:
            record |= self._context
        found: list[Event] | None = None
        for rule in self._possible:
            if not (test := rule.condition) or (value := test(record)) or holds(value):
                found = found + rule.events(record) if found else rule.events(record)
                if not rule.goes_on:
                    break
        if found is None:
            raise self._uncovered(record)
        if not found:
            self._reading.ignored += 1
        return found

    def items(self, row: Record | Refused) -> Sequence[Item]:
        """A bad row spoils only itself."""
        if isinstance(row, Refused):
            return [self._broken(row)]
        try:
            return self.events(row)
        except (ValueError, OverflowError) as error:
            own = {name: cell for name, cell in row.items() if not name.startswith("$")}
            cells = json.dumps(own, ensure_ascii=False, default=str)
            return [Refused.of(cells.encode(errors="replace"), error)]

    def _uncovered(self, record: Record) -> ValueError:
        values = {name: get(record) for rule in self.rules for name, get, _ in rule.tests}
        told = ", ".join(f"{k} = {value!r:.40}" for k, value in values.items() if holds(value))
        told = told or f"a record with the fields {self._names}"
        error = UnclearRefusal if any(map(is_refusal, values.values())) else ValueError
        return error(f"no rule of {self.mapping.name} covers {told}")

    def _broken(self, row: Refused) -> Refused:
        cells = max((row.text.split(mark) for mark in SEPARATORS), key=len)
        if any(rule.may_say_no(cells) for rule in self.rules):
            return Refused(row.text, str(UnclearRefusal(f"{row.reason}; mend the row")))
        return row
