"""The moment from which links are tested, as a person types it."""

import re
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
from dateutil import parser
from numpy.typing import NDArray

from streamlda.errors import StreamldaError
from streamlda.events import seconds

_YEAR_OR_COMPACT_DATE = re.compile(r"(19|20)\d\d(\d{4}|\d{10})?")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_YEAR_FIRST = re.compile(r"\d{4}")
_NO_YEAR = datetime(4, 1, 1)  # a leap year, so that 29 February is found to lack only its year


def readings(text: str, pattern: str | None = None) -> list[float]:
    """In Unix seconds, likeliest first: 2010 may be a year, or a time as the data counts it."""
    text = text.strip()
    if pattern:
        with suppress(ValueError):
            return [seconds(datetime.strptime(text, pattern).isoformat())]
    if not _NUMBER.fullmatch(text):
        return [_date(text)]
    dates = []
    if _YEAR_OR_COMPACT_DATE.fullmatch(text):
        with suppress(ValueError):
            dates = [_date(text)]
    return [*dates, seconds(text)]


def _date(text: str) -> float:
    orders = [False] if _YEAR_FIRST.match(text) else [False, True]
    try:
        moment, *others = {parser.parse(text, default=_NO_YEAR, dayfirst=order) for order in orders}
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r:.40} is not a date, such as 2024-03-01") from None
    if moment.year == _NO_YEAR.year:
        raise ValueError(f"{text!r:.40} has no year")
    if others:
        raise ValueError(f"is the day or the month first in {text!r:.40}? Write it as YYYY-MM-DD")
    return seconds(moment.isoformat())


def chosen(moments: list[float], times: NDArray[np.float64]) -> float:
    """The likeliest reading among those that fall within the links' times, or else among all."""
    times = times[~np.isnan(times)]
    if not len(times):
        raise StreamldaError("--split needs links with times, and there are none to test")
    first, last = times.min(), times.max()
    moment = max(moments, key=lambda moment: bool(first < moment <= last))
    if moment > last:
        raise StreamldaError(
            f"--split {_written(moment)} is after the last link: they run from "
            f"{_written(first)} to {_written(last)}"
        )
    return moment


def _written(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M:%S} UTC"
