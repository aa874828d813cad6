"""Where the application takes its questions: to a model at rest, or to one that is learning."""

import asyncio
import math
import re
import shlex
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from streamlda.evaluation.rolling import RollingQuality
from streamlda.runtime.token_bucket import TokenBucket
from streamlda.web.monitor import Monitor
from streamlda.web.request_queue import RequestQueue

if TYPE_CHECKING:
    from streamlda.engine import Engine
    from streamlda.runtime.runner import Runner

Result = TypeVar("Result")

READERS_SHARE = 0.2  # of the time, beside a stream
RESERVE_SECONDS = 0.25  # lets a burst, such as loading the page, through at full speed
LOOK_SECONDS = 1.0
OPEN_SECONDS = 5.0  # a page that asked this lately is taken to be open, and is waited for as long
LAST_QUESTIONS_SECONDS = 1.0
FOLDERS = re.compile(r"(?<!\S)/([^/]*[^/ ]/)*")  # in the name of a source of files


class Unavailable(Exception):
    """No answer can be given now. The message is for the client."""


def at_rest(engine: "Engine") -> Monitor:
    monitor = Monitor(engine, RollingQuality(engine))
    monitor.look()
    return monitor


class Desk:
    """Nothing else uses the model, so a question is answered on the spot."""

    bucket: TokenBucket | None = None  # the time that readers may take

    def __init__(self, monitor: Monitor) -> None:
        self.monitor = monitor

    async def ask(self, question: Callable[[Monitor], Result]) -> Result:
        return question(self.monitor)

    def health(self) -> dict[str, Any]:
        """The `state`, and how far behind the answers are."""
        return {"state": self.monitor.state}

    def for_page(self) -> dict[str, Any]:
        return self.health()

    async def watch(self) -> None:
        """Keeps the monitor up to date, until it is cancelled."""


class StreamDesk(Desk):
    """A question waits for its turn between two steps."""

    def __init__(self, monitor: Monitor, runner: "Runner", state: Path | None) -> None:
        super().__init__(monitor)
        self.bucket = TokenBucket(READERS_SHARE, RESERVE_SECONDS)
        self._queue = RequestQueue(runner.shared, self.bucket)
        self._status = runner.status
        self._about = {
            "source": FOLDERS.sub("", runner.source.name),
            "reopen": state and f"streamlda serve --state {shlex.quote(str(state))}",
        }
        self._is_final = False  # whether the monitor has seen the end of the run
        self._page_asked, self._page_has_final = -math.inf, threading.Event()

    async def ask(self, question: Callable[[Monitor], Result]) -> Result:
        try:
            return await self._queue.ask(lambda: question(self.monitor))
        except TimeoutError:
            raise Unavailable("the engine is busy; see /readyz") from None

    def health(self) -> dict[str, Any]:
        return super().health() | {
            "lag": self._status.lag,
            "progress": self._status.progress,
            "checkpoint_age": self._status.checkpoint_age,
        }

    def for_page(self) -> dict[str, Any]:
        """A run is finished, to the page, only when its final figures are in."""
        self._page_asked, health = time.monotonic(), self.health()
        if self._is_final:
            self._page_has_final.set()
        elif health["state"] == "finished":
            health["state"] = "running"
        return health | self._about

    async def watch(self) -> None:
        while not self._is_final:
            state = self.monitor.state
            with suppress(Unavailable):
                if state not in ("starting", "converging"):
                    await self.ask(Monitor.look)
                self._is_final = state == "finished"
            self.monitor.record()
            await asyncio.sleep(LOOK_SECONDS)

    def see_off(self) -> None:
        """Gives an open page the time to fetch the end of a finished run."""
        is_open = time.monotonic() - self._page_asked < OPEN_SECONDS
        if self._status.finished and is_open and self._page_has_final.wait(OPEN_SECONDS):
            time.sleep(LAST_QUESTIONS_SECONDS)

    def close(self) -> None:
        self._queue.close()
