"""Where requests wait for the engine."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from streamlda.runtime.sharing import SharedEngine
from streamlda.runtime.token_bucket import TokenBucket

Result = TypeVar("Result")
Question = tuple[Callable[[], Any], Future[Any]]

PATIENCE_SECONDS = 10.0
TURN_SECONDS = 0.005
LONGEST_REST = 10  # times the work just done, so that a debt is paid off without one long stall


class RequestQueue:
    """One thread answers all waiting questions between two steps, and pays for the time."""

    def __init__(self, shared: SharedEngine, bucket: TokenBucket) -> None:
        self._shared, self._bucket = shared, bucket
        self._waiting: SimpleQueue[Question | None] = SimpleQueue()
        # A daemon: if the stream is stuck in its turn, the process must still be able to end.
        Thread(target=self._serve, name="requests", daemon=True).start()

    async def ask(self, work: Callable[[], Result]) -> Result:
        """Raises `TimeoutError` if the engine stays busy."""
        answer: Future[Result] = Future()
        self._waiting.put((work, answer))
        async with asyncio.timeout(PATIENCE_SECONDS):
            return await asyncio.wrap_future(answer)

    def close(self) -> None:
        self._waiting.put(None)

    def _serve(self) -> None:
        while question := self._waiting.get():
            with self._shared.asking():
                began = time.monotonic()
                while question:
                    _answer(question)
                    if time.monotonic() - began > TURN_SECONDS:
                        break
                    try:
                        question = self._waiting.get_nowait()
                    except Empty:
                        break
                spent = time.monotonic() - began
            if question is None:
                return
            time.sleep(min(self._bucket.spend(spent), LONGEST_REST * spent))


def _answer(question: Question) -> None:
    ask, answer = question
    if answer.set_running_or_notify_cancel():
        try:
            answer.set_result(ask())
        except Exception as error:
            answer.set_exception(error)
