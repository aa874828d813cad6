"""After any mix of events, redeliveries, late arrivals, restarts and changes of sink, no output
names someone whom it must not.

What is forbidden follows from the set of events delivered and their times, never from their order.
"""

import re
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

from streamlda import (
    Account,
    Block,
    Delete,
    Dismiss,
    Engine,
    Forget,
    Link,
    Member,
    Post,
    Unblock,
    Unlink,
)
from streamlda.interop import tables
from streamlda.interop.networkx import to_networkx
from streamlda.runtime.checkpoints import StateFolder
from streamlda.runtime.ports import Batch
from streamlda.runtime.runner import Runner
from streamlda.web import panels
from streamlda.web.desk import at_rest

USERS = [f"person{letter}" for letter in "abcdef"]
SINKS = st.sampled_from(["one", "one", "other", None])


def made_up(random, time):
    one, other = random.sample(USERS, 2)
    return random.choice(
        [
            *[Post(one, f"shared word{one[-1]}{time}")] * 3,
            *[Link(one, other, "mention"), Link(one, other, "follow", f"{one}>{other}")] * 3,
            *(Unlink(one, other, "mention"), Dismiss(one, other), Delete(f"{one}>{other}", "link")),
            *(Block(one, other), Unblock(one, other), Block(one, id=one, target_list="list")),
            *(Member("list", one, one), Delete(one, random.choice(["block", "member"]))),
            *[Account(one, f"handle of {one}", random.random() < 0.6, random.choice([None, "ban"]))]
            * 2,
            Forget(one),
        ]
    )


class Wishes:
    def __init__(self, events):
        self.events = events

    def last(self, sort, **fields):
        found = [
            e
            for e in self.events
            if type(e) is sort and all(getattr(e, f) == v for f, v in fields.items())
        ]
        return max((event.time for event in found), default=0)

    def is_erased(self, user):
        acted = max(self.last(Post, author=user), self.last(Link, source=user))
        return self.last(Forget, user=user) > acted

    def is_hidden(self, user):
        return self.is_erased(user) or any(
            self.last(Account, user=user, reason=reason, discoverable=False)
            > self.last(Account, user=user, reason=reason, discoverable=True)
            for reason in (None, "ban")
        )

    def blocks(self, one, other):
        pair = {"source": one, "target": other}
        return self.last(Block, **pair) > self.last(Unblock, **pair) or (
            (self.last(Block, id=one) and not self.last(Delete, id=one, of="block"))
            and (self.last(Member, id=other) and not self.last(Delete, id=other, of="member"))
        )

    def has_dismissed(self, one, other):
        pair, follow = {"source": one, "target": other}, f"{one}>{other}"
        said_no = max(self.last(Dismiss, **pair), self.last(Unlink, **pair))
        followed = [e.time for e in self.events if type(e) is Link and e.id == follow]
        was_erased = self.last(Forget, user=one) or self.last(Forget, user=other)
        if followed and self.last(Delete, id=follow) and not was_erased:
            said_no = max(
                said_no,
                min(
                    *followed,
                    *(e.time for e in self.events if type(e) is Delete and e.id == follow),
                ),
            )
        return said_no > self.last(Link, **pair, kind="mention") and said_no >= self.last(
            Link, **pair
        )

    def unnameable(self, reader):
        others = set(USERS) - {reader}
        return {
            u
            for u in others
            if self.is_hidden(u) or self.blocks(u, reader) or self.blocks(reader, u)
        }

    def unsuggestible(self, reader):
        return self.unnameable(reader) | {u for u in USERS if self.has_dismissed(reader, u)}


class Given:
    """A source of one batch."""

    name, live = "given", False

    def __init__(self, events):
        self.batches = [Batch(events, ["given"] * len(events))]

    def read(self, timeout):
        return self.batches.pop() if self.batches else None

    start = commit = progress = lag = close = lambda *_: None


class Compacted:
    """A sink that keeps the last record of each key, as a Kafka topic does."""

    def __init__(self, name):
        self.name, self.lists, self.topics = name, {}, {}

    def start(self, position, kinds):
        return [] if position else None

    def held(self):
        return {user for (user, _), named in self.lists.items() if user and named}

    def write(self, outputs):
        for name, records in outputs.items():
            if name == "topics":
                self.topics |= {each.number: each.words for each in records}
            elif name.startswith(("scores", "popular")):
                self.lists |= {(r.user, r.kind): {s.target for s in r.suggestions} for r in records}

    def flush(self):
        return True

    def close(self):
        pass


def named_in(output):
    return set(re.findall("person[a-z]", str(output)))


class Service(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.sinks = {"one": Compacted("one"), "other": Compacted("other"), None: None}
        self.time, self.delayed, self.delivered = 0, [], []
        self.run([Post("filler", "")] * 2000, None)  # so that topics are seldom due anyway

    def teardown(self):
        shutil.rmtree(self.folder)

    @rule(random=st.randoms(use_true_random=True), sink=SINKS)
    def restart_and_deliver(self, random, sink):
        for _ in range(random.choice([1, 5, 25])):
            self.time += 1
            event = made_up(random, self.time)
            event.time = self.time
            self.delayed.append(event)
        random.shuffle(self.delayed)
        held_back = random.randrange(len(self.delayed) // 3 + 1)
        self.delayed, batch = self.delayed[:held_back], self.delayed[held_back:]
        batch += random.sample(self.delivered, min(len(self.delivered), 5))
        self.deliver(batch, sink)

    @rule(user=st.sampled_from(USERS), sink=SINKS, then=SINKS)
    def forget_on_a_quiet_stream(self, user, sink, then):
        self.time += 1
        self.deliver([Forget(user, time=self.time)], sink)
        self.deliver([], then)

    def run(self, batch, sink):
        with closing(StateFolder(self.folder)) as folder:
            engine = folder.resume({"topics": 2, "kinds": ("follow",)})
            Runner(engine, Given(batch), self.sinks[sink], state=folder, converge=False).run()

    def deliver(self, batch, sink):
        self.delivered += batch
        self.run(batch, sink)
        wishes = Wishes(self.delivered)
        self.check_answers(Engine.load(self.folder), wishes)
        if sink:
            self.check_sink(self.sinks[sink], wishes)
        kept = b"".join(path.read_bytes() for path in self.folder.iterdir())
        assert not [user for user in USERS if wishes.is_erased(user) and user.encode() in kept]

    def check_answers(self, engine, wishes):
        monitor = at_rest(engine)
        for user in [*USERS, "stranger"]:
            for asking in {}, {"linked": True}, {"kind": "follow"}:
                scored = {
                    u
                    for u, score in zip(USERS, engine.score(user, USERS, **asking), strict=True)
                    if score
                }
                assert not (
                    scored | named_in(engine.suggest(user, **asking))
                ) & wishes.unsuggestible(user)
            reasons = [engine.explain(user, other).contacts for other in USERS]
            shown = reasons, engine.profile(user), panels.Person(user=user).answer(monitor)
            assert not named_in(shown) & wishes.unnameable(user)
        graph = to_networkx(engine, predicted=3)
        exports = [list(table(engine).rows) for table in (tables.cliques, tables.topic_shares)]
        public = exports, list(graph.nodes(data=True)), engine.find("person"), engine.find("handle")
        assert not named_in(public) & wishes.unnameable("stranger")
        assert not any(other in wishes.unnameable(one) for one, other in graph.edges)

    def check_sink(self, sink, wishes):
        for (user, _), named in sink.lists.items():
            assert not named & wishes.unsuggestible(user or "stranger")
            assert not (named and user and wishes.is_erased(user))
        for author, time in re.findall(r"word([a-z])(\d+)", str(sink.topics)):
            assert int(time) > wishes.last(Forget, user=f"person{author}")


TestService = Service.TestCase
TestService.settings = settings(
    max_examples=6,
    stateful_step_count=8,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
