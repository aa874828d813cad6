import time
from concurrent.futures import ThreadPoolExecutor
from queue import Empty, SimpleQueue

import httpx
import pytest
import society

from streamlda import Engine
from streamlda.events import validated
from streamlda.runtime.ports import Batch
from streamlda.runtime.runner import Runner
from streamlda.web import desk, serving, serving_saved


class FedSource:
    """A live source of the batches that a test puts in."""

    name, live = "fed", True

    def __init__(self):
        self.batches = SimpleQueue()

    def read(self, timeout):
        try:
            return self.batches.get(timeout=timeout)
        except Empty:
            return Batch()

    def lag(self):
        return 100 * self.batches.qsize()

    def start(self, position): ...
    def commit(self, position): ...
    def progress(self): ...
    def close(self): ...


class LiveRun:
    def __init__(self, runner, client, pool):
        self.runner, self.client, self.url = runner, client, str(client.base_url)
        self._pool, self._fed, self._running = pool, 0, None

    def start(self):
        self._running = self._pool.submit(self.runner.run)
        self.until(lambda: self.state() != "starting", seconds=600)  # it may have to compile

    def state(self):
        return self.client.get("/readyz").json()["state"]

    def feed(self, events, wait=True):
        events = validated(events)
        for start in range(0, len(events), 100):
            batch = events[start : start + 100]
            self.runner.source.batches.put(Batch(batch, ["fed"] * len(batch)))
        self._fed += len(events)
        if wait:
            self.until(lambda: self.runner.status.events == self._fed)

    def until(self, condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline
            assert not self._running.done(), self._running.exception()
            time.sleep(0.02)
        return result


@pytest.fixture(autouse=True)
def no_token(monkeypatch):
    monkeypatch.delenv("STREAMLDA_TOKEN", raising=False)


@pytest.fixture
def live(monkeypatch):
    """A served run that has yet to start, and tests all of its links."""
    monkeypatch.setattr(desk, "LOOK_SECONDS", 0.05)
    monkeypatch.setattr("streamlda.evaluation.rolling.TIME_SHARE", 1.0)
    runner = Runner(Engine(**society.SETTINGS), FedSource())
    with (
        ThreadPoolExecutor(1) as pool,
        serving(runner, "127.0.0.1", 0) as url,
        httpx.Client(base_url=url, trust_env=False, timeout=30) as client,
    ):
        yield LiveRun(runner, client, pool)
        runner.stop()


@pytest.fixture
def saved():
    """A client of the server for a saved model."""
    with (
        serving_saved(society.trained(), "127.0.0.1", 0) as url,
        httpx.Client(base_url=url, trust_env=False, timeout=30) as client,
    ):
        yield client
