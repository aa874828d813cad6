import re
import threading
from pathlib import Path

import msgspec
import society
from prometheus_client.parser import text_string_to_metric_families

from streamlda import Engine
from streamlda.simulations.stream import simulate
from streamlda.web import monitor, request_queue


def statuses(live):
    return [live.client.get(path).status_code for path in ("/healthz", "/readyz")]


def metrics(live):
    families = text_string_to_metric_families(live.client.get("/metrics").text)
    return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}


def test_checks_fail_while_the_stream_is_stuck_and_then_recover(live, monkeypatch):
    class Jam:
        freed = threading.Event()

        def before(self, events):
            self.freed.wait(60)

        def after(self, outcome): ...

    live.runner.watchers.append(Jam())
    assert statuses(live) == [200, 503]
    live.start()
    assert statuses(live) == [200, 200]

    with monkeypatch.context() as patch:
        patch.setattr(monitor, "STUCK_SECONDS", 0.5)
        patch.setattr(request_queue, "PATIENCE_SECONDS", 0.1)
        live.feed(simulate(10), wait=False)
        live.until(lambda: statuses(live) == [503, 503])
        assert live.client.get("/api/topics").status_code == 503
        assert metrics(live)["streamlda_silence_seconds",] > 0.5

    Jam.freed.set()
    assert live.client.get("/api/topics").status_code == 200
    live.until(lambda: statuses(live) == [200, 200])


def test_a_run_is_not_ready_until_its_backlog_is_read(live, monkeypatch):
    def lagging(records):
        live.runner.source.lag = lambda: records
        live.until(lambda: live.client.get("/readyz").json()["lag"] == records)
        return live.state(), *statuses(live)

    live.runner.source.lag = lambda: 50_000
    live.start()
    assert lagging(50_000) == ("catching_up", 200, 503)
    assert live.client.get("/api/topics").status_code == 200
    assert lagging(10) == ("running", 200, 200)
    monkeypatch.setattr(monitor, "BURST_SECONDS", 3600)
    assert lagging(50_000) == ("running", 200, 200)
    monkeypatch.setattr(monitor, "BURST_SECONDS", 0)
    assert lagging(50_000) == ("catching_up", 200, 503)


def test_each_answer_is_of_the_one_state_that_it_names(live):
    events = list(simulate(4000, users=100))
    live.start()
    live.feed(events, wait=False)
    answers = {}
    while 4000 not in answers:
        answer = live.client.get("/api/suggest?user=user3").json()
        answers[answer["seq"]] = answer["suggestions"]

    twin = Engine(**society.SETTINGS)
    for seq in range(0, 4001, 100):
        if seq in answers:
            assert answers[seq] == msgspec.to_builtins(twin.suggest("user3"))
        twin.learn_many(events[seq : seq + 100])


def test_metrics_follow_the_stream(live):
    live.start()
    live.feed(simulate(3000, users=100))
    live.until(lambda: metrics(live)["streamlda_seq",] == 3000)
    found = metrics(live)
    assert found["streamlda_events_total",] == 3000
    assert found["streamlda_rejects_total",] == found["streamlda_lag_records",] == 0
    assert found["streamlda_step_seconds_count",] >= 30
    assert found["streamlda_held", "users"] == 100 < found["streamlda_budget", "users"]
    assert found["streamlda_work_seconds_total", "refits"] > 0
    assert 0 < found["streamlda_quality_mrr", "first-time", "streamlda"] < 1


def test_a_forgotten_user_leaves_the_page(live):
    def overview():
        return live.client.get("/panels/overview")

    live.start()
    live.feed(simulate(3000, users=100))
    user = live.until(lambda: overview().json()["surprises"])[0]["source"]
    live.feed([{"type": "forget", "user": user}])
    live.until(lambda: overview().json()["stats"]["seq"] == 3001)
    assert f'"{user}"' not in overview().text


def test_the_manual_lists_every_metric(live):
    manual = (Path(__file__).parents[2] / "docs" / "http.md").read_text("utf-8")
    names = re.findall(
        r"^# TYPE streamlda_(\w+)(?<!_created) ", live.client.get("/metrics").text, re.M
    )
    assert len(names) > 15
    assert [name for name in names if f"`{name}`" not in manual] == []
