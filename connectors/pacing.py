"""Replaying a source at a multiple of the speed at which its events happened."""

import math
import time
from bisect import bisect_right
from typing import Any, Protocol, cast, runtime_checkable

from streamlda.errors import InvalidSetting
from streamlda.runtime.ports import Batch, Source, key_of

LONGEST_PAUSE = 60.0  # so that a gap in a crawl, or one wrong date, does not end the show


@runtime_checkable
class Divisible(Protocol):
    """A source that can resume inside one of its batches. Others are paced a batch at a time."""

    def rewound(self, position: Any, unread: int) -> Any:
        """The last batch's position, less its last `unread` events."""


class Paced:
    """Holds each event of `source` back until its time has come, `speed` times faster than life.

    Batches fall by the wall clock, so the paced source counts as live.
    """

    live = True

    def __init__(self, source: Source, speed: float) -> None:
        if not 0 < speed < math.inf:
            raise InvalidSetting(f"the speed must be a positive number, not {speed}")
        self.name, self.key = source.name, key_of(source)
        self._source, self.take_dumps = source, getattr(source, "take_dumps", None)
        self._speed = speed
        self._divisible = source if isinstance(source, Divisible) else None
        self._held: Batch | None = None
        self._waits: list[float] = []  # when each held event is due, on the monotonic clock
        self._share = 0.0  # of the source, that each held event is
        self._clock: float | None = None  # the latest event time scheduled
        self._due = 0.0  # and when that is due

    def start(self, position: Any) -> None:
        self._source.start(position)

    def read(self, timeout: float) -> Batch | None:
        deadline = time.monotonic() + timeout
        if self._held is None:
            before = self._source.progress() or 0.0
            self._held = self._source.read(timeout)
            events = self._held.events if self._held else []
            self._share = ((self._source.progress() or 0.0) - before) / max(len(events), 1)
            self._waits = [self._schedule(cast(float | None, event.time)) for event in events]
        held, waits = self._held, self._waits
        if held and waits:
            first = waits[0 if self._divisible else -1]
            time.sleep(max(0, min(first, deadline) - time.monotonic()))
        ready = bisect_right(waits, time.monotonic())
        if held is None or ready == len(waits):
            self._held = None
            return held
        if not ready or not self._divisible:
            return Batch()
        position = self._divisible.rewound(held.position, len(waits) - ready)
        # Rejects go with the first part, whose position may already be past them.
        part = Batch(held.events[:ready], held.origins[:ready], held.rejects, position)
        held.rejects = []
        del held.events[:ready], held.origins[:ready], waits[:ready]
        return part

    def _schedule(self, moment: float | None) -> float:
        """When an event is due. One with no time, or a late one, goes with its predecessor."""
        if moment is not None and self._clock is None:
            self._clock, self._due = moment, time.monotonic()
        elif moment is not None and self._clock is not None and moment > self._clock:
            self._due += min((moment - self._clock) / self._speed, LONGEST_PAUSE)
            self._clock = moment
        return self._due

    def commit(self, position: Any) -> None:
        self._source.commit(position)

    def progress(self) -> float | None:
        read = self._source.progress()
        return max(read - self._share * len(self._waits), 0.0) if read and self._held else read

    def lag(self) -> int | None:
        return self._source.lag()

    def close(self) -> None:
        self._source.close()
