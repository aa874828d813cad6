import os
import shutil
import signal
from pathlib import Path

import pytest

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_is_heard():
    """A job that a script starts in the background ignores SIGINT, and so do its children."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared_data():
    """Real streams, in ../shared/data beside the checkout. They are not part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real streams in ../shared/data")
    return folder


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    """Fails the test if a script fails, or if the page asks anything of another host."""
    with browser.new_context(viewport={"width": 1400, "height": 1000}) as context:
        page, faults, urls = context.new_page(), [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda note: "TypeError" in note.text and faults.append(note.text))
        page.on("request", lambda request: urls.append(request.url))
        yield page
    assert [fault for fault in faults if "Failed to fetch" not in str(fault)] == []
    assert all(url.startswith("http://127.0.0.1:") for url in urls)
