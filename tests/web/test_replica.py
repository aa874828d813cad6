"""`streamlda serve`, as it follows a folder."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import httpx
import pytest
import society

from streamlda import Engine, Forget, Post, StreamldaError
from streamlda.web.replica import Replica
from streamlda.web.server import serving_at

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


class Folder:
    """Checkpoints as a run keeps them: the last two."""

    def __init__(self, path):
        self.path, self.number = path, 0
        self.engine = Engine.restore({k: v.copy() for k, v in society.trained().snapshot().items()})
        self.save()

    def file(self, number):
        return self.path / f"checkpoint-{number:010}"

    def save(self, *events):
        self.engine.learn_many(events or [Post("user3", f"news {self.number}")])
        self.number += 1
        self.engine.save(self.file(self.number))
        self.file(self.number - 2).unlink(missing_ok=True)
        return self.engine.seq


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@contextmanager
def in_process(path):
    with (
        serving_at(replica := Replica(path), "127.0.0.1", 0) as url,
        httpx.Client(base_url=url, trust_env=False, timeout=30) as client,
    ):
        yield replica, client


@contextmanager
def started(*arguments):
    """The process, and its port."""
    command = [sys.executable, "-m", "streamlda", *map(str, arguments), "--http", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            ports = (re.search(r"127\.0\.0\.1:(\d+)", line) for line in process.stderr)
            yield process, int(next(filter(None, ports))[1])
        finally:
            process.kill()


def connected(port):
    """Unlike most clients, this one does not hide a connection that was closed."""
    return closing(HTTPConnection("127.0.0.1", port, timeout=60))


def ask(connection, path, body=None):
    connection.request("POST" if body else "GET", path, body and json.dumps(body))
    response = connection.getresponse()
    assert response.status == 200
    return json.load(response)


def until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def workers_of(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
    return set(map(int, children.split()))


def memory(pid, sort):
    """In kB."""
    return int(re.search(rf"{sort}: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1])


def test_a_replica_says_how_far_behind_it_is(folder):
    os.utime(folder.file(1), (an_hour_ago := time.time() - 3600, an_hour_ago))
    with in_process(folder.path) as (replica, client):
        seq = folder.save()
        health = client.get("/readyz").raise_for_status().json()
        assert (health["seq"], health["checkpoints_behind"]) == (seq - 1, 1)
        assert health["checkpoint_age"] >= 3600
        assert "\nstreamlda_checkpoints_behind 1.0" in client.get("/metrics").text
        assert replica.refresh() and not replica.refresh()
        health = client.get("/readyz").json()
        assert (health["seq"], health["checkpoints_behind"]) == (seq, 0)
        assert health["checkpoint"] == folder.file(2).name and health["checkpoint_age"] < 3600


def test_an_erased_user_goes_even_if_no_later_checkpoint_can_be_read(folder, caplog):
    def statuses():
        replica.refresh()
        paths = "/api/user?user=wren.example", "/readyz", "/healthz"
        return [client.get(path).status_code for path in paths]

    with in_process(folder.path) as (replica, client):
        folder.save(Forget("user1"))
        folder.file(2).write_bytes(b"damaged")
        assert statuses() == statuses() == [200, 200, 200]  # the folder too still holds them
        assert caplog.text.count("Passing over") == 1
        folder.save()
        folder.file(3).write_bytes(b"damaged")
        assert statuses() == [503, 503, 200]
        assert client.get("/panels/overview").json()["stats"]["held"]["users"] == 0
        with pytest.raises(StreamldaError, match="none can be read"):
            Replica(folder.path)
        folder.save()
        assert statuses() == [404, 200, 200]


def test_a_single_file_is_followed_too(folder):
    with in_process(folder.file(1)) as (replica, client):
        seq = folder.save()
        folder.file(2).replace(folder.file(1))
        assert replica.refresh()
        assert client.get("/api/topics").json()["seq"] == seq


@pytest.mark.parametrize("workers", [1, 2])
def test_no_request_fails_as_checkpoints_come(folder, workers):
    done, heard = threading.Event(), {}

    def client(number):
        while not done.is_set():
            with connected(port) as connection:
                while not done.is_set():
                    heard[number] = ask(connection, "/api/suggest", {"user": "user3"})["seq"]
                    if number == 0:  # this one connects anew each time
                        break

    def all_have(seq):
        assert not any(each.done() and each.result() for each in clients)
        return list(heard.values()) == [seq] * len(clients)

    with (
        started("serve", "--state", folder.path, "--workers", workers) as (process, port),
        connected(port) as idle,
        ThreadPoolExecutor(4) as pool,
    ):
        clients = [pool.submit(client, number) for number in range(4)]
        try:
            idle.connect()
            for events in [], [], [Forget("user1")], []:
                seq = folder.save(*events)
                until(lambda seq=seq: all_have(seq))
            until(lambda: workers == 1 or sys.platform != "linux" or len(workers_of(process)) == 2)
            assert ask(idle, "/api/search?text=wren")["users"] == []
        finally:
            done.set()
        assert [each.exception() for each in clients] == [None] * 4
        process.send_signal(signal.SIGTERM)
        assert process.communicate(timeout=60)[1] == ""
        assert process.returncode == 0


@on_linux
def test_workers_share_memory_are_replaced_and_die_with_their_parent(folder):
    def refuses():
        with connected(port) as connection:
            try:
                connection.connect()
            except ConnectionError:
                return True

    with started("serve", "--state", folder.path, "--workers", 2) as (process, port):
        for user in range(50):
            with connected(port) as connection:
                ask(connection, f"/api/suggest?user=user{user}")
        first = until(lambda: len(found := workers_of(process)) == 2 and found)
        for worker in first:
            assert memory(worker, "Private_Dirty") < memory(worker, "Shared_Dirty") / 3
            os.kill(worker, signal.SIGKILL)
        until(lambda: len(workers_of(process) - first) == 2)
        with connected(port) as connection:
            assert ask(connection, "/readyz")["state"] == "saved"
        process.kill()
        until(refuses)


@on_linux
def test_memory_stays_level_as_checkpoints_come(folder):
    with started("serve", "--state", folder.path) as (process, port):
        first = memory(process.pid, "Anonymous")
        for _ in range(8):
            seq = folder.save()
            with connected(port) as connection:
                until(lambda seq=seq: ask(connection, "/readyz")["seq"] == seq)
        until(lambda: memory(process.pid, "Anonymous") < 1.25 * first)


def test_a_standby_takes_over_a_run_while_a_replica_answers(tmp_path):
    run = "run", "simulated://?events=null&users=100", "--speed", 2000, "--state", tmp_path
    run += "--checkpoint-every", 0.5

    def seq():
        return client.get("/api/suggest?user=user3").raise_for_status().json()["seq"]

    with started(*run) as (first, _):
        until(lambda: list(tmp_path.glob("checkpoint-" + "?" * 10)))
        with in_process(tmp_path) as (replica, client):
            until(lambda: replica.refresh() and seq())
            first.kill()
            first.wait()
            replica.refresh()
            seen = [seq()]
            with started(*run):
                until(lambda: replica.refresh() and (seen.append(seq()) or seen[-1] > seen[0]))
            assert seen == sorted(seen)
