"""Where the application takes its questions: to a model at rest, or to one that is learning."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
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

    async def watch(self) -> None:
        """Keeps the monitor up to date, until it is cancelled."""


class StreamDesk(Desk):
    """A question waits for its turn between two steps."""

    def __init__(self, monitor: Monitor, runner: "Runner") -> None:
        super().__init__(monitor)
        self.bucket = TokenBucket(READERS_SHARE, RESERVE_SECONDS)
        self._queue = RequestQueue(runner.shared, self.bucket)
        self._status = runner.status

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

    async def watch(self) -> None:
        while True:
            if self.monitor.state not in ("starting", "converging"):
                with suppress(Unavailable):
                    await self.ask(Monitor.look)
            self.monitor.record()
            await asyncio.sleep(LOOK_SECONDS)

    def close(self) -> None:
        self._queue.close()
