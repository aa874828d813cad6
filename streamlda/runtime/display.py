"""A run in a terminal: its progress, its signals and its summary."""

import logging
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from threading import Event, Thread
from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from streamlda.results import Stats
from streamlda.runtime.status import Status
from streamlda.runtime.terminal import console

if TYPE_CHECKING:
    from streamlda.runtime.runner import Runner

log = logging.getLogger(__name__)

LOG_SECONDS = 60  # between status lines, where standard error is not a terminal
STOP_SIGNALS = signal.SIGINT, signal.SIGTERM
IGNORED = {
    "redelivered": "Repeated events ignored",
    "self_link": "Self-links ignored",
    "unknown_target_post": "Links to unknown posts skipped",
    "forgotten": "Events of forgotten users ignored",
}


def run_in_terminal(runner: "Runner", redraw: bool = True) -> int:
    """Run, print a summary, and return the exit status."""
    with runner.shared.asking() as engine:
        before = engine.stats()
    with in_terminal(runner.status, runner.stop, redraw) as received:
        runner.run()
    with runner.shared.asking() as engine:
        log.info(summary(runner.status, before, engine.stats()))
    return exit_status(received, runner.source.live or runner.status.finished)


@contextmanager
def in_terminal(status: Status, stop: Callable[[], None], redraw: bool) -> Iterator[list[int]]:
    """Shows progress, and calls `stop` on Ctrl-C or SIGTERM. Gives the signals received.

    Without `redraw`, progress comes as plain lines, which can share a screen with the output.
    """
    showing = _redrawn if redraw and console.is_terminal else _logged
    with _stop_signals(status, stop) as received, showing(status):
        yield received


def exit_status(signals: list[int], complete: bool) -> int:
    """Stopping is the normal end of a live run, but a file read in part is no success."""
    return 128 + signals[0] if signals and not complete else 0


def summary(status: Status, before: Stats, after: Stats) -> str:
    seconds = time.monotonic() - status.started
    lines = [
        f"{'Finished' if status.finished else 'Stopped'} after {seconds:,.1f} s: "
        f"{status.events:,} events, {status.rejects:,} rejected, {status.lists:,} lists, "
        f"{after.held['users'] + after.dormant['users']:,} users."
    ]
    for cause, label in IGNORED.items():
        if count := after.ignored[cause] - before.ignored[cause]:
            lines.append(f"{label}: {count:,}.")
    return " ".join(lines)


@contextmanager
def _stop_signals(status: Status, stop: Callable[[], None]) -> Iterator[list[int]]:
    received: list[int] = []

    def handle(number: int, frame: object) -> None:
        received.append(number)
        stop()
        for each in STOP_SIGNALS:
            signal.signal(each, signal.SIG_DFL)  # a second signal ends the process at once
        if not status.ready:
            raise SystemExit(128 + number)  # nothing is learned yet, and compiling is slow

    earlier = {number: signal.signal(number, handle) for number in STOP_SIGNALS}
    try:
        yield received
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


class _Line:
    """The status as text. The rate is over the last second or more."""

    def __init__(self, status: Status) -> None:
        self._status = status
        self._since, self._events, self._rate = 0.0, 0, 0.0

    def __str__(self) -> str:
        status, now = self._status, time.monotonic()
        if not status.ready:
            return "starting"
        if (seconds := now - max(self._since, status.started)) >= (1 if self._rate else 0.1):
            self._rate = (status.events - self._events) / seconds
            self._since, self._events = now, status.events
        parts = [
            f"{status.events:,} events",
            f"{self._rate:,.0f}/s",
            f"{status.rejects:,} rejected",
        ]
        if status.progress:
            left = (now - status.started) * max(0, 1 / max(status.progress, 1e-6) - 1)
            parts += [f"{status.progress:.0%}", f"{timedelta(seconds=round(left))} left"]
        elif status.lag is not None:
            parts.append(f"{status.lag:,} behind")
        return ", ".join(parts)


@contextmanager
def _redrawn(status: Status) -> Iterator[None]:
    line = _Line(status)

    def draw() -> RenderableType:
        if status.progress is None:
            return str(line)
        row = Table.grid(padding=(0, 1))
        row.add_row(ProgressBar(1, status.progress, width=20), str(line))
        return row

    with Live(console=console, get_renderable=draw, transient=True, redirect_stdout=False):
        console.show_cursor()  # a killed run must not leave the terminal without one
        yield


@contextmanager
def _logged(status: Status) -> Iterator[None]:
    line, done = _Line(status), Event()

    def report() -> None:
        while not done.wait(LOG_SECONDS):
            log.info(line)

    Thread(target=report, daemon=True).start()
    try:
        yield
    finally:
        done.set()
