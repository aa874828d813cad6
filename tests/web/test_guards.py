import asyncio
import socket
from urllib.parse import urlsplit

import httpx
import pytest
import society

from streamlda import StreamldaError
from streamlda.runtime.token_bucket import TokenBucket
from streamlda.web import guard, serving_saved

TOKEN = "a token for this test only"
DATA = "/api/topics", "/metrics", "/panels/overview", "/panels/person?user=user1", "/openapi.json"


def test_a_request_for_another_host_is_refused(saved):
    for path in "/", *DATA:
        for host in "site.example", "localhost.site.example:8000":
            assert saved.get(path, headers={"host": host}).status_code == 400
        assert saved.get(path, headers={"host": "localhost:8000"}).status_code == 200


def test_other_sites_are_given_no_leave_to_read(saved):
    headers = saved.get("/api/topics", headers={"origin": "https://site.example"}).headers
    assert "access-control-allow-origin" not in headers
    assert headers["cross-origin-resource-policy"] == "same-origin"
    assert "default-src 'self'" in headers["content-security-policy"]


@pytest.mark.parametrize("token", ["", " ", "short"])
def test_an_address_beyond_loopback_needs_a_good_token(monkeypatch, token):
    monkeypatch.setenv("STREAMLDA_TOKEN", token)
    monkeypatch.delattr("socket.create_server")  # so that nothing opens even if the guard fails
    with pytest.raises(StreamldaError, match="STREAMLDA_TOKEN"):
        serving_saved(society.trained(), "0.0.0.0", 0).__enter__()


def test_a_token_guards_all_data(monkeypatch, caplog):
    monkeypatch.setenv("STREAMLDA_TOKEN", TOKEN)
    caplog.set_level("INFO")
    with (
        serving_saved(society.trained(), "127.0.0.1", 0) as url,
        httpx.Client(base_url=url, trust_env=False) as client,
    ):
        for path in DATA:
            for sent, status in (b"", 401), ("Bearer é".encode(), 401), (f"Bearer {TOKEN}", 200):
                assert client.get(path, headers={"authorization": sent}).status_code == status
        assert client.get("/healthz").status_code == 200
    assert TOKEN not in caplog.text


def test_headers_without_end_are_refused(saved):
    with socket.create_connection(("127.0.0.1", saved.base_url.port), timeout=30) as client:
        client.sendall(b"GET / HTTP/1.1\r\nlong: ".ljust(2**16 + 1, b"a"))
        assert client.recv(100).startswith(b"HTTP/1.1 400")


def test_a_taken_port_is_one_clear_error(saved):
    port = urlsplit(str(saved.base_url)).port
    with pytest.raises(StreamldaError, match=f"cannot serve on 127.0.0.1 port {port}"):
        serving_saved(society.trained(), "127.0.0.1", port).__enter__()


def test_a_flood_gets_only_its_share_of_the_time(monkeypatch):
    class Clock:
        now = used = 0.0

        def thread_time(self):
            return self.used

        def sleep(self, seconds):
            self.now += seconds

    async def costly(*request):
        clock.now += 0.001
        clock.used += 0.001

    async def flood():
        for _ in range(2000):
            await throttled({}, None, None)

    monkeypatch.setattr(guard, "time", clock := Clock())
    throttled = guard.Throttle(costly, TokenBucket(0.2, reserve=0.01, clock=lambda: clock.now))
    asyncio.run(flood())
    assert clock.used / clock.now == pytest.approx(0.2, rel=0.05)
