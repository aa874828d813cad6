"""Times as records hold them: counts of any unit, and dates written in most ways."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from dateutil import parser

from streamlda.connectors.formats.cells import NOTHING, written
from streamlda.errors import InvalidSetting, StreamldaError
from streamlda.events import MAX_SECONDS, seconds

SECONDS_IN = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "minutes": 60, "hours": 3_600}
SECONDS_IN |= {"days": 86_400, "spreadsheet": 86_400}
# Hours from UTC, for the names that have one meaning. IST, CST and BST have several.
ZONES = {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2}
ZONES |= {"EET": 2, "EEST": 3, "JST": 9, "KST": 9}

OFFSET = re.compile(r"[+-]\d\d:?\d\d")

# A number with a mark between its thousands, and maybe another before its fraction.
_GROUPED = re.compile(r"([1-9]\d{0,2}([,. '\u00a0\u202f])\d{3}(\2\d{3})*)(?:(?!\2)[.,](\d+))?")
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\d{4}|\d{6})?")
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d{1,2})([-/.])(\d{1,2})\2(\d{4}|\d\d)\b")
# For Twitter's form, Wed Oct 10 20:19:24 +0000 2018, at which dateutil is too slow.
_MONTH_NAMES = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"
_MONTHS = {f" {name} ": f"{number:02}" for number, name in enumerate(_MONTH_NAMES.split(), 1)}
# dateutil reads GMT+1 as POSIX does, an hour behind, and JavaScript adds the zone's name.
_ZONE_WORDS = re.compile(r"(?:GMT|UTC) ?(?=[+-]\d)|(?<=\d\d) \(.*\)$")
_SERIAL = re.compile(r"[2-5]\d{4}([.,]\d+)?")  # a spreadsheet's days, from 1954 to 2064
_NAMES_A_DATE = re.compile(r"(?i)date|day|created|posted|published|sent|日期")
_CHINESE = str.maketrans("年月日", "-- ")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_EPOCH = datetime(1970, 1, 1)
_NO_TIMES = bool, list, dict
_NO_YEAR = datetime(4, 1, 1)


class AmbiguousTime(StreamldaError):
    """Stops a run: skipping such rows would lose the first twelve days of every month, say."""


def zone_named(name: str | None) -> tzinfo:
    with suppress(ValueError):
        return datetime.strptime(name or "Z", "%z").tzinfo or UTC
    try:
        return ZoneInfo(str(name))
    except (ValueError, LookupError, OSError):
        raise InvalidSetting(
            f"unknown time zone {name!r}; give one like Europe/Paris or +08:00"
        ) from None


class Times:
    """Reads one column's times, as Unix seconds. It never guesses whether 01/02 is in January."""

    def __init__(self, pattern: str | None, zone: str | None, unit: str | None) -> None:
        self._pattern, self._zone, self._unit = pattern, zone_named(zone), unit
        self._day_first: bool | None = None
        self._has_compact_dates = not unit
        self._is_unix = not pattern and unit in (None, "s")

    def survey(self, column: str, cells: Iterable[Any]) -> None:
        """Learn what no single cell tells: what numbers stand for and, from a date that can be
        read only one way, the order of day and month."""
        texts = [text for text in map(written, cells) if text not in NOTHING]
        self._find_order(texts)
        if self._pattern or self._unit or not texts:
            return
        dates = sum(bool(_COMPACT_DATE.fullmatch(text)) for text in texts)
        self._has_compact_dates = 2 * dates >= sum(map(str.isdecimal, texts))
        if all(map(_SERIAL.fullmatch, texts)):
            self._unit = "spreadsheet"
            # A time of day makes a long fraction, which a count of seconds seldom has.
            if not _NAMES_A_DATE.search(column) and max(map(len, texts)) < len("45323.3958"):
                raise AmbiguousTime(
                    f"times like {texts[0]} in {column!r} may be seconds or a spreadsheet's days;"
                    " say which with --time-unit s or --time-unit spreadsheet"
                )

    def read(self, cell: Any) -> float | None:
        if not isinstance(moment := cell, datetime):
            if len(text := str(cell)) == 10 and text.isdecimal() and self._is_unix:
                return float(text)  # the usual case
            if type(cell) in _NO_TIMES:
                raise ValueError(f"{cell!r:.40} is not a time")
            if not isinstance(moment := self._parse(text), datetime):
                return moment
        if moment.tzinfo:
            return moment.timestamp()
        return (moment - _EPOCH - (self._zone.utcoffset(moment) or timedelta())).total_seconds()

    def _parse(self, text: str) -> datetime | float | None:
        if (text := (whole := text.strip()).removesuffix(".0")) in NOTHING:
            return None
        if self._pattern:
            return datetime.strptime(text, self._pattern)
        try:
            if text[4:5] == "-":
                return datetime.fromisoformat(text.replace(" UTC", "Z"))
            if len(text) == 30 and (month := _MONTHS.get(text[3:8])):
                clock = f"{text[11:19]}{text[20:25]}"
                return datetime.fromisoformat(f"{text[26:]}-{month}-{text[8:10]}T{clock}")
            count = _number(whole)
        except ValueError:
            return self._spelt(text)
        if count is None:
            raise ValueError(f"is the comma in the time {text} before thousands or a fraction?")
        is_date = self._has_compact_dates and _COMPACT_DATE.fullmatch(text)
        return self._spelt(text) if is_date else self._counted(count)

    def _counted(self, number: float) -> datetime | float:
        if not self._unit:  # each unit has its own range, for any date since 1973
            return seconds(number / 1e3 if 1e17 < number < 1e19 else number)
        if not abs(count := number * SECONDS_IN[self._unit]) < MAX_SECONDS:
            raise ValueError(f"the time {number:g} is out of range, in the unit {self._unit}")
        if self._unit == "spreadsheet":
            return _SPREADSHEET_EPOCH + timedelta(seconds=round(count))
        return round(count, 6)

    def _find_order(self, texts: Sequence[str]) -> None:
        for found in filter(None, map(_YEAR_LAST.search, texts)):
            is_plain = max(int(found[1]), int(found[3])) > 12 or found[2] == "."
            if is_plain and self._day_first is None:
                self._day_first = int(found[3]) <= 12

    def _spelt(self, text: str) -> datetime:
        found = _YEAR_LAST.search(text)
        self._find_order([text])
        if found and self._day_first is None and int(found[1]) != int(found[3]):
            raise AmbiguousTime(
                f"the date {text!r:.40} may have its day or its month first; say which with"
                " --time-format, as in '%d/%m/%Y %H:%M'"
            )
        day_first = bool(found and self._day_first)
        if found and int(found[3 if day_first else 1]) > 12:
            raise ValueError(f"the date {text!r:.40} has its day where others have their month")
        plain = _ZONE_WORDS.sub("", text[:100]).translate(_CHINESE)
        try:
            moment: datetime = parser.parse(
                plain, default=_NO_YEAR, dayfirst=day_first, tzinfos=self._zone_of
            )
        except (ValueError, OverflowError) as error:
            cause = error if isinstance(error, _UnknownZone) else "give its form with --time-format"
            raise ValueError(f"cannot read the time {text!r:.40}: {cause}") from None
        if moment.year == _NO_YEAR.year:
            raise ValueError(f"the time {text!r:.40} has no year")
        return moment

    def _zone_of(self, name: str | None, offset: int | None) -> int | tzinfo | None:
        """dateutil would otherwise ignore a zone's name, or read it by this machine's own zone."""
        if not name or offset is not None:
            return offset
        if name not in ZONES and self._zone == UTC:
            raise _UnknownZone(f"the zone {name} is ambiguous; name it with --time-zone")
        return ZONES[name] * 3_600 if name in ZONES else self._zone


class _UnknownZone(ValueError):
    pass


def _number(text: str) -> float | None:
    """None for one like 1,077, which may be either."""
    if grouped := _GROUPED.fullmatch(text):
        digits, mark, further, fraction = grouped.groups()
        if further or fraction or mark not in ",.":
            return float(f"{digits.replace(mark, '')}.{fraction or 0}")
    return None if grouped and grouped[2] == "," else float(text.replace(",", "."))


def with_date(time: Any, day: Any) -> Any:
    """Joins a column of dates to one of times of day, or of hours."""
    clock, calendar = written(time), re.sub(r"[ T]00:00(:00)?$", "", written(day))
    if calendar in NOTHING or isinstance(time, date):
        return time
    if clock in NOTHING:
        return day
    if _SERIAL.fullmatch(calendar):
        calendar = str((_SPREADSHEET_EPOCH + timedelta(int(calendar[:5]))).date())
    if re.fullmatch(r"0[.,]\d+", clock):  # a spreadsheet's share of the day
        clock = str(timedelta(seconds=round(float(clock.replace(",", ".")) * 86_400)))
    if re.match(r"(?i)\d\d?(:| ?[ap]m|$)", clock):
        hour = f"{clock}:00" if clock.isdecimal() else clock
        return day if ":" in calendar else f"{calendar} {hour}"
    if re.fullmatch(r"\d{3,4}", clock):
        raise AmbiguousTime(
            f"is the time {clock} or {calendar!r:.40}? Name its column with --column time=NAME"
        )
    return time


def with_zone(time: Any, zone: Any) -> Any:
    """Joins a column of zones to one of times, where they give none."""
    if type(time) is not str or not re.search(r"(?i)[ T]\d\d?:[\d:.]+( ?[ap]m)?$", time):
        return time
    if re.fullmatch(r"-?\d{3,4}|0", zone := written(zone)):  # +0530, once it has been a number
        zone = f"{int(zone):+05d}"
    return time if zone in NOTHING else f"{time} {zone}"
