"""The evaluation of a whole stream, on an even sample of its links."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from streamlda.evaluation.drafts import DraftFigures, carried_texts, draft_figures
from streamlda.evaluation.figures import Band, Figures, figures, group_figures, reliability
from streamlda.evaluation.lists import Spread, spread_now
from streamlda.evaluation.trials import ALL_LINKS, FIRST_TIME, Question, Tester, Trial, trial
from streamlda.events import Event, Link
from streamlda.results import Outcome

if TYPE_CHECKING:
    from streamlda.engine import Engine

MOST_PERIODS = 20
TRIALS_PER_PERIOD = 200
MOST_NEGATIVES = 4000  # each costs more than the rest of its trial
DRAWS = 64  # users drawn to find a negative, as many may be unable to compete


class Period(Struct, frozen=True):
    """A stretch of the stream that ends at `seq`."""

    seq: int
    groups: dict[str, Figures]


class Report(Struct, frozen=True):
    """Of the `links` learned, `tested` were sampled; `unranked` of those had an unseen target."""

    events: int
    links: int
    tested: int
    unranked: int
    k: int
    groups: dict[str, Figures]
    over_time: list[Period]
    reliability: list[Band]
    lists: Spread | None
    drafts: dict[str, DraftFigures]


class Evaluation(Tester):
    """Tests about `sample` links, of those after the first `skip` events and from time `split`.

    If their number is not `expected`, it begins by testing them all. Whenever it holds too many
    trials, it thins them and tests fewer links, so that every part of the stream weighs the same.
    Only a `thorough` one measures average precision, drafts and the lists' spread.
    """

    def __init__(
        self,
        engine: "Engine",
        sample: int = 20_000,
        skip: int = 0,
        expected: int = 0,
        split: float | None = None,
        thorough: bool = False,
    ) -> None:
        super().__init__(engine)
        self._sample, self._skip, self._split, self._thorough = sample, skip, split, thorough
        self._negative_rate = thorough * MOST_NEGATIVES / min(sample, expected or sample)
        self._users: list[str] = []
        self._texts: dict[int, str] = {}
        self._rate = sample / max(sample, expected)
        self._links = 0
        self.trials: list[Trial] = []

    def before(self, events: Sequence[Event]) -> None:
        self._users, self._texts = [], carried_texts(events) if self._thorough else {}
        super().before(events)

    def choose(self, links: dict[int, Link]) -> Iterable[int]:
        if self.engine.seq < self._skip:
            return []
        due = [at for at, link in links.items() if self._is_after_split(link)]
        return [at for at in due if self._rng.random() < self._rate]

    def _is_after_split(self, link: Link) -> bool:
        return self._split is None or (link.time is not None and float(link.time) >= self._split)

    def test(self, question: Question, position: int) -> Trial:
        drawn = []
        if self._rng.random() < self._negative_rate:
            self._users = self._users or self.engine.users()
            drawn = self._rng.sample(self._users, min(len(self._users), DRAWS))
        return trial(self.engine, question, drawn, self._texts.get(position))

    def record(self, trial: Trial) -> None:
        self.trials.append(trial)

    def after(self, outcome: Outcome) -> None:
        super().after(outcome)
        self._links += len(outcome.links)
        while len(self.trials) > self._sample:
            self._rate *= 0.9
            self.trials = [trial for trial in self.trials if self._rng.random() < 0.9]

    def report(self, k: int = 10) -> Report:
        trials = self.trials
        return Report(
            events=self.engine.seq,
            links=self._links,
            tested=len(trials),
            unranked=sum(not trial.ranks for trial in trials),
            k=k,
            groups=figures(trials, k),
            over_time=_periods(trials, k),
            reliability=reliability(trials),
            lists=spread_now(self.engine, k) if self._thorough else None,
            drafts=draft_figures(trials),
        )


def _periods(trials: list[Trial], k: int) -> list[Period]:
    count = min(MOST_PERIODS, -(-len(trials) // TRIALS_PER_PERIOD))
    cuts = [0] + [len(trials) * (number + 1) // count for number in range(count)]
    periods = []
    for start, stop in pairwise(cuts):
        some = [replace(each, negatives={}) for each in trials[start:stop]]  # too few for precision
        found = {name: group_figures(some, name, k) for name in (FIRST_TIME, ALL_LINKS)}
        groups = {name: result for name, result in found.items() if result}
        periods.append(Period(trials[stop - 1].seq, groups))
    return periods
