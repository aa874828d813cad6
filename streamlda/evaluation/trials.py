"""Asks the engine about links that it is about to learn."""

import random
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple
from zlib import crc32

from msgspec import Struct

from streamlda.events import Event, Link
from streamlda.results import Outcome, Suggestion

if TYPE_CHECKING:
    from streamlda.engine import Engine

OURS = "streamlda"
CHANCE = "chance"  # beside the methods' ranks: the middle one, which tells how many competed
ALL_LINKS = "all links"
FIRST_TIME = "first-time"
REPEATED = "repeated"
NO_LINKS_YET = "no links yet"

Ranks = dict[str, dict[str, float]]  # by group of links, then by method


class Question(NamedTuple):
    source: str
    target: str
    kind: str


class Draft(Struct, frozen=True):
    """`hit` is the target's place among the suggestions for the post that carried the link."""

    is_newcomer: bool
    hit: int | None


class Trial(Struct, frozen=True):
    """One link, as it looked just before it was learned.

    `ranks` are the target's; they are empty where nobody could rank it. `negatives` are those of a
    random competitor, if one was drawn. For a first-time link, `scores` are those of the source's
    suggestions, and `hit` is the place of the target among them.
    """

    seq: int
    source: int  # a hash: enough to group by, and no forgotten user's id is kept
    ranks: Ranks
    scores: list[float]
    hit: int | None
    negatives: Ranks = {}
    draft: Draft | None = None


def trial(
    engine: "Engine", question: Question, drawn: Sequence[str] = (), text: str | None = None
) -> Trial:
    """The negative is the first of the `drawn` users who competes with the target."""
    source, target, _ = question
    ranks: Ranks = {}
    negatives: Ranks = {}
    for (linked, kind), groups in _contests(engine, question).items():
        if found := engine.ranks(source, target, linked=linked, kind=kind):
            ranks |= dict.fromkeys(groups, found)
        if found and drawn:
            scores = engine.score(source, drawn, linked=linked, kind=kind)
            rivals = [user for user, score in zip(drawn, scores, strict=True) if score]
            if rival := next((user for user in rivals if user != target), None):
                theirs = engine.ranks(source, rival, linked=linked, kind=kind)
                negatives |= dict.fromkeys(groups, theirs)
    is_first = not engine.tied(source, target)
    suggestions = list(engine.suggest(source, k=engine.settings.list_size) if is_first else [])
    draft = None
    if text and FIRST_TIME in ranks:
        drafted = engine.suggest(source, k=engine.settings.list_size, text=text)
        draft = Draft(source not in engine, place_of(target, drafted))
    return Trial(
        seq=engine.seq,
        source=crc32(source.encode()),
        ranks=ranks,
        scores=[suggestion.score for suggestion in suggestions],
        hit=place_of(target, suggestions),
        negatives=negatives,
        draft=draft,
    )


def place_of(target: str, suggestions: Iterable[Suggestion]) -> int | None:
    """From 0, or None if the target is not listed."""
    return next((at for at, each in enumerate(suggestions) if each.target == target), None)


def _contests(engine: "Engine", question: Question) -> dict[tuple[bool, str | None], list[str]]:
    """The groups that the link falls in, by the `linked` and `kind` that say who competes."""
    source, target, kind = question
    contests: dict[tuple[bool, str | None], list[str]] = {}
    contests[True, None] = [ALL_LINKS, f"kind: {kind}"]
    if engine.tied(source, target):
        contests[True, None].append(REPEATED)
    else:
        profile = engine.profile(source)
        has_links = profile is not None and profile.in_degree + profile.out_degree > 0
        contests[False, None] = [FIRST_TIME] if has_links else [FIRST_TIME, NO_LINKS_YET]
    if kind in engine.settings.kinds and not engine.tied(source, target, kind):
        contests[False, kind] = [f"first-time: {kind}"]
    return contests


class Tester(ABC):
    """A watcher that tests the links that a subclass chooses, and hands it the trials."""

    def __init__(self, engine: "Engine") -> None:
        self.engine = engine
        self._rng = random.Random(engine.settings.seed)
        self._pending: dict[int, Trial] = {}

    @abstractmethod
    def choose(self, links: dict[int, Link]) -> Iterable[int]:
        """Which of a batch's links to test, by position. Each is tested before the next is due."""

    @abstractmethod
    def record(self, trial: Trial) -> None: ...

    def test(self, question: Question, position: int) -> Trial:
        return trial(self.engine, question)

    def before(self, events: Sequence[Event]) -> None:
        # Only a pair's first link in the batch: the engine would take a repeat for a first time.
        firsts: dict[tuple[str, str], tuple[int, Link]] = {}
        for position, event in enumerate(events):
            if isinstance(event, Link):
                target = event.target
                if target is None:
                    target = self.engine.author(str(event.target_post))
                if target is not None and str(target) != str(event.source):
                    firsts.setdefault((str(event.source), str(target)), (position, event))
        questions = {at: Question(*pair, link.kind) for pair, (at, link) in firsts.items()}
        links = {at: link for at, link in firsts.values() if not link.past}
        self._pending = {at: self.test(questions[at], at) for at in self.choose(links)}

    def after(self, outcome: Outcome) -> None:
        # A redelivered or refused link is not among those learned, and was no prediction.
        for link in outcome.links:
            if link.position in self._pending:
                self.record(self._pending.pop(link.position))
        self._pending.clear()
