"""The engine's public face. `step` has what learning does, and `scorer` the answers."""

import functools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import RLock
from typing import Any, Concatenate, ParamSpec, TypeVar

from streamlda.concurrency.guard import Guard
from streamlda.concurrency.interrupts import HeldInterrupts
from streamlda.describing import communities, notebook
from streamlda.describing.describer import Id
from streamlda.dump import Dump
from streamlda.errors import InvalidEvent, StreamldaError
from streamlda.events import Event, Forget, Link, Post, validated
from streamlda.ingest import intake
from streamlda.ingest.bulk import Loader
from streamlda.ingest.id_conflicts import refuse_id_conflicts
from streamlda.kernels.structs import Array
from streamlda.persistence import file, saving
from streamlda.publishing import records
from streamlda.ranking import drift
from streamlda.results import Groups, Outcome, Stats, Updates
from streamlda.scorer import Scorer
from streamlda.settings import Settings
from streamlda.state import State
from streamlda.step import Stepper
from streamlda.store import batch
from streamlda.store.directory import Directory
from streamlda.store.users import count as count_users

AnyEvent = Event | Mapping[str, Any]
Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


def _asked(
    question: Callable[Concatenate[Scorer, Arguments], Answer],
) -> Callable[Concatenate["Engine", Arguments], Answer]:
    """The question as a method that reads between two steps, with a scorer to itself."""

    @functools.wraps(question)
    def ask(engine: "Engine", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
        def answer() -> Answer:
            try:
                scorer = engine._idle_scorers.pop()
            except IndexError:
                scorer = Scorer(engine._stepper.state)
            found = question(scorer.fitted(), *args, **kwargs)
            engine._idle_scorers.append(scorer)  # not after a failure, which may leave it dirty
            return found

        return engine._guard.read(answer)

    return ask


def _read(
    question: Callable[Concatenate[State, Arguments], Answer],
) -> Callable[Concatenate["Engine", Arguments], Answer]:
    """As `_asked`, for a question that needs only the state."""

    @functools.wraps(question)
    def ask(engine: "Engine", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
        return engine._guard.read(lambda: question(engine._stepper.state, *args, **kwargs))

    return ask


class Engine:
    """Learns from posts and links, and predicts who will link to whom next.

    The keywords are the fields of `streamlda.settings.Settings`. Any threads may use it at once.
    """

    def __init__(self, **settings: Any) -> None:
        self._start(State(Settings.checked(settings), Directory()))

    def _start(self, state: State) -> None:
        self._stepper = Stepper(state)
        self._guard = Guard(self._stepper.overlap)
        self._learner = RLock()  # one call learns at a time; questions get in between its steps
        self._idle_scorers: deque[Scorer] = deque()

    def __repr__(self) -> str:
        return f"<Engine: {self.seq:,} events, {count_users(self._stepper.state.users):,} users>"

    suggest = _asked(Scorer.suggest)
    score = _asked(Scorer.score)
    score_pairs = _asked(Scorer.score_pairs)
    affinity = _asked(Scorer.affinity)
    explain = _asked(Scorer.explain)
    ranks = _asked(Scorer.ranks)
    topics = _asked(Scorer.topics)
    users = _asked(Scorer.users)
    __contains__ = _asked(Scorer.knows)
    may_show = _asked(Scorer.may_show)
    handle = _asked(Scorer.handle)
    handles = _asked(Scorer.handles)
    find = _asked(Scorer.find)
    author = _asked(Scorer.author)
    profile = _asked(Scorer.profile)
    ties = _asked(Scorer.ties)
    tie = _asked(Scorer.tie)
    tied = _asked(Scorer.tied)
    cliques = _asked(Scorer.cliques)
    published = _asked(Scorer.published)
    topic_word_matrix = _read(notebook.topic_word_matrix)
    user_topic_matrix = _read(notebook.user_topic_matrix)
    top_words = _read(notebook.top_words)
    top_users = _read(notebook.top_users)
    transform = _read(notebook.transform)
    topics_over_time = _read(notebook.topics_over_time)
    embeddings = _read(notebook.embeddings)

    def communities(self, resolution: float = 1.0, *, kind: str | None = None) -> Groups:
        """Louvain's, largest first, each led by its best linked. More `resolution` splits more."""
        graph = self._guard.read(communities.shown_graph, self._stepper.state, kind)
        return communities.louvain(graph, resolution, self.settings.seed)

    def learn_one(self, event: AnyEvent) -> Updates:
        return self.learn_many([event])

    def learn_many(self, events: Iterable[AnyEvent]) -> Updates:
        """Fold the events in, and return the lists to publish. With no events, all that wait.

        Raises `InvalidEvent`, with nothing changed, if any event is invalid.
        """
        checked = validated(events)
        with self._learning() as (outcome, interrupts):
            self._learn(checked, outcome, interrupts, for_runner=False)
            while not checked and self.waiting and not interrupts.raised:
                self._guard.write(lambda: self._stepper.publish_waiting(outcome))
            return Updates(records.latest(outcome.updates))

    def step(self, events: Sequence[Event]) -> Outcome:
        """As `learn_many` for a runner: valid events in, and all five outputs' worth back."""
        state = self._stepper.state
        with self._learning() as (outcome, interrupts):
            self._learn(events, outcome, interrupts, for_runner=True)
            if not events and self.waiting:
                self._guard.write(lambda: self._stepper.publish_waiting(outcome))
            outcome.popular = records.changed_popular(state.directory, outcome.popular)
            # After an erasure, the topics last sent may spell out the user's words.
            if Forget in map(type, events) or records.topics_are_due(state, idle=not events):
                self._guard.write(lambda: outcome.topics.extend(records.changed_topics(state)))
            return outcome

    def learn_dump(self, dump: Dump, everyone: bool = True) -> int:
        """For a runner: pack its links into the dormant tier. Return how many rows had no id.

        The most linked to then wake, for the popular list; or with `everyone`, all who fit, each
        for a list of their own. Raises `InvalidSetting` as soon as it is known not to fit.
        """
        with self._learning() as (_, interrupts):
            loader = Loader(self._stepper.state, dump)
            for piece in self._stepper.loading(loader, everyone):
                if interrupts.raised:
                    break
                self._guard.write(piece)
            return loader.rejected

    def converge(self, sweeps: int = 200, stop: Callable[[], bool] = lambda: False) -> None:
        """Full sweeps and refits, for a finished crawl. Everyone's list is then waiting.

        It ends early, with the engine whole, once `stop()` is true.
        """
        with self._learning() as (_, interrupts):
            for piece in self._stepper.converging(sweeps):
                if interrupts.raised or stop():
                    break
                self._guard.write(piece)
            self.republish(self.users(dormant=False))

    def freeze(self) -> None:
        """Keep the ranker's weights as they are. Counts, ties, topics and lists go on changing."""
        with self._learner, HeldInterrupts():
            self._guard.write(lambda: self._stepper.state.freeze(True))

    def unfreeze(self) -> None:
        with self._learner, HeldInterrupts():
            self._guard.write(lambda: self._stepper.state.freeze(False))

    def republish(self, users: Iterable[Id]) -> None:
        """Queue these users' lists, or tombstones, and the popular lists and topics, again."""
        names = list(map(str, users))
        with self._learner, HeldInterrupts():
            self._guard.write(lambda: records.republish(self._stepper.state, names))

    @contextmanager
    def _learning(self) -> Iterator[tuple[Outcome, HeldInterrupts]]:
        outcome = Outcome()
        with self._learner, HeldInterrupts() as interrupts:
            self._guard.check(wait=False)
            yield outcome, interrupts
            if interrupts.raised:  # the caller will never see these lists
                self.republish(update.user for update in outcome.updates if update.user)

    def _learn(
        self, events: Sequence[Event], outcome: Outcome, held: HeldInterrupts, for_runner: bool
    ) -> None:
        state, lists_each, learned = self._stepper.state, 1 + len(self.settings.kinds), 0
        rows, outcome.refused, kinds = self._encode(events)
        if outcome.refused and not for_runner:
            raise InvalidEvent("event {}: {}".format(*outcome.refused[0]))
        if len(kinds) > len(state.directory.kinds):
            state.name_kinds(kinds)
        for part in intake.steps(rows["time"]):
            if held.raised:
                break
            first = part.start if for_runner else None
            step = functools.partial(self._stepper.step, events[part], rows[part], outcome, first)
            self._guard.write(step, overlapping=True)
            learned = min(part.stop, len(events))
            if len(outcome.updates) > 2 * lists_each * len(state.directory.names):
                outcome.updates = records.latest(outcome.updates)
        if learned > intake.STEP and (rows["type"] > batch.LINK).any():
            outcome.updates = self._guard.read(records.screened, state, outcome.updates)
        if held.raised:
            held.raised.add_note(f"The first {learned:,} of {len(events):,} events were learned.")

    def _encode(
        self, events: Sequence[Event]
    ) -> tuple[Array, list[tuple[int, str]], dict[str, int]]:
        """The events' rows, those refused, and the kinds of link. Nothing is changed yet."""
        state = self._stepper.state
        with self._stepper.watches["ingest"]:
            kinds = dict(state.directory.kinds)
            rows, refused = batch.encode(events, kinds, set(state.directory.attributes))
            return rows, sorted(refused + refuse_id_conflicts(state, rows)), kinds

    def warm_up(self, live: bool = False) -> None:
        """Compile, or load from the cache, all that learning and asking will need.

        For a `live` stream, also import now what would otherwise hold up an early step.
        """
        if live:
            drift.make_detector(1)
        engine, posts = Engine(topics=2), [Post(author, f"word by{author}") for author in "abcd"]
        steps: list[list[Event]] = [[*posts, Link("a", "b"), Link("b", "c")], [Link("c", "a")]]
        for events in steps:
            # Not through `step`, so that Ctrl-C need not wait for the compiler.
            engine._stepper.step(events, engine._encode(events)[0], Outcome(), 0)
        engine._state.ranker.take_snapshots(engine._state.new_context(), intake.STEP)
        engine.republish(["a"])
        engine.explain("a", "c", text="word")
        engine.ranks("a", "c")
        engine.topics()
        engine.profile("a")
        engine.tied("a", "b")
        engine.stats()
        engine._state.ties.dormant.warm_up()

    @property
    def settings(self) -> Settings:
        return self._stepper.state.settings

    @property
    def seq(self) -> int:
        """Events folded in so far. Redeliveries and other ignored events do not count."""
        return self._stepper.state.clock.seq

    @property
    def ordered(self) -> bool:
        """Whether the links so far have had more than one time."""
        return self._stepper.state.clock.ordered

    @property
    def waiting(self) -> bool:
        """Whether an empty batch has anything to publish."""
        state = self._stepper.state
        return state.directory.resend or state.publisher.queues.waiting

    @property
    def _state(self) -> State:
        """For tests and experiments that use one thread, until they next learn."""
        return self._guard.read(lambda: self._stepper.state)

    def stats(self) -> Stats:
        state, watches = self._stepper.state, self._stepper.watches
        return self._guard.read(
            lambda: state.stats({part: watch.seconds for part, watch in watches.items()})
        )

    def snapshot(self) -> dict[str, Array]:
        """The whole state as plain arrays. They are views, good only until the next learning."""
        return self._guard.read(saving.to_arrays, self._stepper.state)

    @classmethod
    def restore(cls, arrays: dict[str, Array], **settings: Any) -> "Engine":
        """From a snapshot in any released format, which is emptied as it is copied."""
        engine = cls.__new__(cls)
        engine._start(saving.from_arrays(arrays, settings))
        return engine

    def save(self, path: str | os.PathLike[str]) -> None:
        self._guard.read(lambda: file.write_arrays(path, self.snapshot()))

    @classmethod
    def load(cls, path: str | os.PathLike[str], **settings: Any) -> "Engine":
        """From a file that `save` wrote, or from the newest checkpoint in a state folder.

        The keywords change those settings that can change, such as budgets and `kinds`.
        """
        if not os.path.isdir(path):
            return cls.restore(file.read_arrays(path), **settings)
        if (newest := file.read_newest(Path(path))) is None:
            raise StreamldaError(f"no checkpoint in {path}: `streamlda run --state` makes one")
        return cls.restore(newest[1], **settings)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).restore, (self._guard.read(lambda: file.copied(self.snapshot())),)
