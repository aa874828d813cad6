"""The heuristics that the benchmarks set the engine against."""

from collections import defaultdict

import numpy as np

from streamlda import Engine
from streamlda.evaluation.trials import CHANCE, OURS
from streamlda.simulations.benchmarks.streams import Stream

HALF_LIVES = np.array([100, 1000, 10_000])  # events


class Rivals:
    """Those of `Engine.ranks`, but with popularity counted plainly.

    The engine's own counts discount spam, which a rival would not do.
    """

    def __init__(self, stream: Stream, engine: Engine) -> None:
        self._stream, self._engine = stream, engine
        targets = dict.fromkeys(target for _, target in stream.pairs.values())
        self._rows = {target: row for row, target in enumerate(targets)}
        self._received = np.zeros((len(targets), len(HALF_LIVES)))
        self._linked_to: dict[str, set[int]] = defaultdict(set)

    def learn(self, step: slice) -> None:
        self._received *= np.exp2((step.start - step.stop) / HALF_LIVES)
        for position in filter(self._stream.pairs.get, range(step.start, step.stop)):
            source, target = self._stream.pairs[position]
            self._received[self._rows[target]] += np.exp2((position - step.stop) / HALF_LIVES)
            self._linked_to[source].add(self._rows[target])

    def ranks(self, source: str, target: str, linked: bool = False) -> dict[str, float]:
        """Empty if the target may not be suggested."""
        found = self._engine.ranks(source, target, linked=linked)
        if not found:
            return {}
        row = self._rows[target]
        barred = {row, self._rows.get(source, row), *(() if linked else self._linked_to[source])}
        others, own = np.delete(self._received, list(barred), axis=0), self._received[row]
        # Decay leaves no two counts level, bar those of 0, which share the rest of the ranks.
        ahead, entrants = np.sum(others > own, axis=0), 2 * found[CHANCE] - 1
        ranks = np.where(own > 0, ahead + 1, (ahead + 1 + entrants) / 2)
        popular = {f"popular/{life}": rank for life, rank in zip(HALF_LIVES, ranks, strict=True)}
        return popular | {
            name: rank
            for name, rank in found.items()
            if name not in (OURS, CHANCE) and not name.startswith("popular/")
        }
