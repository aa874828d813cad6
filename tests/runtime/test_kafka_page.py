"""A backlog in Kafka, as the page and /readyz tell of it."""

import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
from playwright.sync_api import expect

from streamlda import Engine
from streamlda.runtime.ports import ReadOptions
from streamlda.runtime.registry import open_source
from streamlda.runtime.runner import Runner
from streamlda.simulations.stream import simulate
from streamlda.web import monitor, serving


class Gate:
    """Holds the run up after its first events."""

    def __init__(self, engine):
        self.engine, self.opened = engine, threading.Event()

    def before(self, events):
        if self.engine.seq:
            self.opened.wait(120)

    def after(self, outcome): ...


def test_a_backlog_shows_until_it_is_read(any_kafka, page, monkeypatch):
    monkeypatch.delenv("STREAMLDA_TOKEN", raising=False)
    monkeypatch.setattr(monitor, "STUCK_SECONDS", 600)
    any_kafka.produce(simulate(3000, users=100))
    gate = Gate(Engine(topics=2))
    runner = Runner(gate.engine, open_source([any_kafka.url()], ReadOptions()), watchers=[gate])
    with ThreadPoolExecutor(1) as pool, serving(runner, "127.0.0.1", 0) as url:
        pool.submit(runner.run)
        try:
            page.goto(url)
            expect(page.locator("#state")).to_have_text("catching up", timeout=600_000)
            ready = httpx.get(f"{url}/readyz", trust_env=False)
            assert ready.status_code == 503 and 2000 <= ready.json()["lag"] <= 3000
            expect(page.locator("#flow .figure.lag")).to_contain_text("K waiting")
            gate.opened.set()
            expect(page.locator("#flow .figure.lag strong")).to_have_text("0")
            expect(page.locator("#state")).to_have_text("live")
            assert httpx.get(f"{url}/readyz", trust_env=False).status_code == 200
        finally:
            gate.opened.set()
            runner.stop()
