"""The loop that feeds an engine from a source and writes what it gives to a sink."""

import logging
import time
from collections.abc import Iterable, Sequence
from contextlib import closing

from streamlda.dump import Dump
from streamlda.engine import Engine
from streamlda.events import Forget
from streamlda.results import Outcome
from streamlda.runtime.checkpoints import Positions, StateFolder
from streamlda.runtime.outputs import rejects_of
from streamlda.runtime.ports import (
    Batch,
    Outputs,
    Sink,
    Source,
    Watcher,
    key_of,
    saved_position,
    take_dumps,
)
from streamlda.runtime.rejects import RejectWatch
from streamlda.runtime.saver import Saver
from streamlda.runtime.sharing import SharedEngine
from streamlda.runtime.status import Status
from streamlda.runtime.threads import Reader, Writer

log = logging.getLogger(__name__)

FULL_BATCH = 100  # a live source that fills its batches has more waiting
EXPIRY_CHECK_EVENTS = 1_000


class Runner:
    """Runs once, and closes its source and sink. Other threads use `shared`, `status`, `stop`."""

    def __init__(
        self,
        engine: Engine,
        source: Source,
        sink: Sink | None = None,
        watchers: Iterable[Watcher] = (),
        state: StateFolder | None = None,
        keep_going: bool = False,
        converge: bool = True,
    ) -> None:
        self.source = source
        self.watchers = list(watchers)
        self.shared = SharedEngine(engine)
        self.status = Status()
        self._sink = sink or _Nowhere()
        self._positions = state.positions if state else Positions()
        self._saved_at = state.saved_at if state else 0.0
        self._reader = Reader(source, self.status)
        self._writer = Writer(self._sink)
        self._saver = Saver(state, self.shared, self._reader, self._writer, self.status)
        self._rejects = RejectWatch(keep_going)
        self._converge = converge
        self._stopping = False
        self._waiting = False
        self._expiring: set[str] = set()

    def run(self) -> None:
        """Until the source ends or `stop` is called. An error leaves the last checkpoint as is."""
        with closing(self._reader), closing(self._writer), closing(self._saver):
            self._start()
            ended = self._follow()
            if ended:
                self._settle()
            else:
                for batch in self._reader.rest():
                    self._step(batch)
            self._saver.save_now(self._positions)
            self.status.finished = ended and not self._waiting

    def stop(self) -> None:
        self._stopping = True

    def _start(self) -> None:
        positions = self._positions
        known_sink = positions.sink == self._sink.name
        position = saved_position(self.source, positions.sources, self._saved_at, self._clock)
        with self.shared.asking() as engine:
            most_ties = engine.stats().budgets["ties"]
        dumps = take_dumps(self.source, position, most_ties, positions.dumps)
        self.source.start(position)
        with self.shared.learning() as engine:
            position = positions.sink_position if known_sink else None
            stale = self._sink.start(position, engine.settings.kinds)
            engine.warm_up(live=self.source.live)
            gone = []
            if stale is None:
                active = engine.users(dormant=False)
                gone = sorted(set(self._sink.held()).difference(active))
                if everyone := [*gone, *active]:
                    engine.republish(everyone)
            elif stale:
                engine.republish(sorted(stale))
            for dump in dumps:
                if dump.digest not in positions.dumps:
                    self._load(engine, dump)
            self._waiting = engine.waiting
        if stale is None or not known_sink:
            if gone:
                self._learn(Batch())  # sends the tombstones, so that no checkpoint holds their ids
            positions.sink = self._sink.name
            self._saver.save_now(positions)  # so that a crash can find where this output began
        self.status.started = self.status.heartbeat = time.monotonic()
        self.status.ready = True

    def _load(self, engine: Engine, dump: Dump) -> None:
        log.info(f"Packing {dump.name} into the dormant tier: {dump.rows:,} links.")
        began = time.monotonic()
        rejected = engine.learn_dump(dump, everyone=not isinstance(self._sink, _Nowhere))
        log.info(f"That took {time.monotonic() - began:,.1f} s.")
        self.status.events += dump.rows - rejected
        self.status.rejects += rejected
        self._positions.dumps += (dump.digest,)
        self._saver.changed()

    def _clock(self) -> float:
        with self.shared.asking() as engine:
            return engine.stats().time

    def _follow(self) -> bool:
        """Learn until the source ends (True) or the run is stopped."""
        caught_up = False
        while not self._stopping:
            # Spare time goes to waiting lists, but a replay must not depend on the clock.
            if caught_up and self._waiting and not self._reader.ready():
                self._step(Batch(), drain=True)
                continue
            if (batch := self._reader.next()) is None:
                return True
            self._step(batch)
            caught_up = self.source.live and len(batch.events) < FULL_BATCH
        return False

    def _settle(self) -> None:
        """At the end of the source, send every list that is still waiting."""
        with self.shared.learning() as engine:
            self._rejects.end(engine.seq)
            self._announce_expiry(engine)
            needs_fit = not engine.ordered and engine.seq > self._positions.converged_at
        if self._converge and needs_fit:
            self._fit()
        while self._waiting and not self._stopping:
            self._step(Batch(), drain=True)

    def _fit(self) -> None:
        self._saver.save_now(self._positions)  # the fit is long, and a kill must not undo the rest
        log.info("The data has no order in time, so the model is now fitted to all of it.")
        with self.shared.learning() as engine:
            self.status.converging = True
            engine.converge(stop=lambda: self._stopping)
            self.status.converging = False
            self._saver.changed()
            self._waiting = engine.waiting
            if not self._stopping:
                self._positions.converged_at = engine.seq

    def _step(self, batch: Batch, drain: bool = False) -> None:
        if batch.events or batch.rejects or drain:
            self._learn(batch)
            self._saver.changed(erased=Forget in map(type, batch.events))
        elif self.source.live:
            self._writer.write(batch, Outcome())  # lets the sink report a failure on a quiet stream
        sources, key = self._positions.sources, key_of(self.source)
        if batch.position is not None and batch.position != sources.get(key):
            sources[key] = batch.position
            self._saver.changed()
        self.status.heartbeat = time.monotonic()
        self._saver.save_if_due(self._positions)

    def _learn(self, batch: Batch) -> None:
        status = self.status
        self._rejects.admit(batch.rejects)
        with self.shared.learning() as engine:
            began, before = time.monotonic(), engine.seq
            for watcher in self.watchers:
                watcher.before(batch.events)
            outcome = engine.step(batch.events)
            for watcher in self.watchers:
                watcher.after(outcome)
            self._waiting, learned = engine.waiting, engine.seq
            if learned // EXPIRY_CHECK_EVENTS > before // EXPIRY_CHECK_EVENTS:
                self._announce_expiry(engine)
            status.step_seconds = time.monotonic() - began
        self._writer.write(batch, outcome)
        accepted, rejects = len(batch.events) - len(outcome.refused), rejects_of(batch, outcome)
        status.steps += 1
        status.events += accepted
        status.rejects += len(rejects)
        status.lists += len(outcome.updates)
        self._rejects.add(accepted, rejects, learned)

    def _announce_expiry(self, engine: Engine) -> None:
        stats = engine.stats()
        for what, count in stats.expired.items():
            if count and what not in self._expiring:
                self._expiring.add(what)
                fate = "fall dormant" if what in ("users", "ties") else "expire"
                log.info(
                    f"The oldest {what} have begun to {fate} "
                    f"(--max-{what} is {stats.budgets[what]:,})."
                )
        if stats.dormant["erased"] and "dormant" not in self._expiring:
            self._expiring.add("dormant")
            log.warning(
                "Memory is full, so those dormant longest are being erased, with their ties. "
                "A higher --memory would keep them."
            )


class _Nowhere:
    name = "nowhere"

    def start(self, position: None, kinds: Sequence[str]) -> list[str]:
        return []

    def held(self) -> list[str]:
        return []

    def write(self, outputs: Outputs) -> None: ...

    def flush(self) -> None: ...

    def close(self) -> None: ...
