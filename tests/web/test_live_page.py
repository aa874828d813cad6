"""The page in a real browser: what an operator sees of a run."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
import society
from playwright.sync_api import expect

from streamlda import Account, Engine, Post
from streamlda.connectors.pacing import Paced
from streamlda.evaluation.trials import CHANCE, FIRST_TIME, OURS, Trial
from streamlda.runtime.ports import ReadOptions
from streamlda.runtime.registry import open_source
from streamlda.runtime.runner import Runner
from streamlda.web import request_queue, serving, serving_saved

NEW_YEAR = 1_704_067_200  # of 2024


def file_of(folder, times):
    links = ({"type": "link", "source": f"u{n}", "target": f"u{n % 7}x"} for n in range(len(times)))
    lines = (json.dumps(link | {"time": time}) for link, time in zip(links, times, strict=True))
    (path := folder / "links.jsonl").write_text("\n".join(lines) + "\n")
    return path


def test_every_panel_fills_and_pauses_while_it_is_read(live, page):
    live.start()
    page.goto(live.url)
    expect(page.locator("#topics")).to_contain_text("No text yet")
    expect(page.locator("#quality")).to_contain_text("0 of 30 first-time links tested")
    live.feed(society.events())

    expect(page.locator("#state")).to_have_text("live")
    expect(page.locator("#counters")).to_contain_text(f"{society.trained().seq:,}")
    expect(page.locator("#quality .figure")).to_contain_text("best rule of thumb")
    expect(page.locator("#quality .line")).to_have_count(2)
    expect(page.locator("#flow .line")).to_have_count(2)
    expect(page.locator("#topics")).to_contain_text("火锅")
    expect(page.locator("#surprises li")).to_have_count(10)
    expect(page.locator(".suggestions li")).to_have_count(7)
    expect(page.locator("path.predicted")).to_have_count(7)

    page.locator("#topic-list b").first.select_text()
    selected = page.evaluate("getSelection().toString()")
    page.locator("#surprises a").first.hover()
    user = page.locator("#surprises a").first.get_attribute("title")
    live.feed([Post("user3", "one more telescope"), Account(user, handle="Renamed")])
    expect(page.locator(":is(#topics, #surprises) > .paused:visible")).to_have_count(2)
    assert page.evaluate("getSelection().toString()") == selected != ""
    expect(page.locator("#surprises")).not_to_contain_text("Renamed")
    page.locator("h1").click()
    expect(page.locator("#surprises")).to_contain_text("Renamed")
    expect(page.locator(".paused:visible")).to_have_count(0)


def test_the_page_drops_its_own_choice_of_user_if_they_opt_out(live, page):
    live.start()
    live.feed(society.events()[:500])
    page.goto(live.url)
    user = page.locator(".name").inner_text()
    live.feed([Account(user, discoverable=False)])
    expect(page.locator(".name")).to_have_text(re.compile(rf"^(?!{user}$)user"))


def test_quality_is_in_plain_words_beside_one_rival(live, page):
    quality, monitor = live.runner.watchers

    def tested(ours, popular, reciprocity):
        ranks = {OURS: ours, "popular/30000": popular, "reciprocity": reciprocity, CHANCE: 50}
        for source in range(1000):  # as many as are kept
            quality.record(Trial(0, source, {FIRST_TIME: ranks}, [], None))
        live.feed([Post("ann", f"{ours} {popular}")])
        live.until(lambda: monitor.milestones[-1].mrr.get(OURS) == 1 / ours)

    live.start()
    live.until(lambda: live.feed([Post("ann", "hello")]) or monitor.milestones)
    page.goto(live.url)
    colours = set()
    for ranks, words in {
        (1, 2, 8): "Better than suggesting the most popular of the last 30,000 or so events",
        (2, 2, 8): "Too close to call against suggesting the most popular",
        (4, 8, 1): "Worse than suggesting whoever last linked to them",
    }.items():
        tested(*ranks)
        expect(page.locator("#quality .figure")).to_contain_text(words)
        colours.add(page.locator("#quality strong").evaluate("it => getComputedStyle(it).color"))
    assert len(colours) == 3
    history = live.client.get("/panels/overview").json()["quality"]["history"]
    assert {theirs for _, _, theirs in history} == {1 / 8, 1}  # never the popular rule's 1/2


def test_a_slow_replay_shows_its_source_its_date_and_what_is_left(tmp_path, page, monkeypatch):
    monkeypatch.setattr("streamlda.connectors.pacing.LONGEST_PAUSE", 1e6)
    path = file_of(tmp_path, [NEW_YEAR] * 140 + [NEW_YEAR + 1e6] * 110)
    runner = Runner(Engine(topics=2), Paced(open_source([str(path)], ReadOptions()), 1))
    with ThreadPoolExecutor(1) as pool, serving(runner, "127.0.0.1", 0) as url:
        pool.submit(runner.run)
        try:
            page.goto(url)
            expect(page.locator("#flow")).to_contain_text("44% left to read")
            expect(page.locator("#source")).to_have_text("Source: links.jsonl")
            expect(page.locator("#reached")).to_contain_text("2024-01-01 00:00")
            expect(page.locator("#state")).to_have_text("live")
        finally:
            runner.stop()


def test_a_replay_ends_as_finished_and_says_how_to_reopen_it(tmp_path, page):
    source = open_source([str(file_of(tmp_path, range(NEW_YEAR, NEW_YEAR + 250)))], ReadOptions())
    runner = Runner(Engine(topics=2), source)
    opened, urls = threading.Event(), []

    def run():
        with serving(runner, "127.0.0.1", 0, tmp_path / "my model") as url:
            urls.append(url)
            opened.wait(60)
            runner.run()
            sys.exit(0)  # as the command does

    with ThreadPoolExecutor(1) as pool, pytest.MonkeyPatch.context() as patch:
        patch.setattr("streamlda.web.desk.OPEN_SECONDS", 60)
        running = pool.submit(run)
        while not urls:
            page.wait_for_timeout(10)
        page.goto(urls[0])
        expect(page.locator("#portrait")).to_have_text("The engine is starting.")
        opened.set()
        expect(page.locator("#notice")).to_contain_text(f"serve --state '{tmp_path}/my model'")
        assert isinstance(running.exception(), SystemExit)
    expect(page.locator("#state")).to_have_text("Finished")
    expect(page.locator("#counters dd").first).to_have_text("250")
    expect(page.locator("#flow")).to_contain_text("All read")
    assert page.locator("main a[href]").count() == 0 < page.locator("main a").count()
    expect(page.get_by_role("searchbox")).to_be_disabled()


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
def test_on_a_terminal_the_page_outlasts_the_run(tmp_path, page):
    path = file_of(tmp_path, range(NEW_YEAR, NEW_YEAR + 250))
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "streamlda", "run", str(path), "--http", "0"]
    with subprocess.Popen(command, stdin=terminal, stderr=terminal) as process:
        os.close(terminal)
        try:
            shown = b""
            while b"stays up until Ctrl-C" not in shown:
                shown += os.read(screen, 4096)
            page.goto(re.search(rb"http://127\.0\.0\.1:\d+", shown)[0].decode())
            expect(page.locator("#state")).to_have_text("Finished")
            expect(page.locator(".name")).to_be_visible()

            process.send_signal(signal.SIGSTOP)  # the server hangs
            expect(page.locator("#state")).to_have_text("not answering")
            process.send_signal(signal.SIGCONT)
            expect(page.locator("#state")).to_have_text("Finished")
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(screen)


def test_a_busy_engine_gives_a_message_and_then_the_answer(live, page, monkeypatch):
    live.start()
    live.feed(society.events()[:500])
    page.goto(f"{live.url}#user=user1")
    expect(page.locator(".name")).to_have_text("user1")
    with monkeypatch.context() as patch, live.runner.shared.learning():
        patch.setattr(request_queue, "PATIENCE_SECONDS", 0.1)
        page.goto(f"{live.url}#user=user2")
        expect(page.locator("#portrait")).to_contain_text("could not be loaded: the engine is busy")
    expect(page.locator(".name")).to_have_text("user2")


def test_a_wrong_token_is_refused_and_a_restart_is_followed(page, monkeypatch):
    monkeypatch.setenv("STREAMLDA_TOKEN", token := "a token for this test only")
    with serving_saved(society.trained(), "127.0.0.1", 0) as url:
        page.goto(url)
        page.locator("#token").fill("wrong")
        expect(page.locator("#refusal")).to_be_hidden()
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("Not accepted")
        expect(page.locator("#token")).to_have_value("wrong")
        page.locator("#token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator(".name")).to_be_visible()
    expect(page.locator("#state")).to_have_text("disconnected")
    expect(page.locator("#notice")).to_contain_text("out of date")

    engine = Engine(topics=2)
    engine.learn_many([Post("ann", "hello")])
    runner = Runner(engine, open_source(["simulated://"], ReadOptions()))
    with serving(runner, "127.0.0.1", urlsplit(url).port):
        expect(page.locator("#state")).to_have_text("starting")
        expect(page.locator("#topic-list")).to_have_text("The engine is starting.")
        expect(page.locator("#portrait")).to_have_text("The engine is starting.")
        expect(page.locator("#kind")).to_be_hidden()
