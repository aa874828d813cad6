"""The mapping language: a TOML file that says how a record becomes events."""

import re
import tomllib
from collections.abc import Callable, Collection
from difflib import get_close_matches
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from streamlda.connectors.formats import chat, paths, reddit, twitter, weibo
from streamlda.connectors.formats.paths import compiled
from streamlda.connectors.formats.rows import FIELDS, Row
from streamlda.connectors.formats.times import SECONDS_IN, zone_named
from streamlda.errors import InvalidSetting
from streamlda.events import MAX_KIND_LENGTH
from streamlda.refusals import says_no
from streamlda.runtime.ports import ReadOptions

Constant = str | int | float | bool

# Each applies a platform's rules to a row, in place, and says whether the row is of any use.
PLATFORMS: dict[str, Callable[[Row], bool]] = {
    "twitter": twitter.tweet,
    "reddit": reddit.item,
    "weibo": weibo.post,
    "chat": chat.message,
}


class Rule(Struct, forbid_unknown_fields=True):
    """In TOML, the `fields` are written as keys beside the others."""

    fields: dict[str, str] = {}
    set: dict[str, Constant] = {}
    leave_out: list[str] = []
    when: str | dict[str, Constant | list[Constant]] = {}
    ignore: bool = False
    goes_on: bool = field(default=False, name="continue")


class Mapping(Struct, forbid_unknown_fields=True):
    """Its own `fields`, `set` and `leave_out` hold in every rule."""

    name: str = ""
    fields: dict[str, str] = {}
    set: dict[str, Constant] = {}
    leave_out: list[str] = []
    rules: list[Rule] = field(default_factory=list, name="rule")
    records: str | None = None
    platform: str | None = None
    target_prefix: str = ""
    time_format: str | None = None
    time_unit: str | None = None
    time_zone: str | None = None
    asked: frozenset[str] = frozenset()  # the paths that the user gave, which must be there
    # The rest is for the mappings that are shipped.
    recognise: list[str] = []  # each is names that must all be there, with | between choices
    envelope: list[str] = []  # or else, a JSON object has none but these
    unless: list[str] = []
    json_only: bool = False
    include: str | None = None  # another mapping, whose rules follow these
    names: dict[str, str] = {}  # columns to look for, ahead of the usual ones

    def merged_rules(self) -> list[Rule]:
        return [
            replace(
                rule,
                fields={k: v for k, v in self.fields.items() if k not in rule.set} | rule.fields,
                set=self.set | rule.set,
                leave_out=self.leave_out + rule.leave_out,
            )
            for rule in self.rules or [Rule()]
        ]

    def unpacked(self, record: dict[str, Any]) -> list[dict[str, Any]]:
        """The records inside this one, each with it as `$parent`. Or else just itself."""
        if not (path := self.nesting(record)):
            return [record]
        inner = [found] if type(found := path.get(record)) is dict else found
        if type(inner) is not list or not {dict}.issuperset(map(type, inner)):
            return [record]
        inner = [each if each is record else each | {"$parent": record} for each in inner]
        return [last for each in inner for last in self.unpacked(each)] if path.names else inner

    def nesting(self, header: Collection[str]) -> paths.Path | None:
        """The path to the records inside one with these fields, if it can lead to any."""
        path = compiled(self.records) if self.records else None
        return None if path and path.names and path.names.isdisjoint(header) else path

    def under(self, options: ReadOptions) -> "Mapping":
        """With the flags in place of what they overrule."""
        times = {name: getattr(options, name) for name in ("time_format", "time_unit", "time_zone")}
        rules = [replace(rule, fields=rule.fields | options.columns) for rule in self.rules]
        given = {name: value for name, value in times.items() if value}
        asked = self.asked.union(options.columns.values())
        return replace(
            self, fields=self.fields | options.columns, rules=rules, asked=asked, **given
        )


@lru_cache(maxsize=10_000)
def plain(name: object) -> str:
    """Names are compared without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", str(name)).lower()


@cache
def spelt(names: str) -> dict[str, None]:
    return dict.fromkeys(map(plain, names.split()))


@cache
def data_file(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(f"mappings/{name}.toml").read_text("utf-8"))


@cache
def shipped() -> dict[str, Mapping]:
    """In the order in which they are tried."""
    found = {name: _parsed(data_file(name), name) for name in data_file("_usual")["exports"]}
    for mapping in found.values():
        if mapping.include:
            mapping.rules += found[mapping.include].rules
    return found


def recognised(header: Collection[str], options: ReadOptions, is_table: bool) -> Mapping | None:
    names = set(map(plain, header))
    users = {f: name for f, name in options.columns.items() if f in ("author", "source", "target")}
    for mapping in shipped().values():
        # An export's links go by its own ids, which would not meet users from another column.
        if "*" in mapping.leave_out and not users.items() <= mapping.fields.items():
            continue
        if (is_table and mapping.json_only) or names & spelt(" ".join(mapping.unless)).keys():
            continue
        if header and set(header) <= set(mapping.envelope):
            return mapping
        for needed in mapping.recognise:
            if all(names & spelt(each.replace("|", " ")).keys() for each in needed.split()):
                return mapping
    return None


def read_mapping(path: str) -> Mapping:
    try:
        mapping = _parsed(tomllib.loads(Path(path).read_text("utf-8-sig")), Path(path).name)
        check(mapping, {})
    except (ValueError, OSError) as error:
        cause = " ".join(str(getattr(error, "strerror", error)).split()).replace("`$.", "`")
        raise InvalidSetting(f"the mapping {path}: {cause}") from None
    asked = (path for rule in mapping.merged_rules() for path in rule.fields.values())
    return replace(mapping, asked=frozenset(asked))


def check(mapping: Mapping, constants: dict[str, str]) -> None:
    zone_named(mapping.time_zone)
    _check_choice("time unit", mapping.time_unit, SECONDS_IN)
    _check_choice("platform", mapping.platform, PLATFORMS)
    compiled(mapping.records or "@", strict=True)
    for rule in mapping.merged_rules():
        compiled(rule.when if isinstance(rule.when, str) else "@", strict=True)
        for name in rule.fields:
            _check_choice("field", name, FIELDS)
        for name in *rule.set, *constants:
            _check_choice("field to set", name, sorted(FIELDS.keys() - {"id", "date", "zone"}))
    kind = str(constants.get("kind", "link")).strip()
    if not (kind.isprintable() and 0 < len(kind) <= MAX_KIND_LENGTH):
        raise InvalidSetting(f"the kind {kind!r:.40} must be 1 to {MAX_KIND_LENGTH} characters")
    if says_no(kind):
        raise InvalidSetting(f"the kind {kind!r} says no: give --set type={kind} instead")


def _check_choice(what: str, name: str | None, choices: Collection[str]) -> None:
    if name is not None and name not in choices:
        likely = get_close_matches(name, list(choices), n=1, cutoff=0.75)
        hint = f"did you mean {likely[0]!r}?" if likely else f"choose from {', '.join(choices)}"
        raise InvalidSetting(f"there is no {what} {name!r}; {hint}")


def _parsed(table: dict[str, Any], name: str) -> Mapping:
    def gathered(table: Any, shape: type[Struct]) -> Any:
        if not isinstance(table, dict):
            return table
        own = set(shape.__struct_encode_fields__) - {"fields", "name", "asked"}
        for key in table.keys() - own:
            _check_choice("key", key, [*FIELDS, *sorted(own)])
        fields = {key: value for key, value in table.items() if key not in own}
        return {key: table[key] for key in own & table.keys()} | {"fields": fields}

    whole = gathered(table, Mapping) | {"name": name}
    if isinstance(whole.get("rule"), list):
        whole["rule"] = [gathered(rule, Rule) for rule in whole["rule"]]
    return msgspec.convert(whole, Mapping)
