from collections import Counter

from streamlda.evaluation import instants
from streamlda.evaluation.instants import ByInstant
from streamlda.events import Delete, Link, Post, Unlink
from streamlda.runtime.ports import Batch, Reject
from streamlda.settings import Settings


class Scripted:
    name = "scripted"

    def __init__(self, events, rejects=0, live=False):
        self.live = live
        parts = [events[start : start + 70] for start in range(0, len(events), 70)]
        self.batches = [Batch(rejects=[Reject("", "", "bad")] * rejects)]
        self.batches += [Batch(part, list(map(repr, part))) for part in parts]

    def read(self, timeout):
        return self.batches.pop(0) if self.batches else None


def recut(source):
    arranged = ByInstant(source, Settings())
    return [batch for batch in iter(lambda: arranged.read(0), None) if batch != Batch()]


def test_no_instant_is_split_and_nothing_is_lost():
    sizes = [1] * 150 + [450, 30, 90, 1, 250]
    events = [Link(n, -1, time=time) for time, size in enumerate(sizes) for n in range(size)]
    batches = recut(Scripted(events))
    times = [time for batch in batches for time in sorted({e.time for e in batch.events})]
    assert times == list(range(len(sizes)))
    assert [len(batch.events) for batch in batches] == [100, 500, 120, 251]
    assert all(batch.origins == list(map(repr, batch.events)) for batch in batches)
    assert Counter(o for batch in batches for o in batch.origins) == Counter(map(repr, events))


def test_shuffling_keeps_what_depends_on_order():
    story = [
        Post("a", "first", id="p"),
        Post("a", "edited", id="p"),
        Link("b", "a"),
        Unlink("b", "a"),
        Link("b", target_post="p"),
        Delete("p"),
    ]
    batches = recut(Scripted([Link(n, n + 1) for n in range(300)] + story))
    assert [e for batch in batches for e in batch.events if e in story] == story


def test_rejects_are_spread_among_the_shuffled_events():
    batches = recut(Scripted([Link(n, n + 1) for n in range(1000)], rejects=2000))
    assert sum(len(batch.rejects) for batch in batches) == 2000
    assert max(len(batch.rejects) for batch in batches) <= 200


def test_a_live_source_is_not_held_for_ever(monkeypatch):
    monkeypatch.setattr(instants, "HOLD_SECONDS", 0)
    source = Scripted([Link(n, n + 1) for n in range(700)], live=True)
    arranged = ByInstant(source, Settings())
    assert sum(len(arranged.read(0).events) for _ in range(3)) == 140
    assert source.batches
