"""Cuts a source into batches anew, so that no link is learned before another that it gives away."""

import logging
from collections import deque
from collections.abc import Iterable
from time import monotonic
from typing import Any

from streamlda.evaluation.census import Census, tie_key
from streamlda.evaluation.shuffling import Placed, shuffled, turned
from streamlda.events import Event, Link
from streamlda.runtime.ports import Batch, Reject, Source
from streamlda.settings import Settings

log = logging.getLogger(__name__)

BATCH_SIZE = 100
HOLD_SECONDS = 5.0  # a live source may never say that an instant is over


class ByInstant:
    """A source whose batches never split an instant: an event, and those that follow at its time
    or with none. Rows of one instant are often sorted, or are two halves of one fact.

    If one instant holds all the links, they are a static network, and come in random order.
    """

    def __init__(self, source: Source, settings: Settings, counted: Census | None = None) -> None:
        self.name, self.live = source.name, source.live
        self._source, self._settings = source, settings
        self._is_one_instant = counted is not None and not counted.ordered
        self._foretold = counted.foretold if counted else set()
        self._instant: list[Placed] = []
        self._time: object = None
        self._batch = Batch()
        self._ready: deque[Batch] = deque()
        self._rejects: list[Reject] = []
        self._has_passed_links = self._has_ended = False
        self._waited = 0.0
        self._taken = self._given = 0

    def start(self, position: Any) -> None:
        self._source.start(None)

    def read(self, timeout: float) -> Batch | None:
        if not self._ready and not self._has_ended:
            self._take(timeout)
        if not self._ready:
            return None if self._has_ended else Batch()
        # Rejects are spread evenly, or they would look like the whole of the input.
        share = -(-len(self._rejects) // len(self._ready))
        batch = self._ready.popleft()
        batch.rejects = self._rejects[:share]
        del self._rejects[:share]
        self._given += len(batch.events)
        return batch

    def _take(self, timeout: float) -> None:
        began, batch = monotonic(), self._source.read(timeout)
        if self._instant or self._batch.events or self._rejects:
            self._waited += monotonic() - began
        if batch is None:
            self._has_ended = True
        else:
            self._rejects += batch.rejects
            for placed in zip(batch.events, batch.origins, strict=True):
                self._hold(placed)
        if self._has_ended or (self.live and self._waited >= HOLD_SECONDS):
            self._release(is_last=True)
            self._cut()

    def _hold(self, placed: Placed) -> None:
        event = placed[0]
        is_past = isinstance(event, Link) and event.past
        if isinstance(event, Link) and is_past and self._is_foretold(event):
            return
        self._taken += 1
        if event.time not in (None, self._time) and not self._is_one_instant:
            self._release(is_last=False)
            self._time = event.time
        if is_past and not self._instant:  # never tested, so a dump need not be held
            self._add([placed])
        else:
            self._instant.append(placed)

    def _is_foretold(self, link: Link) -> bool:
        return tie_key(link, self._settings.mutual) in self._foretold

    def _release(self, is_last: bool) -> None:
        instant, self._instant = self._instant, []
        has_links = any(_arrives(event) for event, _ in instant)
        if has_links and is_last and not self._has_passed_links:
            log.info("The links have no times, so they are tested in random order, after all text.")
            instant = [(turned(event, self._settings), origin) for event, origin in instant]
            for group in shuffled(instant, self._settings.seed):
                self._add(group)
        elif len(instant) > BATCH_SIZE:  # learned in several steps, where a sorting would mislead
            self._add(each for group in shuffled(instant, self._settings.seed) for each in group)
        else:
            self._add(instant)
        self._has_passed_links |= has_links

    def _add(self, group: Iterable[Placed]) -> None:
        for event, origin in group:
            self._batch.events.append(event)
            self._batch.origins.append(origin)
        if len(self._batch.events) >= BATCH_SIZE:
            self._cut()

    def _cut(self) -> None:
        self._ready.append(self._batch)
        self._batch, self._waited = Batch(), 0.0

    def commit(self, position: Any) -> None:
        """An evaluation keeps no checkpoints."""

    def progress(self) -> float | None:
        share = self._source.progress()
        return share and share * self._given / max(self._taken, 1)

    def lag(self) -> int | None:
        return self._source.lag()

    def close(self) -> None:
        self._source.close()


def _arrives(event: Event) -> bool:
    return isinstance(event, Link) and not event.past
