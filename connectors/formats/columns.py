"""Which column holds which field: those that a rule names, and the rest by their usual names."""

import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from itertools import filterfalse, islice
from typing import Any

from streamlda.connectors.formats.cells import NOTHING, ROUNDED, written
from streamlda.connectors.formats.mapping import Mapping, Rule, data_file, plain, spelt
from streamlda.connectors.formats.paths import Path, compiled
from streamlda.connectors.formats.times import OFFSET

Record = dict[str, Any]

CONTENT = {"text", "title", "target", "target_post", "reply", "quote", "repost", "mentions"}
CONTENT |= {"reply_post", "quote_post", "repost_post"}

_USUAL = data_file("_usual")
_TIME_NAME, _NOT_ITS_TIME, _LINK_NAME, _NOT_A_LINK = (
    re.compile(_USUAL["patterns"][name]) for name in ("time", "not_time", "link", "not_link")
)
_TIME_CELL = re.compile(r"\d{4}[-/]\d\d?[-/]\d|\d\d?[-/.]\d\d?[-/.]\d\d+\b|1\d{9}(\d{3}|\.\d+)?$")


def located(name: str, header: Collection[str]) -> Path | None:
    """A column by its name, or else a path into the columns. Either may be spelt another way."""
    path, columns = compiled(name), {plain(column): column for column in header}
    column = name if name in header else columns.get(plain(name))
    if column is not None and (column == name or path.names.isdisjoint(header)):
        return Path(lambda record: record.get(column), frozenset([column]))
    absent = path.names.difference(header)
    if not (spellings := {n: columns[plain(n)] for n in absent if plain(n) in columns}):
        return None if absent and absent == path.names else compiled(name, absent=absent)

    def get(record: Record) -> Any:
        return path.get(record | {name: record.get(column) for name, column in spellings.items()})

    return Path(get, path.names.union(spellings.values()))


class Columns:
    """`found` has each field's column or path. `sample` is some first records, if of a table."""

    def __init__(
        self, header: Sequence[str], mapping: Mapping, rule: Rule, sample: Sequence[Record]
    ) -> None:
        self.header, self._rule, self.sample = header, rule, sample
        self.found = dict(rule.fields)
        self.notes: list[str] = []
        named = [*rule.fields.values(), *([rule.when] if isinstance(rule.when, str) else rule.when)]
        self._taken = {n for name in named if (path := located(name, header)) for n in path.names}
        self._free = {plain(name): name for name in reversed(self.unused())}
        if self._free.get("type", "").startswith(("_", "$", "@")):  # a serialiser's class name
            del self._free["type"]
        for names in mapping.names, _USUAL["names"]:
            self._guess(names)
        self.actions = [self._free[name] for name in spelt(_USUAL["actions"]) if name in self._free]
        self._settle_users()
        self._settle_id()
        self._settle_time()
        if not mapping.target_prefix:
            self._check_sides()

    def others(self) -> list[str]:
        used = self._taken.union(path for field, path in self.found.items() if field != "subject")
        return [name for name in self.header if name not in used and not name.startswith("$")]

    def unused(self) -> list[str]:
        """The others, less those that are left out on purpose."""
        patterns = [pattern.lower() for pattern in self._rule.leave_out]
        return [n for n in self.others() if not any(fnmatchcase(n.lower(), p) for p in patterns)]

    def cells(self, column: str, most: int | None = None) -> list[str]:
        cells = (written(record[column]) for record in self.sample if column in record)
        return list(islice(filterfalse(NOTHING.__contains__, cells), most))

    def time_like(self) -> list[str]:
        return [
            name
            for name in self.unused()
            if not _NOT_ITS_TIME.search(plain(name))
            and (_TIME_NAME.search(name) or (self._holds_times(name) and "id" not in plain(name)))
        ]

    def link_like(self) -> list[str]:
        names = (name for name in self.unused() if self.cells(name, 1) or not self.sample)
        return [name for name in names if _LINK_NAME.search(name) and not _NOT_A_LINK.search(name)]

    def _guess(self, names: dict[str, str]) -> None:
        for field, usual in names.items():
            column = next((self._free[name] for name in spelt(usual) if name in self._free), None)
            if column and field not in self.found and field not in self._rule.set:
                self.found[field] = column
        self._free = {k: name for k, name in self._free.items() if name not in self.found.values()}

    def _is_guessed(self, field: str) -> bool:
        return field in self.found and field not in self._rule.fields

    def _settle_users(self) -> None:
        found = self.found
        for source, target in map(spelt, _USUAL["pairs"]):
            if {source, target} <= self._free.keys() and "target" not in found:
                found |= {"source": self._free[source], "target": self._free[target]} | found
        # Beside a text, and with no `target` to match it, `source` is often the app that was used.
        is_lone = "target" not in found or "reply" in plain(found["target"])
        may_be_app = self._is_guessed("source") and plain(found["source"]) == "source"
        if may_be_app and is_lone and "text" in found:
            del found["source"]
        if "discoverable" in found and found.keys().isdisjoint({*CONTENT, "author", "source"}):
            found |= {"author": found.pop("id")} if "id" in found else {}
        is_rounded = any(map(ROUNDED.fullmatch, self.cells(found.get("author", ""))))
        if is_rounded and self._is_guessed("author") and "handle" in found:
            self.notes.append(f"the ids in {found['author']!r} were rounded, so users go by name")
            found["author"] = found["handle"]

    def _settle_id(self) -> None:
        """A `post_id` may be that of a thread, or of the post that carried several links."""
        found = self.found
        trusted = ["id", "idstr", *["commentid"] * ("post" in found)]  # numbered within its thread
        if not self._is_guessed("id") or plain(found["id"]) in trusted:
            return
        id, text, user = found["id"], found.get("text"), found.get("author", found.get("source"))
        rows = [row for row in self.sample if user and row.get(text or "")]
        posts = {(written(row.get(id)), str(row.get(user or ""))) for row in rows}
        ids = [id for id, _ in posts if id not in NOTHING and not ROUNDED.fullmatch(id)]
        if len(set(ids)) < len(ids) or not (text or plain(id) == "linkid"):
            found.setdefault("subject", found.pop("id"))

    def _settle_time(self) -> None:
        found = self.found
        is_clock = re.match(r"\d\d?:|$", "".join(self.cells(found.get("time", ""), 1)))
        if "time" in self._rule.fields and self._is_guessed("date") and not is_clock:
            del found["date"]
        if "date" in found and found.get("time", found["date"]) == found["date"]:
            found["time"] = self._free.get("hour", found["date"])
        likely = [n for n in self.time_like() if _TIME_NAME.search(n) and self._holds_times(n)]
        if "time" not in found and len(likely) == 1:
            found["time"] = likely[0]
        zones = self.cells(found.get("zone", ""))  # a name may be that of the author's home
        if self._is_guessed("zone") and not all(map(OFFSET.fullmatch, zones or [""])):
            del found["zone"]
        if found.get("date") == found.get("time"):
            found.pop("date", None)

    def _check_sides(self) -> None:
        target = self.found.get("target", "")
        sources = self.cells(self.found.get("source", self.found.get("author", "")))
        if re.search(_USUAL["patterns"]["item"], target) and {*sources} & {*self.cells(target)}:
            self.notes.append(
                f"some ids in {target!r} are users' too; if they are numbered apart, give a"
                ' --mapping with target_prefix = "item:"'
            )

    def _holds_times(self, column: str) -> bool:
        return all(map(_TIME_CELL.match, self.cells(column, 20) or [""]))
