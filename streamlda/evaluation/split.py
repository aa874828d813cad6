"""The moment from which links are tested, as a person types it."""

import re
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from streamlda.connectors.formats.times import AmbiguousTime, Times
from streamlda.errors import StreamldaError
from streamlda.events import seconds

_YEAR = re.compile(r"(19|20)\d\d")


def readings(text: str, pattern: str | None = None) -> list[float]:
    """In Unix seconds, likeliest first: 2010 may be a year, or a time as the data counts it."""
    text = text.strip()
    if pattern:
        with suppress(ValueError):
            return [_moment(text, pattern)]
    if not text.isdecimal():
        return [_moment(text)]
    with suppress(ValueError):
        return [_moment(f"{text}-01-01" if _YEAR.fullmatch(text) else text), seconds(text)]
    return [seconds(text)]


def _moment(text: str, pattern: str | None = None) -> float:
    """As a table's cell would be read."""
    try:
        moment, cause = Times(pattern, None, None).read(text), "it is empty"
    except AmbiguousTime:
        moment, cause = None, "is the day or the month first?"
    except ValueError as error:
        moment, cause = None, str(error)
    if moment is None:
        raise ValueError(f"{text!r:.40} is not a date such as 2024-03-01: {cause}")
    return moment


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
