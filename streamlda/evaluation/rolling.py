"""The running engine's recent quality, measured in a small share of its time."""

from collections import deque
from collections.abc import Callable, Iterator
from time import monotonic
from typing import TYPE_CHECKING

from streamlda.evaluation.figures import Figures, figures, group_figures
from streamlda.evaluation.trials import Tester, Trial
from streamlda.events import Link
from streamlda.runtime.token_bucket import TokenBucket

if TYPE_CHECKING:
    from streamlda.engine import Engine

WINDOW = 1000
TIME_SHARE = 0.03


class RollingQuality(Tester):
    """Figures on the latest trials: every link of a slow stream, and a sample of a fast one."""

    def __init__(self, engine: "Engine", clock: Callable[[], float] = monotonic) -> None:
        super().__init__(engine)
        self._clock = clock
        self._bucket = TokenBucket(TIME_SHARE, reserve=0.02, clock=clock)
        self._trials: deque[Trial] = deque(maxlen=WINDOW)

    def choose(self, links: dict[int, Link]) -> Iterator[int]:
        positions = list(links)
        while positions and not self._bucket.spend():
            started = self._clock()
            yield positions.pop(self._rng.randrange(len(positions)))
            self._bucket.spend(self._clock() - started)

    def record(self, trial: Trial) -> None:
        self._trials.append(trial)
        # Trials are cheap while users are few, so those of the start would swamp later ones.
        while self._trials[0].seq < trial.seq // 2:
            self._trials.popleft()

    def figures(self) -> dict[str, Figures]:
        """Any thread may ask."""
        return figures(self._trials.copy())

    def group(self, name: str) -> Figures | None:
        return group_figures(self._trials.copy(), name)
