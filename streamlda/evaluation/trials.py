"""Asks the engine about links that it is about to learn."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING
from zlib import crc32

from msgspec import Struct

from streamlda.events import Event, Link
from streamlda.results import Outcome, Suggestion

if TYPE_CHECKING:
    from streamlda.engine import Engine

OURS = "streamlda"
ALL_LINKS = "all links"
FIRST_TIME = "first-time"
REPEATED = "repeated"
NO_LINKS_YET = "no links yet"


class Trial(Struct, frozen=True):
    """One link, as it looked just before it was learned.

    `ranks[group][method]` is the target's rank; it is empty where nobody could rank the target.
    For a first-time link, `scores` are those of the source's suggestions, and `hit` is the place
    of the target among them.
    """

    seq: int
    source: int  # a hash: enough to group by, and no forgotten user's id is kept
    ranks: dict[str, dict[str, float]]
    scores: list[float]
    hit: int | None


def trial(engine: "Engine", source: str, target: str, kind: str) -> Trial:
    """A first-time link competes with the source's non-contacts; `ALL_LINKS` with everyone."""
    among_all = engine.ranks(source, target, linked=True)
    ranks = {ALL_LINKS: among_all, f"kind: {kind}": among_all}
    suggestions: list[Suggestion] = []
    if engine.tied(source, target):
        ranks[REPEATED] = among_all
    else:
        suggestions = engine.suggest(source, k=engine.settings.list_size)
        ranks[FIRST_TIME] = engine.ranks(source, target)
        profile = engine.profile(source)
        if profile is None or profile.in_degree + profile.out_degree == 0:
            ranks[NO_LINKS_YET] = ranks[FIRST_TIME]
    if kind in engine.settings.kinds and not engine.tied(source, target, kind):
        ranks[f"first-time: {kind}"] = engine.ranks(source, target, kind=kind)
    targets = [suggestion.target for suggestion in suggestions]
    return Trial(
        seq=engine.seq,
        source=crc32(source.encode()),
        ranks={group: by_method for group, by_method in ranks.items() if by_method},
        scores=[suggestion.score for suggestion in suggestions],
        hit=targets.index(target) if target in targets else None,
    )


class Tester(ABC):
    """A watcher that tests the links that a subclass chooses, and hands it the trials."""

    def __init__(self, engine: "Engine") -> None:
        self.engine = engine
        self._pending: dict[int, Trial] = {}

    @abstractmethod
    def choose(self, positions: list[int]) -> Iterable[int]:
        """Which of a batch's links to test. Each is tested before the next is asked for."""

    @abstractmethod
    def record(self, trial: Trial) -> None: ...

    def before(self, events: Sequence[Event]) -> None:
        # Only a pair's first link in the batch: the engine would take a repeat for a first time.
        firsts: dict[tuple[str, str], tuple[int, Link]] = {}
        for position, event in enumerate(events):
            if isinstance(event, Link):
                target = event.target
                if target is None:
                    target = self.engine.author(str(event.target_post))
                if target is not None:
                    firsts.setdefault((str(event.source), str(target)), (position, event))
        links = {
            at: (*pair, link.kind)
            for pair, (at, link) in firsts.items()
            if pair[0] != pair[1] and not link.past
        }
        self._pending = {at: trial(self.engine, *links[at]) for at in self.choose(list(links))}

    def after(self, outcome: Outcome) -> None:
        # A redelivered or refused link is not among those learned, and was no prediction.
        for link in outcome.links:
            if link.position in self._pending:
                self.record(self._pending.pop(link.position))
        self._pending.clear()
