"""Watches a run, for the page and the metrics."""

import heapq
import math
import time
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from prometheus_client import Histogram

from streamlda.evaluation.figures import Figures
from streamlda.evaluation.rolling import RollingQuality
from streamlda.evaluation.trials import FIRST_TIME
from streamlda.events import Event, Link
from streamlda.interop.names import Names
from streamlda.results import Outcome, ScoredLink, Stats, Topic
from streamlda.runtime.status import Status

if TYPE_CHECKING:
    from streamlda.engine import Engine
    from streamlda.runtime.runner import Runner

State = Literal["starting", "catching_up", "running", "converging", "stuck", "finished", "saved"]

STUCK_SECONDS = 30.0
SMALL_LAG = 1000  # records
BURST_SECONDS = 30.0  # for which a run that had caught up may have a larger lag, and still be ready
PULSES = 180
MILESTONES = 120
FEWEST_TRIALS = 30  # for a point on the quality chart
SURPRISES_SHOWN, SURPRISES_KEPT = 10, 300
STEP_BUCKETS = 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 5


class Pulse(Struct):
    time: float
    rate: float
    lag: int | None


class Milestone(Struct):
    seq: int
    mrr: dict[str, float]  # by method, on recent first-time links; empty if those are too few
    shares: dict[int, float]


class Monitor:
    """A watcher of the stream; the server also calls `look` and `record` about once a second.

    Without a `runner` there is no stream, only a saved model.
    """

    def __init__(
        self, engine: "Engine", quality: RollingQuality, runner: "Runner | None" = None
    ) -> None:
        self.engine, self.quality, self.names = engine, quality, Names(engine)
        self.status = runner.status if runner else None
        self._is_live = bool(runner and runner.source.live)
        self._level_at = -math.inf  # when the lag was last small
        self.step_seconds = Histogram(
            "streamlda_step_seconds", "Time to learn a batch", buckets=STEP_BUCKETS, registry=None
        )
        self.stats: Stats = engine.stats()
        self.topics: dict[int, Topic] = {}
        self.first_time: Figures | None = None
        self.popular: list[str] = []
        self.surprises: list[ScoredLink] = []
        self.handles: dict[str, str] = {}
        self.pulses: deque[Pulse] = deque(maxlen=PULSES)
        self.milestones: list[Milestone] = []
        self._unlikely: deque[ScoredLink] = deque(maxlen=SURPRISES_KEPT)
        self._known: set[str] = set()
        self._step_began = 0.0
        self._counted = time.monotonic(), 0
        self._stride, self._unrecorded = 1, 0

    @property
    def state(self) -> State:
        status = self.status
        if status is None:
            return "saved"
        if not status.ready:
            return "starting"
        if status.finished:
            return "finished"
        if status.converging:
            return "converging"
        if status.silence > STUCK_SECONDS:
            return "stuck"
        if status.heartbeat == status.started:  # the source has yet to say what it holds
            return "starting"
        return "catching_up" if self._has_backlog(status) else "running"

    def _has_backlog(self, status: Status) -> bool:
        if status.progress is not None:  # the rest of a paced replay is not yet due
            return not self._is_live
        if (status.lag or 0) <= SMALL_LAG:
            self._level_at = time.monotonic()
            return False
        return time.monotonic() - self._level_at > BURST_SECONDS

    def before(self, events: Sequence[Event]) -> None:
        self.names.expect(events)
        sources = (str(event.source) for event in events if isinstance(event, Link))
        self._known = {source for source in sources if source in self.engine}
        self._step_began = time.monotonic()

    def after(self, outcome: Outcome) -> None:
        self.step_seconds.observe(time.monotonic() - self._step_began)
        # A link from a stranger, or to one (which scores 0), is unforeseeable, not surprising.
        links = [link for link in outcome.links if link.score and link.source in self._known]
        self._unlikely += heapq.nsmallest(2, links, key=_score)
        if self.topics and outcome.topics:
            self.topics = self.topics | {topic.number: topic for topic in outcome.topics}

    def look(self) -> None:
        """Read what needs the engine, so that the page and the metrics never wait for it."""
        engine = self.engine
        self.topics = self.topics or {topic.number: topic for topic in engine.topics()}
        self.popular = [suggestion.target for suggestion in engine.suggest("", k=5)]
        standing = {  # not those since deleted, or that may not be shown
            (link.source, link.target): link
            for link in self._unlikely
            if engine.tied(link.source, link.target, link.kind)
            and engine.may_show(link.source)
            and engine.may_show(link.target, to=link.source)
        }
        self.surprises = heapq.nsmallest(SURPRISES_SHOWN, standing.values(), key=_score)
        named = [user for link in self.surprises for user in (link.source, link.target)]
        self.handles = engine.handles(named + self.popular)
        self.stats = engine.stats()  # last, so that no older name is shown beside its `seq`

    def record(self) -> None:
        """Extend the charts."""
        if self.status is None:
            return
        (then, before), now, events = self._counted, time.monotonic(), self.status.events
        self._counted = now, events
        if self.status.ready:
            self.pulses.append(
                Pulse(time.time(), (events - before) / (now - then), self.status.lag)
            )
        if events > before:
            self.first_time = self.quality.group(FIRST_TIME)
            self._unrecorded += 1
        if self._unrecorded >= self._stride:
            self._unrecorded = 0
            self._add_milestone()

    def _add_milestone(self) -> None:
        mrr = {}
        if (figures := self.first_time) and figures.links >= FEWEST_TRIALS:
            mrr = {name: method.mrr.value for name, method in figures.methods.items()}
        shares = {number: topic.share for number, topic in self.topics.items()}
        self.milestones.append(Milestone(self.stats.seq, mrr, shares))
        if len(self.milestones) > MILESTONES:  # the charts span the whole run, ever more coarsely
            self.milestones = self.milestones[::2]
            self._stride *= 2


def _score(link: ScoredLink) -> float:
    return link.score
